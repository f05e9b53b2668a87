"""The settings of `torchmes train` and `torchmes compare`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, Field, with_config

from torchmes.errors import SettingsError
from torchmes.learning.settings import Recipe, Training
from torchmes.motion.settings import Extraction
from torchmes.settings import changed, read_yaml

PRESET_METHODS = ("default", "paper")


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class Experiment:
    folds: Annotated[int, Field(ge=2)] | None = None
    """Without it, each subject is left out in turn."""
    training: Training = Training()
    extraction: Extraction = Extraction()
    """For every method but `paper`, which has its own."""
    methods: dict[str, Recipe] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if taken := [name for name in PRESET_METHODS if name in self.methods]:
            raise ValueError(f"methods.{taken[0]} is a preset, and takes no recipe; give yours another name")

    def chosen(self, names: Sequence[str] | None, *, presets: Sequence[str] = PRESET_METHODS) -> list[str]:
        known = [*presets, *self.methods]
        if unknown := [name for name in names or () if name not in known]:
            raise SettingsError(f"method {unknown[0]!r} is not one of {', '.join(known)}")
        return list(dict.fromkeys(names or known))


def load_experiment(config: Path | None = None, changes: Mapping[str, Any] = {}, *, quick: bool = False) -> Experiment:
    """Our methods, then what `quick` changes, then the file, then the changes."""
    experiment, here = Experiment(), Path(__file__).parent
    for path in (here / "methods.yaml", quick and here / "quick.yaml", config):
        if path:
            experiment = changed(experiment, read_yaml(path), origin=path)
    return changed(experiment, changes)
