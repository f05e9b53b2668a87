"""A recipe and training videos to a fitted model. This is the only place where labels meet a model."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import torch

from torchmes import __version__
from torchmes.corpus.runner import Resources
from torchmes.errors import InputError, SettingsError, TorchmesError
from torchmes.evaluation.ranking import best_threshold
from torchmes.events import KINDS
from torchmes.learning.checkpoint import load_checkpoint, save_checkpoint
from torchmes.learning.folds import validation_subjects
from torchmes.learning.intervals import IntervalModel
from torchmes.learning.model import Example, Model, build_model, model_class
from torchmes.learning.predicting import proposals_table, propose
from torchmes.learning.scripted import scripted_examples
from torchmes.learning.settings import Recipe, Training
from torchmes.learning.video import digest, in_threads
from torchmes.motion.settings import Extraction
from torchmes.motion.store import EXTRACTOR_REVISION
from torchmes.settings import as_dict

MODEL_FILE = "model.safetensors"


def leads() -> bool:
    """Under DDP every process runs the whole command, and only the first writes and prints."""
    return os.environ.get("RANK", os.environ.get("SLURM_PROCID", os.environ.get("LOCAL_RANK", "0"))) == "0"


def check_recipe(recipe: Recipe) -> None:
    """Fail before the work, not after it."""
    model = build_model(recipe.model, recipe.model_args)
    if recipe.pretraining and not isinstance(model, IntervalModel):
        raise SettingsError(
            f"model {recipe.model!r} is no IntervalModel, so it cannot pre-train; set pretraining to null"
        )
    if (recipe.epochs or recipe.pretraining) and not all(map(find_spec, ("lightning", "torchmetrics", "tensorboard"))):
        raise SettingsError("training needs Lightning; install torchmes with the extra [lightning]")


@dataclass(frozen=True)
class Fitter:
    """What is finished is kept on disk under a key of all that it depends on, and is not done again."""

    recipe: Recipe
    training: Training
    extraction: Extraction
    resources: Resources
    say: Callable[[str], None] = lambda text: None

    def key(self, *more: object) -> str:
        """The model's source counts too, so that editing one's own model fits it anew."""
        source = ""
        with suppress(OSError, TypeError):  # a class from a notebook has no file
            source = inspect.getsource(inspect.getmodule(model_class(self.recipe.model)))  # type: ignore[arg-type]
        settings = map(as_dict, (self.recipe, self.training, self.extraction))
        return digest(__version__, EXTRACTOR_REVISION, source, *settings, *more)

    def fit(self, examples: Sequence[Example], subjects: Mapping[str, str], folder: Path) -> Model:
        """`subjects` gives each example's subject, by video. Writes the model and its logs into `folder`."""
        if not any(len(example.labels) for example in examples):
            raise InputError(f"{folder}: the training subjects have no labelled event to learn from")
        owners = [subjects[example.motion.video] for example in examples]
        key = self.key(owners, [(one.motion.file and one.motion.file.name, one.labels.to_csv()) for one in examples])
        if model := _finished(folder / MODEL_FILE, key):
            return model
        model = self._pretrained() if self.recipe.pretraining else self._new()
        held = validation_subjects(owners, self.recipe.validation_share, self.training.seed)
        fitted, validation = (
            [one for one, owner in zip(examples, owners, strict=True) if (owner in held) == out]
            for out in (False, True)
        )
        model.adapt(fitted)
        self._epochs(model, fitted, validation, folder, key)
        if self.recipe.choose_thresholds:
            self._choose_thresholds(model, examples)
        return self._finish(model, folder, key)

    def _new(self) -> Model:
        torch.manual_seed(self.training.seed)
        return build_model(self.recipe.model, self.recipe.model_args)

    def _pretrained(self) -> Model:
        """It sees no label, so one serves every fold and corpus of a store."""
        settings, recipe = self.recipe.pretraining, self.recipe
        assert settings and self.resources.store
        own = Recipe(recipe.model, recipe.model_args, settings, settings.epochs, learning_rate=settings.learning_rate)
        fitter = replace(self, recipe=own)
        key = fitter.key()
        folder = self.resources.store / "pretrained" / key
        if model := _finished(folder / MODEL_FILE, key):
            return model
        self.say("pre-training on scripted movement")
        model = self._new()
        assert isinstance(model, IntervalModel)
        examples = scripted_examples(model.features, settings, self.extraction, self.resources, self.training.seed)
        fitter._epochs(model, examples, [], folder, key)
        return fitter._finish(model, folder, key)

    def _epochs(
        self, model: Model, fitted: Sequence[Example], validation: Sequence[Example], folder: Path, key: str
    ) -> None:
        if self.recipe.epochs:
            from torchmes.learning.trainer import run_epochs

            if (resume := folder / f"resume-{key}.safetensors").exists():
                self.say("resuming after the last finished epoch")
            places = {"resume": resume, "logs": folder / "logs"}
            run_epochs(model, fitted, validation, self.recipe, self.training, devices=self.resources.devices, **places)
        model.to(self.resources.devices[0]).eval()

    def _choose_thresholds(self, model: Model, examples: Sequence[Example]) -> None:
        def table(one: Example) -> pd.DataFrame:
            return proposals_table(one.motion, propose(model, one.motion, one.inputs, thresholded=False))

        events = pd.concat(in_threads(table, examples, self.resources.cores))
        labels = pd.concat([example.labels for example in examples])
        for place, kind in enumerate(KINDS):
            own = labels[labels.kind == kind]  # a kind that was never labelled is never reported
            model.thresholds[place] = best_threshold(events[events.kind == kind], own) if len(own) else torch.inf

    def _finish(self, model: Model, folder: Path, key: str) -> Model:
        if leads():
            save_checkpoint(folder / MODEL_FILE, model, self.recipe, self.extraction, key)
            for path in folder.glob("resume-*.safetensors"):
                path.unlink()
        return model


def _finished(path: Path, key: str) -> Model | None:
    with suppress(TorchmesError):
        if (checkpoint := load_checkpoint(path)).key == key:
            return checkpoint.model
    return None
