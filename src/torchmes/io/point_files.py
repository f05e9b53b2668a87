"""Landmarks with a file for each frame: iBUG's `.pts` and BU-4DFE's `.bnd`."""

import re
from pathlib import Path

import numpy as np

from torchmes.errors import InputError

_MAX_FRAME_BYTES = 2**20


def read_points(path: Path) -> np.ndarray:
    """`(N, 2 or 3)` from the file at `path`: `x y` rows between braces, or `index x y z` rows.

    An empty file is a frame in which tracking failed, and gives an empty array.
    """
    try:
        if path.stat().st_size > _MAX_FRAME_BYTES:
            raise InputError(f"{path}: is too large for the points of one frame")
        head, _, rest = path.read_text(encoding="utf-8-sig").rpartition("{")
        body = rest.partition("}")[0].replace(",", ".")
        rows = [line.split() for line in body.splitlines() if line.strip()]
        if not rows:
            return np.empty((0, 0))
        face = np.array(rows, float)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error
    except ValueError as error:
        raise InputError(f"{path}: does not hold one row of numbers for each point") from error
    promised = re.search(r"n_points\s*:\s*(\d+)", head)
    if promised and int(promised[1]) != len(face):
        raise InputError(f"{path}: has {len(face)} of its {promised[1]} points")
    return face[:, -3:] if path.suffix.lower() == ".bnd" else face
