"""The one loader of settings: a preset, then a YAML file, then single changes. Settings are frozen dataclasses."""

import importlib
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import yaml
from pydantic import TypeAdapter, ValidationError

from torchmes.errors import SettingsError

Kind = TypeVar("Kind")


def load(
    start: Kind,
    config: Path | str | None = None,
    changes: Mapping[str, Any] = {},
    *,
    preset: str | None = None,
    presets: Mapping[str, Kind] = {},
) -> Kind:
    """Checked settings of the same class as `start`.

    Args:
        start: What holds if no preset is named.
        config: A YAML file of nested or dotted names. It may name a `preset`.
        changes: Values by dotted name. They win over the file.
        preset: One of `presets`. It wins over the file's.
        presets: The settings that can be asked for by name.
    """
    content = read_yaml(Path(config)) if config else {}
    named_in_file = content.pop("preset", None) if presets else None
    if name := preset or named_in_file:
        if str(name) not in presets:
            raise SettingsError(f"preset {name!r} is not one of {', '.join(presets)}")
        start = presets[name]
    return changed(changed(start, content, origin=config), changes)


def changed(settings: Kind, changes: Mapping[str, Any], *, origin: object = "settings") -> Kind:
    """`settings` with some values replaced, and checked.

    Args:
        settings: Any settings.
        changes: Values by nested or dotted name.
        origin: Where the changes come from, for error messages.

    >>> from torchmes.settings import Settings
    >>> changed(Settings(), {"paper.micro.max_ddeg": 60}).paper.micro.max_ddeg
    60.0
    """
    return validated(type(settings), _merged(as_dict(settings), changes), origin=origin)


def validated(kind: type[Kind], content: Mapping[str, Any], *, origin: object) -> Kind:
    """Settings from plain values. An unknown name or a value out of range is a `SettingsError`.

    Args:
        kind: The dataclass.
        content: Values by nested name.
        origin: Where they come from, for error messages.
    """
    try:
        return _adapter(cast(Any, kind)).validate_python(content)
    except ValidationError as error:
        first = error.errors()[0]
        name = ".".join(map(str, first["loc"]))
        if first["type"] == "unexpected_keyword_argument":
            raise SettingsError(f"{origin}: there is no setting {name}") from None
        value = f"{name} is {first['input']!r}: " if name else ""
        raise SettingsError(f"{origin}: {value}{first['msg']}") from None


def as_dict(settings: object, *, only_changed: bool = False) -> dict[str, Any]:
    """Settings as JSON and YAML can hold them.

    Args:
        settings: Any settings.
        only_changed: Leave out those that are at their defaults.
    """
    return _adapter(cast(Any, type(settings))).dump_python(settings, mode="json", exclude_defaults=only_changed)


def read_yaml(path: Path) -> dict[str, Any]:
    """The `name: value` pairs of the file at `path`."""
    try:
        content = yaml.safe_load(path.read_bytes()) or {}
    except OSError as error:
        raise SettingsError(f"{path}: cannot be read ({error.strerror})") from error
    except yaml.YAMLError as error:
        raise SettingsError(f"{path}: is not valid YAML ({' '.join(str(error).split())})") from error
    if not isinstance(content, dict):
        raise SettingsError(f"{path}: must hold `name: value` pairs")
    return content


def imported_class(path: str) -> type | None:
    """The class that a setting or a checkpoint names, or None if it names none. Check its type before calling it.

    Args:
        path: Such as `my_module.MyClass`. The standard library is left out, as importing some of it has effects.
    """
    module, _, name = path.rpartition(".")
    parts = path.split(".")
    is_plain = all(part.isidentifier() and not part.startswith("__") for part in parts)
    if not module or not is_plain or parts[0] in sys.stdlib_module_names:
        return None
    try:
        found = getattr(importlib.import_module(module), name, None)
    except ImportError as error:
        raise SettingsError(f"{path!r} cannot be imported ({error}); is it on PYTHONPATH?") from error
    return found if isinstance(found, type) else None


@cache
def _adapter(kind: Any) -> TypeAdapter:
    return TypeAdapter(kind)


def _merged(base: Any, changes: Any) -> Any:
    if not isinstance(changes, Mapping):
        return changes
    merged = dict(base) if isinstance(base, Mapping) else {}
    for name, value in changes.items():
        outer, dot, inner = str(name).partition(".")
        merged[outer] = _merged(merged.get(outer), {inner: value} if dot else value)
    return merged
