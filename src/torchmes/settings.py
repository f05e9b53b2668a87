"""All settings of a run, from a preset, a YAML file and single changes."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, Literal, TypeVar, cast

import yaml
from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config

from torchmes.errors import SettingsError
from torchmes.limits import Positive
from torchmes.motion.settings import Extraction
from torchmes.spotting.default.settings import DefaultRules
from torchmes.spotting.paper.settings import PaperRules

PRESETS = ("default", "paper", "casme-sq", "samm-lv", "casme-ii")
_SHORT_NAMES = {"sensitivity": "default.sensitivity"} | {
    name: f"extraction.{name}" for name in ("flow", "face", "raft_weights")
}
Kind = TypeVar("Kind")


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class Settings:
    extraction: Extraction = Extraction()
    spotter: Literal["default", "paper"] = "default"
    default: DefaultRules = DefaultRules()
    paper: PaperRules = PaperRules()
    folder_fps: Positive | None = None
    """The rate of frame folders, where no other is given."""

    def __post_init__(self) -> None:
        if self.paper.micro is None and self.paper.macro is None:
            raise ValueError("paper.micro and paper.macro cannot both be null")


@cache
def _adapter(kind: Any) -> TypeAdapter:
    return TypeAdapter(kind)


def as_dict(settings: object) -> dict[str, Any]:
    """Any settings, as JSON and YAML can hold them."""
    return _adapter(cast(Any, type(settings))).dump_python(settings, mode="json")


def changed(settings: Kind, changes: Mapping[str, Any], *, origin: object = "settings") -> Kind:
    """Apply nested or dotted changes, and check them.

    >>> changed(Settings(), {"paper.micro.max_ddeg": 60}).paper.micro.max_ddeg
    60.0
    """
    return validated(type(settings), _merged(as_dict(settings), changes), origin=origin)


def validated(kind: type[Kind], content: Mapping[str, Any], *, origin: object) -> Kind:
    try:
        return _adapter(cast(Any, kind)).validate_python(content)
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"]))
        if first["type"] == "unexpected_keyword_argument":
            raise SettingsError(f"{origin}: there is no setting {name}") from None
        value = f"{name} is {first['input']!r}: " if name else ""
        raise SettingsError(f"{origin}: {value}{first['msg']}") from None


def _merged(base: Any, changes: Any) -> Any:
    if not isinstance(changes, Mapping):
        return changes
    merged = dict(base) if isinstance(base, Mapping) else {}
    for key, value in changes.items():
        first, dot, rest = str(key).partition(".")
        merged[first] = _merged(merged.get(first), {rest: value} if dot else value)
    return merged


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        content = yaml.safe_load(path.read_bytes()) or {}
    except OSError as error:
        raise SettingsError(f"{path}: cannot be read ({error.strerror})") from error
    except yaml.YAMLError as error:
        raise SettingsError(f"{path}: is not valid YAML ({' '.join(str(error).split())})") from error
    if not isinstance(content, dict):
        raise SettingsError(f"{path}: must hold `name: value` pairs")
    return content


def load_settings(
    preset: str | None = None,
    config: Path | str | None = None,
    changes: Mapping[str, Any] = {},
    *,
    base: Settings | None = None,
    **short: Any,
) -> Settings:
    """The preset, then the file, then the changes. The file's own `preset` applies if none is given, and else `base`.

    `short` takes `sensitivity`, `flow`, `face` and `raft_weights`, and ignores those that are None.
    """
    content = read_yaml(Path(config)) if config else {}
    named = content.pop("preset", None)
    start = _preset(preset or named) if preset or named else base or Settings()
    changes = {**changes, **{_SHORT_NAMES[name]: value for name, value in short.items() if value is not None}}
    settings = changed(changed(start, content, origin=config), changes)
    if short.get("sensitivity") is not None and settings.spotter != "default":
        raise SettingsError("sensitivity belongs to the default spotter; for the paper's, set paper.peak_deviations")
    return settings


def _preset(name: str) -> Settings:
    if name not in PRESETS:
        raise SettingsError(f"preset {name!r} is not one of {', '.join(PRESETS)}")
    return (
        Settings() if name == "default" else load_settings(config=Path(str(files("torchmes") / f"presets/{name}.yaml")))
    )
