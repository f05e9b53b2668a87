"""`torchmes sweep`: many settings on one corpus, with motion extracted once for those that share it."""

import itertools
import json
import math
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import yaml
from pydantic import ConfigDict, Field, with_config

from torchmes.corpus.inputs import Corpus
from torchmes.corpus.runner import Resources
from torchmes.errors import SettingsError
from torchmes.evaluation.breakdown import SCORED_KINDS, by_subject
from torchmes.evaluation.picking import pick
from torchmes.evaluation.scoring import COUNTS, Protocol, count, metrics
from torchmes.events import Events
from torchmes.io.files import check_writable, write_text
from torchmes.io.run_record import write_run_record
from torchmes.io.tables import write_table
from torchmes.motion.batch import map_batches
from torchmes.report.sweep import write_sweep_report
from torchmes.runs.motions import extract_noted
from torchmes.runs.results import Results
from torchmes.settings import Settings, as_dict, changed, load_settings, read_yaml, validated
from torchmes.spotting.run import spot_each

MAX_SETTINGS = 10_000
_SENSITIVITIES = [0.6, 0.7, 0.85, 1, 1.2, 1.4, 1.7]


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class Plan:
    """A sweep's config: each variant, at each point of the grid."""

    title: str = "Sweep"
    preset: str | None = None
    """`dataset` is the paper's preset for the corpus, and `paper` for one that is no standard dataset."""
    settings: dict[str, Any] = field(default_factory=dict)
    variants: dict[str, dict[str, Any] | None] = field(default_factory=dict)
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = field(default_factory=dict)
    """Names joined by commas take each value together."""
    protocol: Protocol = "default"
    pick: bool = True

    def expanded(self, corpus: Corpus, origin: object) -> dict[str, Settings]:
        if (size := max(len(self.variants), 1) * math.prod(map(len, self.grid.values()))) > MAX_SETTINGS:
            raise SettingsError(f"{origin}: {size:,} settings are more than the supported {MAX_SETTINGS:,}")
        dataset, preset = corpus.labelled().dataset, self.preset
        if preset == "dataset":
            preset = dataset.preset if dataset else "paper"
        base, expanded = changed(load_settings(preset), self.settings, origin=origin), {}
        shown = [names.rpartition(".")[2] for names in self.grid]
        shown = shown if len(set(shown)) == len(shown) else list(self.grid)
        for (variant, own), values in itertools.product(
            (self.variants or {"": {}}).items(), itertools.product(*self.grid.values())
        ):
            point = {
                name.strip(): value for names, value in zip(self.grid, values, strict=True) for name in names.split(",")
            }
            words = [f"{name}={value}" for name, value in zip(shown, values, strict=True)]
            expanded[" ".join((variant, *words)).strip() or "as set"] = _applied(base, (own or {}) | point, origin)
        return expanded


def _applied(base: Settings, changes: dict[str, Any], origin: object) -> Settings:
    """A preset that spots only one kind keeps to it, whatever a sweep sets for the other."""
    absent = tuple(f"paper.{kind}." for kind in ("micro", "macro") if getattr(base.paper, kind) is None)
    for name in changes:
        if (owner := name.partition(".")[0]) in ("paper", "default") and changes.get("spotter", base.spotter) != owner:
            raise SettingsError(
                f"{origin}: {name} has no effect on the {base.spotter} spotter; name a preset that uses it"
            )
    return changed(base, {name: value for name, value in changes.items() if not name.startswith(absent)}, origin=origin)


def read_plan(config: Path | None, preset: str | None = None) -> Plan:
    """Without a config, the plan is the spotter's main threshold."""
    if config is None:
        paper = preset not in (None, "default")
        return Plan(
            preset=preset,
            grid={"paper.peak_deviations": [1, 2, 3, 4]} if paper else {"default.sensitivity": _SENSITIVITIES},
        )
    plan = validated(Plan, read_yaml(config), origin=config)
    return replace(plan, preset=preset or plan.preset)


@dataclass(frozen=True, eq=False)
class Swept:
    results: Results
    table: pd.DataFrame
    """A row per setting and kind."""
    picked: pd.DataFrame | None = None
    """The best setting's F1, and the leave-one-subject-out F1 of picking that way."""


def sweep_corpus(corpus: Corpus, out: Path, plan: Plan, settings: dict[str, Settings], resources: Resources) -> Swept:
    check_writable(out)
    results = Results(notes=list(corpus.notes))
    found: dict[str, list[pd.DataFrame]] = {name: [] for name in settings}
    for extraction in dict.fromkeys(one.extraction for one in settings.values()):
        sharing = sorted(
            (name for name in settings if settings[name].extraction == extraction),
            key=lambda name: _stages(settings[name]),
        )
        motions = extract_noted(corpus, extraction, resources, results)
        for tables in map_batches(
            partial(spot_each, [settings[name] for name in sharing]), motions, resources.devices[0]
        ):
            for name, table in zip(sharing, tables, strict=True):
                found[name].append(table)
    if not results.inputs:
        return Swept(results, pd.DataFrame())

    labels = results.use_labels(corpus.labelled()).table
    counts = np.stack(
        [
            by_subject(count(pd.concat(parts or [Events().table]), labels, corpus.videos), corpus.subjects)[1]
            for parts in found.values()
        ]
    )
    swept = Swept(results, _scored(list(settings), counts.sum(1), plan.protocol))
    for stale in ("best.yaml", "picked.csv"):
        (out / stale).unlink(missing_ok=True)
    if plan.pick and len(settings) > 1:
        choice = pick(counts, plan.protocol)
        best = list(settings)[choice.best]
        rows = {
            f"best on all subjects: {best}": counts[choice.best].sum(0),
            "picked leaving one subject out": choice.held_out,
        }
        known = {name: totals for name, totals in rows.items() if totals is not None}
        picked = _scored(list(known), np.stack(list(known.values())), plan.protocol)
        swept = replace(swept, picked=picked)
        write_table(out / "picked.csv", picked)
        write_text(out / "best.yaml", yaml.safe_dump(as_dict(settings[best]), sort_keys=False))
    write_table(out / "sweep.csv", swept.table)
    write_sweep_report(out, plan.title, plan.protocol, swept.table, swept.picked)
    write_run_record(
        out, "sweep", plan=as_dict(plan), inputs=results.inputs, failures=results.failures, notes=results.notes
    )
    return swept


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
    return pd.DataFrame(columns | {name: values.ravel() for name, values in metrics(totals, protocol).items()}).round(4)
