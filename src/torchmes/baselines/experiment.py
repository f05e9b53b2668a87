"""The settings of `torchmes train` and `torchmes compare`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from pydantic import ConfigDict, Field, JsonValue, with_config

from torchmes.config import load
from torchmes.errors import SettingsError
from torchmes.learning.settings import Recipe, Training
from torchmes.motion.settings import Extraction

PRESET_METHODS = ("default", "paper")
CHECKPOINT_SUFFIX = ".safetensors"


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class Experiment:
    """The methods that can be run, and what they share."""

    folds: Annotated[int, Field(ge=2)] | None = None
    """Without it, each subject is left out in turn."""
    training: Training = Training()
    extraction: Extraction = Extraction()
    """For every method but those with a preset or a checkpoint, which have their own."""
    methods: dict[str, Recipe] = field(default_factory=dict)
    """Models, which are fitted on each fold if they learn."""
    spotters: dict[str, dict[str, JsonValue]] = field(default_factory=dict)
    """Spotters that run as they are, each with the settings that `spot --config` would take."""

    def __post_init__(self) -> None:
        if taken := [name for name in PRESET_METHODS if name in self.methods]:
            raise ValueError(f"methods.{taken[0]} is a preset, and takes no recipe; give yours another name")
        if taken := [name for name in self.spotters if name in (*PRESET_METHODS, *self.methods)]:
            raise ValueError(f"spotters.{taken[0]} has the name of a method; give yours another")

    def spotter_settings(self, name: str) -> dict[str, Any] | None:
        """The settings of the spotter that `name` stands for, or None if it names a recipe or nothing."""
        if name in self.methods:
            return None
        if name in self.spotters:
            return dict(self.spotters[name])
        if name in PRESET_METHODS:
            return {"preset": "paper"} if name == "paper" else {}
        if name.endswith(CHECKPOINT_SUFFIX):
            return {"checkpoint": name}
        return {"spotter": name} if "." in name else None

    def chosen(self, names: Sequence[str] | None) -> list[str]:
        """The checked `names`, each once. Without any, all methods."""
        known = [*PRESET_METHODS, *self.methods, *self.spotters]
        for name in names or ():
            if name not in self.methods and self.spotter_settings(name) is None:
                others = "a spotter's class path, or a checkpoint"
                raise SettingsError(f"method {name!r} is not one of {', '.join(known)}, {others}")
        return list(dict.fromkeys(names or known))

    def recipe(self, name: str) -> Recipe:
        """That of the method `name`."""
        if name not in self.methods:
            raise SettingsError(f"method {name!r} is not one of {', '.join(self.methods)}")
        return self.methods[name]


def load_experiment(config: Path | None = None, changes: Mapping[str, Any] = {}, *, quick: bool = False) -> Experiment:
    """Our methods, then what `quick` changes, then the file `config`, then the `changes` by dotted name."""
    here = Path(__file__).parent
    experiment = load(Experiment(), here / "methods.yaml")
    if quick:
        experiment = load(experiment, here / "quick.yaml")
    return load(experiment, config, changes)
