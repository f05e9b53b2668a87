"""Which settings a sweep tries."""

import itertools
import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, Field, with_config

from torchmes.config import changed, read_yaml, validated
from torchmes.corpus.inputs import Corpus
from torchmes.errors import SettingsError
from torchmes.evaluation.scoring import Protocol
from torchmes.events import KINDS
from torchmes.registry import THRESHOLD, make_spotter, spotting_settings
from torchmes.settings import Settings, check_one_face

MAX_SETTINGS = 10_000
_MAIN_THRESHOLDS: dict[str, dict[str, list[Any]]] = {
    "default": {"default.sensitivity": [0.6, 0.7, 0.85, 1, 1.2, 1.4, 1.7]},
    "paper": {"paper.peak_deviations": [1, 2, 3, 4]},
    "learned": {f"spotter_args.{THRESHOLD}": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]},
}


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
        """Every setting by its name in the tables, checked. `origin` names the plan in errors about it."""
        if (size := max(len(self.variants), 1) * math.prod(map(len, self.grid.values()))) > MAX_SETTINGS:
            raise SettingsError(f"{origin}: {size:,} settings are more than the supported {MAX_SETTINGS:,}")
        dataset, preset = corpus.labelled().dataset, self.preset
        if preset == "dataset":
            preset = dataset.preset if dataset else "paper"
        base = spotting_settings(preset, checkpoint=self.settings.get("checkpoint"))
        base = changed(base, self.settings, origin=origin)

        expanded = {}
        for variant, own in (self.variants or {"": {}}).items():
            for values in itertools.product(*self.grid.values()):
                words = [f"{name}={value}" for name, value in zip(self._short_names, values, strict=True)]
                name = " ".join((variant, *words)).strip() or "as set"
                expanded[name] = _applied(base, (own or {}) | self._point(values), origin)
                check_one_face(expanded[name].extraction, "sweep")
                make_spotter(expanded[name])  # so that a wrong one fails before the videos are read
        return expanded

    @property
    def _short_names(self) -> list[str]:
        last_parts = [names.rpartition(".")[2] for names in self.grid]
        return last_parts if len(set(last_parts)) == len(last_parts) else list(self.grid)

    def _point(self, values: tuple[Any, ...]) -> dict[str, Any]:
        by_names = zip(self.grid, values, strict=True)
        return {name.strip(): value for names, value in by_names for name in names.split(",")}


def _applied(base: Settings, changes: dict[str, Any], origin: object) -> Settings:
    """A preset that spots only one kind keeps to it, whatever a sweep sets for the other."""
    absent = tuple(f"paper.{kind}." for kind in KINDS if getattr(base.paper, kind) is None)
    kept = {name: value for name, value in changes.items() if not name.startswith(absent)}
    settings = changed(base, kept, origin=origin)
    for name in changes:
        owner = name.partition(".")[0]
        if owner in ("paper", "default") and owner != settings.spotter_name:
            cause = f"{name} has no effect on the {settings.spotter_name} spotter"
            raise SettingsError(f"{origin}: {cause}; name a preset that uses it")
    return settings


def read_plan(
    config: Path | None, preset: str | None = None, *, spotter: str | None = None, checkpoint: Path | None = None
) -> Plan:
    """A sweep's plan.

    Args:
        config: Its YAML file. Without one, the plan is the spotter's main threshold, where we know that.
        preset, spotter, checkpoint: In place of the file's.
    """
    # Its dotted names are a grid's keys, and must not be taken for nested settings.
    plan = validated(Plan, read_yaml(config) if config else {}, origin=config)
    given = {name: str(value) for name, value in (("spotter", spotter), ("checkpoint", checkpoint)) if value}
    plan = replace(plan, preset=preset or plan.preset, settings=plan.settings | given)
    if config:
        return plan
    of_preset = "default" if preset in (None, "default") else "paper"
    return replace(plan, grid=_MAIN_THRESHOLDS.get("learned" if checkpoint else spotter or of_preset, {}))
