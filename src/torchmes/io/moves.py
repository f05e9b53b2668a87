"""Renaming many files together or not at all."""

import json
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

Move = tuple[Path, Path]
"""From where a file is to a place that is free by then."""
_JOURNAL = "moves.json"


def move_together(moves: Sequence[Move], root: Path, scratch: Path) -> None:
    """Make all `moves` in order. If one fails, undo the others and raise.

    Args:
        moves: Paths within `root`.
        root: The folder that changes.
        scratch: A folder for the journal, by which `finish_moves` completes the work of a process that was killed.
    """
    journal, made = scratch / _JOURNAL, []
    try:
        journal.write_text(json.dumps([[str(path.relative_to(root)) for path in move] for move in moves]))
        for source, target in moves:
            _move(source, target)
            made.append((source, target))
    except BaseException:
        for source, target in reversed(made):
            _move(target, source)
        raise
    finally:
        journal.unlink(missing_ok=True)


def finish_moves(root: Path, scratch: Path) -> None:
    """Make the moves that a killed `move_together` with this `root` and `scratch` had left. None replaces a file."""
    with suppress(FileNotFoundError, ValueError):  # it was killed before any move
        for names in json.loads((scratch / _JOURNAL).read_bytes()):
            source, target = (root / name for name in names)
            is_inside = all(path.parent.resolve().is_relative_to(root.resolve()) for path in (source, target))
            if is_inside and os.path.lexists(source) and not os.path.lexists(target):
                _move(source, target)


def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.move(source, target)
