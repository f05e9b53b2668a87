"""`torchmes sweep`: many settings on one corpus, with motion extracted once for those that share it."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

from torchmes.config import as_dict
from torchmes.corpus.inputs import Corpus
from torchmes.evaluation.breakdown import SCORED_KINDS, by_subject
from torchmes.evaluation.picking import pick
from torchmes.evaluation.scoring import COUNTS, Protocol, blanked, count, metrics
from torchmes.events import Events
from torchmes.extraction.runner import Resources
from torchmes.io.files import write_text
from torchmes.io.output import OutputFolder
from torchmes.io.tables import write_table
from torchmes.motion.batch import map_batches
from torchmes.registry import make_spotter
from torchmes.report.sweep import write_sweep_report
from torchmes.runs.motions import extract_noted
from torchmes.runs.results import Results
from torchmes.runs.sweep_plan import Plan
from torchmes.settings import Settings
from torchmes.spotting.run import spot_each

_BEST_FILE, _PICKED_FILE = "best.yaml", "picked.csv"


@dataclass(frozen=True, eq=False)
class Swept:
    """What a sweep found."""

    results: Results
    table: pd.DataFrame
    """A row per setting and kind."""
    picked: pd.DataFrame | None = None
    """The best setting's F1, and the leave-one-subject-out F1 of picking that way."""


def sweep_corpus(corpus: Corpus, out: Path, plan: Plan, settings: dict[str, Settings], resources: Resources) -> Swept:
    """Score every setting, and write the tables. If no video can be analysed, nothing is written.

    Args:
        corpus: With labels.
        out: The folder.
        plan: The sweep's.
        settings: As the plan expands to.
        resources: Where the work is done.
    """
    results = Results.of(corpus)
    with OutputFolder(out, "sweep", log=results.log, inputs=corpus.files) as folder:
        found = _events_by_setting(corpus, settings, resources, results)
        if not results.inputs:
            return Swept(results, pd.DataFrame())
        labels = results.use_labels(corpus.labelled())
        if len(labels.unreviewed):
            results.log.note(f"{labels.path}: events that its review has not answered are left out of every score")
        by_video = [count(labels.reviewed(events)[0], labels.table, corpus.videos) for events in found]
        counts = np.stack([by_subject(one, corpus.subjects)[1] for one in by_video])  # (settings, subjects, ...)
        table, picked = _scored(list(settings), counts.sum(1), plan.protocol), None
        if plan.pick and len(settings) > 1:
            best, picked = _picked(list(settings), counts, plan.protocol, corpus, results)
            write_table(folder / _PICKED_FILE, picked)
            write_text(folder / _BEST_FILE, yaml.safe_dump(as_dict(settings[best]), sort_keys=False))
        write_table(folder / "sweep.csv", table)
        write_sweep_report(folder.staging, plan.title, plan.protocol, table, picked)
        folder.commit({"plan": as_dict(plan), "inputs": results.inputs}, outdates=(_BEST_FILE, _PICKED_FILE))
    return Swept(results, table, picked)


def _events_by_setting(
    corpus: Corpus, settings: dict[str, Settings], resources: Resources, results: Results
) -> list[pd.DataFrame]:
    found: dict[str, list[pd.DataFrame]] = {name: [] for name in settings}
    for extraction in dict.fromkeys(one.extraction for one in settings.values()):
        sharing = [name for name in settings if settings[name].extraction == extraction]
        sharing.sort(key=lambda name: _stages(settings[name]))
        spot = partial(spot_each, [make_spotter(settings[name]) for name in sharing], recordings=corpus.by_name)
        motions = extract_noted(corpus, extraction, resources, results)
        for tables in map_batches(spot, motions, resources.devices[0]):
            for name, table in zip(sharing, tables, strict=True):
                found[name].append(table)
    return [pd.concat(parts or [Events().table]) for parts in found.values()]


def _picked(
    names: list[str], counts: np.ndarray, protocol: Protocol, corpus: Corpus, results: Results
) -> tuple[str, pd.DataFrame]:
    """The best setting's name, and the scores of picking."""
    choice = pick(counts, protocol)
    best = names[choice.best]
    rows = {f"best on all subjects: {best}": counts[choice.best].sum(0)}
    if corpus.subjects.keys() >= set(corpus.videos):
        rows |= {} if choice.held_out is None else {"picked leaving one subject out": choice.held_out}
    else:
        results.log.note(
            "there is no leave-one-subject-out score, as not every video's subject is known. Add a subject column, "
            "or pass --subjects or --one-subject-per-video"
        )
    return best, _scored(list(rows), np.stack(list(rows.values())), protocol)


def _stages(settings: Settings) -> str:
    """Sorting by this puts settings that share their costly stages side by side."""
    rules = settings.paper
    overrides = [kind and kind.override_pd for kind in (rules.micro, rules.macro)]
    return json.dumps(
        [settings.spotter, as_dict(rules.states), overrides, rules.smoothing_order, rules.peak_deviations]
    )


def _scored(names: list[str], totals: np.ndarray, protocol: Protocol) -> pd.DataFrame:
    columns = {"setting": np.repeat(names, len(SCORED_KINDS)), "kind": SCORED_KINDS * len(names)}
    columns |= {name: totals[..., COUNTS.index(name)].ravel() for name in ("truths", "found")}
    columns |= {name: values.ravel() for name, values in metrics(totals, protocol).items()}
    return blanked(pd.DataFrame(columns)).round(4)
