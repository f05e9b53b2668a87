"""Any `Model` and its examples, under Lightning."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from lightning.pytorch import LightningDataModule, LightningModule
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor
from torch.utils.data import DataLoader, DistributedSampler

from torchmes.learning.metric import SpottingF1
from torchmes.learning.model import Example, Model, Sample
from torchmes.learning.predicting import judged_events
from torchmes.learning.settings import Recipe

_WARM_UP = 0.1  # of the steps


class SpottingData(LightningDataModule):
    """Batches of a model's samples to fit, and whole videos to validate on.

    Args:
        model: Gives the samples.
        fitted: The videos to fit.
        validation: Those that pick the epoch.
        batch_size: Samples per step, in each process.
        seed: Of the samples' order.
    """

    def __init__(
        self,
        model: Model,
        fitted: Sequence[Example],
        validation: Sequence[Example] = (),
        batch_size: int = 16,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self.samples = model.samples(fitted)
        self.validation, self.batch_size, self.seed = validation, batch_size, seed

    def train_dataloader(self) -> DataLoader[Sample]:
        # Also for one process, as its order follows from the seed and the epoch alone.
        ranks, rank = (self.trainer.world_size, self.trainer.global_rank) if self.trainer else (1, 0)
        sampler: DistributedSampler[Sample] = DistributedSampler(self.samples, ranks, rank, seed=self.seed)
        return DataLoader(self.samples, self.batch_size, sampler=sampler, generator=torch.Generator())

    def val_dataloader(self) -> range:
        """Places in `validation`. Every process takes every video, as sharing them out would count some twice."""
        return range(len(self.validation))


class SpottingModule(LightningModule):
    """Logs `loss`, and with validation videos `f1_micro`, `f1_macro` and `f1_all`, whose best epoch it ends with.

    Args:
        model: The one to fit.
        recipe: Gives the optimizer and its schedule.
        seed: Of dropout and of the samples' own randomness.
    """

    def __init__(self, model: Model, recipe: Recipe | None = None, seed: int = 0) -> None:
        super().__init__()
        self.model, self.recipe, self.seed = model, recipe or Recipe(), seed
        self.f1 = SpottingF1()
        self._best: dict[str, Any] = {"f1": -1.0, "state": {}}

    def on_train_epoch_start(self) -> None:
        # A resumed run then draws what an unbroken one would.
        torch.manual_seed(hash((self.seed, self.current_epoch, self.global_rank)))

    def training_step(self, batch: Sample) -> Tensor:
        loss = self.model.loss(batch)
        self.log("loss", loss, on_step=False, on_epoch=True, sync_dist=True, batch_size=len(batch["inputs"]))
        return loss

    def validation_step(self, place: int) -> None:
        example = self.trainer.datamodule.validation[place]  # type: ignore[attr-defined]
        self.f1.update(judged_events(self.model, example), example.labels)

    def on_validation_epoch_end(self) -> None:
        scores = self.f1.compute()
        self.f1.reset()
        self.log_dict({f"f1_{kind}": value for kind, value in scores.items()}, sync_dist=True)
        if not self.trainer.sanity_checking and scores["all"] >= self._best["f1"]:
            state = {name: value.cpu().clone() for name, value in self.model.state_dict().items()}
            self._best = {"f1": scores["all"].item(), "state": state}

    def on_fit_end(self) -> None:
        if self._best["state"]:
            self.model.load_state_dict(self._best["state"])

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["best"] = self._best

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self._best = checkpoint["best"]

    def configure_optimizers(self) -> OptimizerLRScheduler:
        recipe, steps = self.recipe, self.trainer.estimated_stepping_batches
        kind = torch.optim.AdamW if recipe.optimizer == "adamw" else torch.optim.SGD
        optimizer = kind(self.parameters(), lr=recipe.learning_rate, weight_decay=recipe.weight_decay)
        if recipe.schedule == "constant":
            return optimizer

        def share_of_rate(step: int) -> float:
            warming = (step + 1) / (_WARM_UP * steps)
            cooling = (1 + math.cos(math.pi * step / steps)) / 2
            return min(warming, cooling)

        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, share_of_rate)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": schedule, "interval": "step"}}
