"""`torchmes compare`, without the printing."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from torchmes.baselines.experiment import Experiment
from torchmes.corpus.inputs import Corpus
from torchmes.corpus.runner import Resources
from torchmes.errors import InputError, SettingsError
from torchmes.evaluation.breakdown import breakdown
from torchmes.evaluation.paired import paired_differences
from torchmes.events import Events
from torchmes.io.files import check_writable, file_name
from torchmes.io.run_record import write_run_record
from torchmes.io.tables import write_table
from torchmes.learning.fitting import Fitter, check_recipe
from torchmes.learning.folds import subject_folds
from torchmes.report.comparison import REPORT_FILES, summary, write_comparison
from torchmes.runs.compare_method import Fold, Predicted, by_preset, by_recipe
from torchmes.runs.train_data import Extracted, extracted
from torchmes.settings import Settings, as_dict, load_settings

_TABLE_FILES = ("results.csv", "differences.csv", "subjects.csv")


@dataclass(eq=False)
class Comparison:
    predicted: dict[str, Predicted] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    """By the video's path."""
    analysed: int = 0
    notes: list[str] = field(default_factory=list)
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
    """Cross-validate on `corpus`, or train on it and predict `test_corpus`. Without a good video, write nothing."""
    methods = experiment.chosen(methods)
    recipes = {name: experiment.methods[name] for name in methods if name in experiment.methods}
    learns = any(recipe.needs_labels for recipe in recipes.values())
    corpus.labelled()
    if experiment.training.processes > 1:
        raise SettingsError("training.processes is for torchmes train; compare fits each fold in one process")
    for recipe in recipes.values():
        check_recipe(recipe)
    subjects = [corpus.subjects.get(video, video) for video in corpus.videos]
    held_out = subject_folds(subjects, experiment.folds, experiment.training.seed) if learns and not test_corpus else []
    check_writable(out)

    result = Comparison()

    def extract(own: Corpus, settings: Settings) -> Extracted:
        data, paths = extracted(own, settings.extraction, resources), {one.name: one.path for one in own.recordings}
        result.failures |= {str(paths[video]): cause for video, cause in data.failures.items()}
        result.notes += [note for note in data.notes if note not in result.notes]
        return data

    presets = {"default": Settings(experiment.extraction), "paper": load_settings("paper")}
    test = extract(test_corpus or corpus, presets["default"])
    train = extract(corpus, presets["default"]) if test_corpus and learns else test
    if not (test.motions and train.motions):
        return result
    folds = _folds(train, test, held_out) if learns else []
    for name in methods:
        if name in presets:
            say(name)
            data = test if name == "default" else extract(test.corpus, presets[name])
            result.predicted[name] = by_preset(data, presets[name], resources)
        else:
            told = partial(lambda name, text: say(f"{name}: {text}"), name)
            fitter = Fitter(recipes[name], experiment.training, experiment.extraction, resources, told)
            own = folds if recipes[name].needs_labels else [Fold([], list(test.motions))]
            result.predicted[name] = by_recipe(fitter, train, test, own, out / "folds" / file_name(name, ""))
        events = Events(result.predicted[name].events).with_subjects(test.corpus.subjects)
        write_table(out / "events" / file_name(name, ".csv"), events.table)

    result.analysed = len({*test.motions.values(), *train.motions.values()})
    for name in (*_TABLE_FILES, *REPORT_FILES):  # an earlier run's scores must not pass for this one's
        (out / name).unlink(missing_ok=True)
    if test.labels is not None:
        protocol = f"Trained on another corpus; {len(test.corpus.videos)} test video(s)"
        if not test_corpus:
            protocol = f"{len(subjects)} video(s) of {len(set(subjects))} subject(s)"
            protocol += f", in {len(folds)} folds by subject" * learns
        result.table = _write_scores(out, result.predicted, test, test.labels, protocol)
    write_run_record(
        out,
        "compare",
        settings=as_dict(replace(experiment, methods=recipes)),
        methods=methods,
        device=resources.devices[0],
        folds=[fold._asdict() for fold in folds],
        failures=result.failures,
        notes=result.notes,
    )
    return result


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
    out: Path, predicted: Mapping[str, Predicted], test: Extracted, labels: pd.DataFrame, protocol: str
) -> pd.DataFrame:
    """Videos that failed keep their labels, which count as missed."""
    events, videos, subjects = (
        {name: one.events for name, one in predicted.items()},
        test.corpus.videos,
        test.corpus.subjects,
    )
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
