"""Searching a folder for inputs."""

import os
from collections.abc import Iterator
from pathlib import Path

from torchmes.io.run_record import OWN_PICTURES


def visible_tree(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Each folder once, with its sorted file names; without what is hidden, and without a report's pictures."""
    seen = set()
    for folder, subfolders, names in os.walk(root, followlinks=True):
        here = Path(folder)
        if here.parts[-2:] == OWN_PICTURES or here.resolve() in seen:
            subfolders.clear()
            continue
        seen.add(here.resolve())
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        yield here, sorted(name for name in names if not name.startswith("."))
