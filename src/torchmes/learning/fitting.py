"""A recipe and training videos to a fitted model. This is the only place where labels meet a model."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import pandas as pd
import torch

from torchmes.cache_keys import cache_key, code_digest
from torchmes.config import as_dict
from torchmes.errors import InputError, SettingsError, TorchmesError
from torchmes.evaluation.ranking import best_threshold
from torchmes.events import KINDS
from torchmes.extraction.runner import Resources
from torchmes.io.output import OutputFolder
from torchmes.launch import leads
from torchmes.learning.checkpoint import load_checkpoint, save_checkpoint
from torchmes.learning.folds import validation_subjects
from torchmes.learning.intervals import IntervalModel
from torchmes.learning.model import Example, Model, build_model, model_class
from torchmes.learning.predicting import judged_events
from torchmes.learning.scripted import scripted_examples
from torchmes.learning.settings import Recipe, Training
from torchmes.motion.settings import Extraction
from torchmes.spotting.video import in_threads

MODEL_FILE = "model.safetensors"
_RESUME_FILES = f"resume-{'[0-9a-f]' * 16}.safetensors"


def check_recipe(recipe: Recipe) -> None:
    """Refuse a `recipe` that could not be fitted, before any video is read."""
    model = build_model(recipe.model, recipe.model_args)
    if recipe.pretraining and not isinstance(model, IntervalModel):
        raise SettingsError(
            f"model {recipe.model!r} is no IntervalModel, so it cannot pre-train; set pretraining to null"
        )
    if (recipe.epochs or recipe.pretraining) and not all(map(find_spec, ("lightning", "torchmetrics", "tensorboard"))):
        raise SettingsError("training needs Lightning; install torchmes with the extra [lightning]")


@dataclass(frozen=True)
class Fitter:
    """Fits one recipe. What is finished is kept under a key of all that it depends on, and is not done again."""

    recipe: Recipe
    training: Training
    extraction: Extraction
    resources: Resources
    say: Callable[[str], None] = lambda text: None

    def key(self, *more: object) -> str:
        """Covers the settings, `more`, and the code: ours, and the user's that their model imports."""
        settings = map(as_dict, (self.recipe, self.training, self.extraction))
        return cache_key(code_digest(model_class(self.recipe.model)), *settings, *more)

    def fit(self, examples: Sequence[Example], subjects: Mapping[str, str], out: OutputFolder) -> Model:
        """Fit a model, unless `out` holds this very one.

        Args:
            examples: The training videos.
            subjects: Each one's subject, by video.
            out: Gets the model, for the caller to commit. Logs and the resume file go straight into its folder.
        """
        folder = out.path
        if not any(len(example.labels) for example in examples):
            raise InputError(f"{folder}: the training subjects have no labelled event to learn from")
        owners = [subjects[example.motion.video] for example in examples]
        key = self.key(owners, [example.identity for example in examples])
        if model := _finished(folder / MODEL_FILE, key):
            return model
        model = self._pretrained() if self.recipe.pretraining else self._new()
        held = validation_subjects(owners, self.recipe.validation_share, self.training.seed)
        fitted = [example for example, owner in zip(examples, owners, strict=True) if owner not in held]
        validation = [example for example, owner in zip(examples, owners, strict=True) if owner in held]
        model.adapt(fitted)
        self._epochs(model, fitted, validation, folder, key)
        if self.recipe.choose_thresholds:
            self._choose_thresholds(model, examples)
        self._save(model, out / MODEL_FILE, key)
        return model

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
        fitter._save(model, folder / MODEL_FILE, key)
        forget_progress(folder)
        return model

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
        judge = partial(judged_events, model, thresholded=False)
        events = pd.concat(in_threads(judge, examples, self.resources.cores))
        labels = pd.concat([example.labels for example in examples])
        for place, kind in enumerate(KINDS):
            own = labels[labels.kind == kind]  # a kind that was never labelled is never reported
            model.thresholds[place] = best_threshold(events[events.kind == kind], own) if len(own) else torch.inf

    def _save(self, model: Model, path: Path, key: str) -> None:
        if leads():
            save_checkpoint(path, model, self.recipe, self.extraction, key)


def forget_progress(folder: Path) -> None:
    """Delete the resume files in `folder`, once its model is safely in place."""
    for path in folder.glob(_RESUME_FILES) if leads() else ():
        path.unlink()


def _finished(path: Path, key: str) -> Model | None:
    with suppress(TorchmesError):
        if (checkpoint := load_checkpoint(path)).key == key:
            return checkpoint.model
    return None
