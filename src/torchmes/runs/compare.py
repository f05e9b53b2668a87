"""`torchmes compare`, without the printing."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

from torchmes.baselines.experiment import Experiment
from torchmes.config import as_dict
from torchmes.corpus.inputs import Corpus
from torchmes.corpus.labels import Labels
from torchmes.errors import InputError, SettingsError
from torchmes.evaluation.breakdown import breakdown
from torchmes.evaluation.paired import paired_differences
from torchmes.events import Events
from torchmes.extraction.runner import Resources
from torchmes.io.files import file_name
from torchmes.io.output import OutputFolder
from torchmes.io.tables import write_table
from torchmes.learning.fitting import Fitter, check_recipe
from torchmes.learning.folds import subject_folds
from torchmes.learning.settings import Recipe
from torchmes.motion.settings import Extraction
from torchmes.registry import make_spotter, spotting_settings
from torchmes.report.comparison import REPORT_FILES, summary, write_comparison
from torchmes.run_log import RunLog
from torchmes.runs.compare_method import Fold, Predicted, by_recipe, by_spotter
from torchmes.runs.train_data import Extracted, extracted
from torchmes.settings import Settings

_TABLE_FILES = ("results.csv", "differences.csv", "subjects.csv")


@dataclass(eq=False)
class Comparison:
    """What a comparison found."""

    log: RunLog = field(default_factory=RunLog)
    """It knows videos by their paths, as the test corpus may repeat a name."""
    predicted: dict[str, Predicted] = field(default_factory=dict)
    table: pd.DataFrame | None = None
    """A line per method, for reading. None without test labels."""


def compare_methods(
    corpus: Corpus,
    out: Path,
    experiment: Experiment,
    resources: Resources,
    *,
    methods: Sequence[str] | None = None,
    test_corpus: Corpus | None = None,
    say: Callable[[str], None] = lambda text: None,
) -> Comparison:
    """Score several methods on the same subjects. Without a good video, nothing is written.

    Args:
        corpus: With labels. It is cross-validated by subject, unless there is a `test_corpus`.
        out: The folder.
        experiment: The methods' settings.
        resources: Where the work is done. They must have a store.
        methods: Which to run. Without it, all of the experiment's.
        test_corpus: Predict this one, after training on all of `corpus`.
        say: Told each step.
    """
    methods = experiment.chosen(methods)
    recipes = {name: experiment.methods[name] for name in methods if name in experiment.methods}
    spotters = {name: _settings_of(name, experiment) for name in methods if name not in recipes}
    learns = any(recipe.needs_labels for recipe in recipes.values())
    _check(corpus, experiment, list(recipes.values()), splits=learns and not test_corpus)
    subjects = [corpus.subjects.get(video, video) for video in corpus.videos]
    held_out = subject_folds(subjects, experiment.folds, experiment.training.seed) if learns and not test_corpus else []

    result = Comparison()
    for name in (name for name, settings in spotters.items() if settings.checkpoint):
        result.log.note(f"{name} was trained elsewhere; its score is fair only if it never saw these subjects")
    extract = cache(lambda own, extraction: _extracted(own, extraction, resources, result.log))
    inputs = [*corpus.files, *(test_corpus.files if test_corpus else ())]
    with OutputFolder(out, "compare", log=result.log, inputs=inputs) as folder:
        test = extract(test_corpus or corpus, experiment.extraction)
        train = extract(corpus, experiment.extraction) if learns else test
        if not (test.motions and train.motions):
            result.log.done.clear()
            return result
        folds = _folds(train, test, held_out) if learns else []
        for name in methods:
            if name in spotters:
                say(name)
                data = extract(test.corpus, spotters[name].extraction)
                result.predicted[name] = by_spotter(data, make_spotter(spotters[name]), resources)
            else:
                told = partial(lambda name, text: say(f"{name}: {text}"), name)
                fitter = Fitter(recipes[name], experiment.training, experiment.extraction, resources, told)
                own = folds if recipes[name].needs_labels else [Fold([], list(test.motions))]
                place = out / "folds" / file_name(name, "")
                result.predicted[name] = by_recipe(fitter, train, test, own, place, result.log)
            events = Events(result.predicted[name].events).with_subjects(test.corpus.subjects)
            write_table(folder / f"events/{file_name(name, '.csv')}", events.table)

        if test.labels is not None:
            protocol = f"Trained on another corpus; {len(test.corpus.videos)} test video(s)"
            if not test_corpus:
                protocol = f"{len(subjects)} video(s)"
                protocol += f" of {len(set(subjects))} subject(s)" * (corpus.subjects.keys() >= set(corpus.videos))
                protocol += f", in {len(folds)} folds by subject" * learns
            result.table = _write_scores(folder.staging, result.predicted, test, test.labels, protocol, result.log)
        record = {
            "settings": as_dict(replace(experiment, methods=recipes)),
            "methods": methods,
            "device": resources.devices[0],
            "folds": [fold._asdict() for fold in folds],
        }
        folder.commit(record, outdates=(*_TABLE_FILES, *REPORT_FILES))
    return result


def _settings_of(name: str, experiment: Experiment) -> Settings:
    changes = experiment.spotter_settings(name) or {}
    settings = spotting_settings(changes.pop("preset", None), changes=changes, base=Settings(experiment.extraction))
    make_spotter(settings)  # so that a wrong one fails before the videos are read
    return settings


def _check(corpus: Corpus, experiment: Experiment, recipes: Sequence[Recipe], *, splits: bool) -> None:
    corpus.labelled()
    if experiment.training.processes > 1:
        raise SettingsError("training.processes is for torchmes train; compare fits each fold in one process")
    for recipe in recipes:
        check_recipe(recipe)
    if splits or any(recipe.validation_share for recipe in recipes):
        corpus.check_subjects()


def _extracted(corpus: Corpus, extraction: Extraction, resources: Resources, log: RunLog) -> Extracted:
    data = extracted(corpus, extraction, resources)
    paths = {one.name: str(one.path) for one in corpus.recordings}
    log.done |= {paths[video] for video in data.log.done}
    log.failures |= {paths[video]: cause for video, cause in data.log.failures.items()}
    log.note(*data.log.notes)
    return data


def _folds(train: Extracted, test: Extracted, held_out: Sequence[Sequence[str]]) -> list[Fold]:
    if train is test:
        folds = [
            Fold(*([video for video in test.motions if (test.subject(video) in held) == out] for out in (False, True)))
            for held in held_out
        ]
    else:
        folds = [Fold(list(train.motions), list(test.motions))]
    for fold in folds:
        if not fold.train:
            raise InputError(f"{train.corpus.labelled().path}: only one fold's subjects have a video that can be read")
        files = {train.motions[video].file for video in fold.train}
        if twice := [video for video in fold.test if test.motions[video].file in files]:
            raise InputError(f"test video {twice[0]!r} is also among the training videos; keep it in one place")
    return [fold for fold in folds if fold.test]


def _write_scores(
    out: Path, predicted: Mapping[str, Predicted], test: Extracted, truth: Labels, protocol: str, log: RunLog
) -> pd.DataFrame:
    """Videos that failed keep their labels, which count as missed."""
    labels, videos, subjects = truth.table, test.corpus.videos, test.corpus.subjects
    events = {}
    for name, one in predicted.items():
        events[name], notes = truth.reviewed(one.events)
        log.note(*(f"{name}: {note}" for note in notes))
    scores = pd.concat(
        {name: breakdown(table, labels, videos=videos, subjects=subjects) for name, table in events.items()},
        names=["method"],
    ).reset_index(level=0)
    results = scores[scores.scope == "overall"].drop(columns=["scope", "name"])
    results["frames_per_s"] = results.method.map({name: _speed(one, test) for name, one in predicted.items()})
    per_subject = scores[scores.scope == "subject"].drop(columns=["scope", "f1_low", "f1_high"])
    differences = paired_differences(events, labels, videos, subjects)
    tables = results, differences, per_subject.rename(columns={"name": "subject"})
    for name, table in zip(_TABLE_FILES, tables, strict=True):
        write_table(out / name, table)
    table = summary(results, differences)
    write_comparison(out, table, events, labels, protocol)
    return table


def _speed(predicted: Predicted, test: Extracted) -> float:
    """Source frames per second, over the videos whose time is known."""
    known = {video: spent for video, spent in predicted.spent_s.items() if spent > 0 and video in test.motions}
    return round(sum(test.motions[video].frame_count for video in known) / sum(known.values()), 1) if known else np.nan
