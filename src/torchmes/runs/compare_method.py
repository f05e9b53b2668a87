"""One method's predictions for every test video."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import torch
from torch import Tensor

from torchmes.events import Events
from torchmes.extraction.runner import Resources
from torchmes.io.files import write_text
from torchmes.io.output import OutputFolder
from torchmes.learning.fitting import Fitter, forget_progress
from torchmes.learning.model import Model, build_model
from torchmes.learning.predicting import propose
from torchmes.motion.batch import Batch
from torchmes.run_log import RunLog
from torchmes.runs.train_data import Extracted
from torchmes.spotting.proposals import spot_each_video
from torchmes.spotting.spotter import Spotter
from torchmes.spotting.stages import Stages
from torchmes.spotting.video import clock, in_threads

_PREDICTIONS_FILE = "predictions.json"


class Fold(NamedTuple):
    """Names of videos."""

    train: list[str]
    test: list[str]


@dataclass(frozen=True, eq=False)
class Predicted:
    """One method's events in some test videos."""

    events: pd.DataFrame
    spent_s: dict[str, float]
    """From pixels to events, per video, by `clock`. Training is not counted."""

    @classmethod
    def joined(cls, parts: Sequence["Predicted"]) -> "Predicted":
        """Those of all `parts`, which are of different videos."""
        events = Events.joined(Events(part.events) for part in parts).table
        return cls(events, {video: spent for part in parts for video, spent in part.spent_s.items()})


def by_spotter(test: Extracted, spotter: Spotter, resources: Resources) -> Predicted:
    """What a `spotter` that learns nothing here finds in the `test` videos, on the first device of `resources`."""
    device, recordings = resources.devices[0], test.corpus.by_name

    def of(video: str) -> Predicted:
        started = clock(device)
        stages = Stages(Batch([test.motions[video]], device), recordings)
        events = stages.events(spotter.spot(stages))
        return Predicted(events.table, {video: test.spent_s[video] + clock(device) - started})

    return Predicted.joined(in_threads(of, test.motions, resources.cores))


def by_recipe(
    fitter: Fitter, train: Extracted, test: Extracted, folds: Sequence[Fold], folder: Path, log: RunLog
) -> Predicted:
    """What a model finds in each fold's test videos, after fitting on its training videos.

    Args:
        fitter: Makes the model.
        train, test: The videos that `folds` name.
        folds: Each is kept with a key of all that it depends on, of which the test labels are no part.
        folder: Gets a subfolder for each fold.
        log: The run's.
    """
    recipe, resources, parts = fitter.recipe, fitter.resources, []
    blank = build_model(recipe.model, recipe.model_args).to(resources.devices[0]).eval()
    inputs = cache(lambda data: data.inputs(blank, resources))
    for number, fold in enumerate(folds, 1):
        subjects = {video: train.subject(video) for video in fold.train}
        key = fitter.key(
            subjects,
            [train.example(video, torch.empty(0)).identity for video in fold.train],
            {video: _stored_as(test, video) for video in fold.test},
        )
        own, step = folder / f"fold-{number}", f"fold {number} of {len(folds)}"
        if done := _kept(own / _PREDICTIONS_FILE, key):
            fitter.say(f"{step} was finished before")
            parts.append(done)
            continue
        fitter.say(step)
        with OutputFolder(own, "compare", log=log) as out:
            model = fitter.fit(train.examples(fold.train, inputs(train)), subjects, out) if fold.train else blank
            done = _predicted(model.to(resources.devices[0]), test, fold.test, inputs(test), resources)
            content = {"key": key, "events": done.events.to_dict("list"), "spent_s": done.spent_s}
            write_text(out / _PREDICTIONS_FILE, json.dumps(content))
            out.commit(None)
        forget_progress(own)
        parts.append(done)
    return Predicted.joined(parts)


def _stored_as(data: Extracted, video: str) -> str | None:
    return file.name if (file := data.motions[video].file) else None


def _kept(path: Path, key: str) -> Predicted | None:
    with suppress(OSError, KeyError, TypeError, ValueError):
        if (content := json.loads(path.read_bytes()))["key"] == key:
            return Predicted(Events(pd.DataFrame(content["events"])).table, content["spent_s"])
    return None


def _predicted(
    model: Model, test: Extracted, videos: Sequence[str], inputs: dict[str, tuple[Tensor, float]], resources: Resources
) -> Predicted:
    def of(video: str) -> Predicted:
        (values, spent_s), started = inputs[video], clock(device := resources.devices[0])
        proposals = propose(model, test.motions[video], values)
        spent_s += clock(device) - started
        stages = Stages(Batch([test.motions[video]], device))
        events = stages.events(spot_each_video(stages, lambda video: proposals))
        return Predicted(events.table, {video: spent_s})

    return Predicted.joined(in_threads(of, videos, resources.cores))
