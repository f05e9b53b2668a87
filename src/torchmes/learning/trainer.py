"""One run of Lightning's trainer."""

import logging
import warnings
from collections.abc import Sequence
from pathlib import Path

import torch
from lightning.pytorch import Trainer
from lightning.pytorch.loggers import CSVLogger, TensorBoardLogger
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.utilities.warnings import PossibleUserWarning

from torchmes.errors import SettingsError
from torchmes.learning.model import Example, Model
from torchmes.learning.module import SpottingData, SpottingModule
from torchmes.learning.resume import SafeCheckpoints, SaveEachEpoch
from torchmes.learning.settings import Recipe, Training


def run_epochs(
    model: Model,
    fitted: Sequence[Example],
    validation: Sequence[Example],
    recipe: Recipe,
    training: Training,
    *,
    devices: Sequence[torch.device],
    resume: Path,
    logs: Path,
) -> None:
    """Fit a model in place.

    Args:
        model: Adapted to the training videos already.
        fitted: The videos to fit.
        validation: Those that pick the epoch. Without any, the last one counts.
        recipe: The epochs and the optimizer.
        training: The seed, the precision and the number of processes.
        devices: Each process takes one GPU of these, or all share the CPU.
        resume: The file that is written after each epoch. If an earlier run left it, training goes on from there.
        logs: The folder for metrics.
    """
    on_gpu = devices[0].type == "cuda"
    if on_gpu and training.processes > len(devices):
        raise SettingsError(f"training.processes is {training.processes}, but the run has {len(devices)} GPU(s)")
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    table = CSVLogger(logs.parent, logs.name)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PossibleUserWarning)  # advice on loader workers; the samples are in memory
        warnings.filterwarnings("ignore", module=r"lightning\.", category=FutureWarning)
        trainer = Trainer(
            accelerator=devices[0].type,
            devices=[device.index for device in devices[: training.processes]] if on_gpu else training.processes,
            strategy="ddp" if training.processes > 1 else "auto",
            precision=training.precision,
            max_epochs=recipe.epochs,
            logger=[table, TensorBoardLogger(logs.parent, logs.name, table.version, default_hp_metric=False)],
            callbacks=[SaveEachEpoch(resume)],
            plugins=[
                SafeCheckpoints(),
                LightningEnvironment(),
            ],  # named, or Lightning would guess from SLURM's variables
            limit_val_batches=1.0 if validation else 0,
            num_sanity_val_steps=0,
            use_distributed_sampler=False,
            enable_checkpointing=False,
            enable_model_summary=False,
            enable_progress_bar=False,
        )
        trainer.fit(
            SpottingModule(model.train(), recipe, training.seed),
            datamodule=SpottingData(model, fitted, validation, recipe.batch_size, training.seed),
            ckpt_path=resume if resume.exists() else None,
        )
    if not all(weights.isfinite().all() for weights in model.parameters()):
        raise SettingsError(f"training {type(model).__name__} diverged; lower its learning_rate")
