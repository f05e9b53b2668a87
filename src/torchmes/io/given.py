"""Telling apart the forms that a source can have in Python."""

from collections.abc import Iterable, Mapping
from itertools import chain, islice
from os import PathLike
from typing import Any

from torchmes.errors import InputTypeError

_VIDEO_AXES = 4


def named_sources(source: Any, name: str, *, whole: tuple[type, ...] = ()) -> list[tuple[str, Any]]:
    """Each video or path that `source` stands for, with the name that it gets if it has none of its own.

    Args:
        source: A path, one video's frames, or a list or dict of these.
        name: Of frames in memory. In a list they get a number after it, and in a dict their key in its place.
        whole: Other types that stand for a whole video.

    >>> named_sources(["a.mp4", "b.mp4"], "take")
    [('take-1', 'a.mp4'), ('take-2', 'b.mp4')]
    """
    singles = (str, PathLike, *whole)
    if isinstance(source, singles) or hasattr(source, "ndim"):
        return [(name, source)] if not _holds_paths(source) else named_sources(list(source), name)
    if isinstance(source, Mapping):
        return [(str(key), one) for key, one in source.items()]
    if not isinstance(source, Iterable) or isinstance(source, bytes):
        expected = "a path, an array (T, H, W, 3), a tensor (T, 3, H, W), an iterator of frames, or a list of videos"
        raise InputTypeError(f"source: expected {expected}; got {type(source).__name__}")

    items = iter(source)
    first = list(islice(items, 1))
    again = chain(first, items)
    if not first or isinstance(first[0], singles) or getattr(first[0], "ndim", 0) == _VIDEO_AXES:
        return [(f"{name}-{number}", one) for number, one in enumerate(again, 1)]
    return [(name, source if isinstance(source, list | tuple) else again)]


def _holds_paths(source: Any) -> bool:
    """As a table's column of file names does."""
    return getattr(source, "ndim", 0) == 1 and len(source) > 0 and isinstance(next(iter(source)), str | PathLike)
