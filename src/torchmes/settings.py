"""The settings of spotting in video, and their presets."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, JsonValue, with_config

from torchmes.config import load
from torchmes.errors import SettingsError
from torchmes.limits import Positive
from torchmes.motion.settings import ALL_FACES, Extraction
from torchmes.spotting.default.settings import DefaultRules
from torchmes.spotting.paper.settings import PaperRules

_PRESET_FILES = ("paper", "casme-sq", "samm-lv", "casme-ii")  # each may build on one before it
_SHORT_NAMES = {
    "spotter": "spotter",
    "checkpoint": "checkpoint",
    "sensitivity": "default.sensitivity",
    "flow": "extraction.flow",
    "face": "extraction.face",
    "regions": "extraction.regions",
    "raft_weights": "extraction.raft_weights",
}


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class Settings:
    """All that decides which events a video gives."""

    extraction: Extraction = Extraction()
    spotter: str = "default"
    """A name that `torchmes.registry` knows, or the class path of a `Spotter`."""
    default: DefaultRules = DefaultRules()
    paper: PaperRules = PaperRules()
    folder_fps: Positive | None = None
    """The rate of frame folders, where no other is given."""
    checkpoint: Path | None = None
    """A model that `torchmes train` wrote. It takes the place of `spotter`."""
    spotter_args: dict[str, JsonValue] = field(default_factory=dict, hash=False)
    """Keyword arguments of a baseline, a checkpoint or a user's spotter."""

    def __post_init__(self) -> None:
        if self.paper.micro is None and self.paper.macro is None:
            raise ValueError("paper.micro and paper.macro cannot both be null")

    @property
    def spotter_name(self) -> str:
        """The spotter that runs, without any path of this machine."""
        return "learned" if self.checkpoint else self.spotter


@cache
def presets() -> dict[str, Settings]:
    """Each preset by name."""
    known = {"default": Settings()}
    for name in _PRESET_FILES:
        known[name] = load(Settings(), Path(__file__).parent / "presets" / f"{name}.yaml", presets=known)
    return known


def check_one_face(extraction: Extraction, command: str) -> None:
    """Refuse an `extraction` that follows all faces, for a `command` that takes each video as one person."""
    if extraction.face == ALL_FACES:
        raise SettingsError(f"{command} takes one face per video, so face cannot be {ALL_FACES}; give its number")


def load_settings(
    preset: str | None = None,
    config: Path | str | None = None,
    changes: Mapping[str, Any] = {},
    *,
    base: Settings | None = None,
    **short: Any,
) -> Settings:
    """Checked settings: the preset, then the file, then the changes.

    Args:
        preset: `default`, `paper`, `casme-sq`, `samm-lv` or `casme-ii`. Without it, the file's own `preset` applies.
        config: A YAML file.
        changes: Values by dotted name, such as `{"default.sensitivity": 1.2}`.
        base: What holds if no preset is named, in place of the defaults.
        **short: `spotter`, `checkpoint`, `sensitivity`, `flow`, `face`, `regions` and `raft_weights`; None is ignored.
    """
    given = {_SHORT_NAMES[name]: value for name, value in short.items() if value is not None}
    settings = load(base or Settings(), config, {**changes, **given}, preset=preset, presets=presets())
    if "default.sensitivity" in given and settings.spotter_name != "default":
        if settings.checkpoint:
            instead = "a checkpoint has its own thresholds"
        else:
            instead = "set paper.peak_deviations" if settings.spotter == "paper" else "set spotter_args"
        raise SettingsError(f"sensitivity belongs to the default spotter; {instead}")
    return settings
