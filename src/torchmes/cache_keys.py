"""Keys of cached features, models and folds. Each covers the code that makes the thing, so none can go stale."""

import ast
import hashlib
import json
import site
import sys
import uuid
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

_OWN_SUFFIXES = {".py", ".yaml", ".csv"}  # code, recipes, and the face's template and weights
_KEY_DIGITS = 16


def cache_key(*parts: object) -> str:
    """A key for what torchmes makes from `parts`, which JSON or `str` must describe in full.

    It changes with any change of torchmes. `Motion` costs too much for that, so `motion.store` has keys of its own.
    """
    text = json.dumps([_own_digest(), *parts], sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:_KEY_DIGITS]


def code_digest(thing: Any) -> str:
    """A digest of a user's code: the module that defines `thing`, and all of the user's modules that it imports.

    Args:
        thing: A class or a function. One from a notebook has no file, so its digest matches no other session's.
    """
    module = getattr(thing, "func", thing).__module__  # a `partial` keeps its function in `func`
    if module.partition(".")[0] == __package__:
        return ""
    file = getattr(sys.modules.get(module), "__file__", None)
    if file is None or not file.endswith(".py"):
        return _token_of(getattr(thing, "__code__", thing))  # a closure is made anew at each call, but its code is not
    sources = imported_sources(module, Path(file))
    return _digest([sources[name].read_bytes() for name in sorted(sources)])


def imported_sources(module: str, file: Path) -> dict[str, Path]:
    """The files of a module and of all that it imports, by name, without installed libraries other than its own.

    Args:
        module: Its full name.
        file: Its source.
    """
    package = module.partition(".")[0]
    sources, waiting = {module: file}, [module]
    while waiting:
        importer = waiting.pop()
        for name in _imports(importer, sources[importer]):
            top = name.partition(".")[0]
            is_wanted = name not in sources and (top == package or _is_users(top))
            if is_wanted and (source := _source_of(name)):
                sources[name] = source
                waiting.append(name)
    return sources


def _imports(module: str, file: Path) -> Iterator[str]:
    """Every name that could be a module which `file` imports, also inside a function."""
    parent = module if file.stem == "__init__" else module.rpartition(".")[0]
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), parent)
            yield from (origin, *(f"{origin}.{alias.name}" for alias in node.names))


def _source_of(name: str) -> Path | None:
    with suppress(ImportError, ValueError):  # it is a name inside a module
        spec = find_spec(name)
        if spec and spec.origin and spec.origin.endswith(".py"):
            return Path(spec.origin)
    return None


def _is_users(top: str) -> bool:
    """Whether a top-level package is neither ours, nor Python's, nor installed."""
    if top == __package__ or top in sys.stdlib_module_names:
        return False
    source = _source_of(top)
    libraries = (*site.getsitepackages(), site.getusersitepackages())
    return source is None or not any(map(source.is_relative_to, libraries))


@cache
def _token_of(thing: Any) -> str:
    return uuid.uuid4().hex


@cache
def _own_digest() -> str:
    files = sorted(path for path in Path(__file__).parent.rglob("*") if path.suffix in _OWN_SUFFIXES)
    return _digest([path.read_bytes() for path in files])


def _digest(contents: list[bytes]) -> str:
    return hashlib.sha256(b"\0".join(contents)).hexdigest()
