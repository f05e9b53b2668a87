"""Reading OpenFace's and py-feat's tables."""

import re
from itertools import count, takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from torchmes.errors import InputError
from torchmes.io.frames import MAX_FRAMES
from torchmes.io.number_tables import ANY_SIZE, read_number_parts
from torchmes.io.tables import Table, lacking_columns, plain_name

_REQUIRED_COLUMNS = ("frame", "x_0", "y_0")
_ROW_COLUMNS = ("frame", "timestamp", "success", "input")
# Points and the trackers' other measurements, which are parsed many times faster as numbers than as text.
_NUMERIC_COLUMN = re.compile(r"(eye_lmk_)?[xyz]_\d+|au\d+.*|(gaze|pose|p)_.*")


class LandmarkRows(NamedTuple):
    """A table's N rows, in its own order. Points are NaN where OpenFace reports no success."""

    table: Table
    """Those of `frame, timestamp, success, input` that it has."""
    points: np.ndarray
    """`(N, points, 2 or 3)`."""
    flat: np.ndarray
    """`(N, points, 2)`: in the picture, whether or not `points` have depth."""


def read_landmark_rows(path: Path, *, depth: bool) -> LandmarkRows:
    """Read the table at `path`. With `depth`, OpenFace's 3D points are preferred to its 2D ones."""
    parts = read_number_parts(
        path,
        lambda names: lacking_columns(names, _REQUIRED_COLUMNS),
        limit_of=lambda name: ANY_SIZE if _NUMERIC_COLUMN.fullmatch(plain_name(name)) else None,
    )
    cells, points, flat = [], [], []
    for part in parts:
        if part.cells.empty:
            continue
        if not depth and "x_0" not in part.cells and "Z_0" in part.cells:
            raise InputError(f"{path}: has OpenFace's 3D points, but not its 2D points x_0, y_0, ...")
        cells.append(part.cells[list(filter(None, map(part.find, _ROW_COLUMNS)))].copy())
        points.append(_points(part, _point_columns(part, depth=depth)))
        flat.append(_points(part, _point_columns(part, depth=False)) if depth else points[-1])
    if not cells:
        raise InputError(f"{path}: has a header, but no frames")
    return LandmarkRows(Table(path, pd.concat(cells)), np.concatenate(points), np.concatenate(flat)[..., :2])


def frame_numbers(table: Table, name: str) -> pd.Series:
    """The column `name` of `table` as int64. Each cell must be a frame number."""
    frames = table.numbers(name, whole=True)
    table.refuse(~frames.between(0, MAX_FRAMES) | (frames % 1 != 0), name, "is not a frame number")
    return frames.astype("int64")


def _point_columns(table: Table, *, depth: bool) -> list[list[str]]:
    """For each axis, the column of each point.

    Args:
        table: With columns such as `x_0`. Letter case is all that parts OpenFace's 2D columns from its 3D ones.
        depth: Whether OpenFace's 3D points are preferred.
    """
    columns = {re.sub(r"[\s-]+", "_", str(column)): str(column) for column in table.cells}
    choices = ("XYZ", "xyz", "xy", "XY") if depth else ("xyz", "xy", "XY")
    axes = next((axes for axes in choices if all(f"{axis}_0" in columns for axis in axes)), "xy")
    numbers = list(takewhile(lambda number: any(f"{axis}_{number}" in columns for axis in axes), count()))
    names = [[f"{axis}_{number}" for number in numbers] for axis in axes]
    if lacking := [name for own in names for name in own if name not in columns]:
        raise InputError(f"{table.path}: has no column {lacking[0]!r}")
    return [[columns[name] for name in own] for own in names]


def _points(table: Table, columns: list[list[str]]) -> np.ndarray:
    """`(rows, points, axes)` from the `columns` of `table`."""
    names = [name for own in columns for name in own]
    try:
        values = table.cells[names].to_numpy().astype(float)
    except ValueError:  # blanks, decimal commas, or something to complain about
        values = np.stack([table.numbers(name).to_numpy() for name in names], axis=1)
    points = values.reshape(len(values), len(columns), -1).transpose(0, 2, 1)
    if table.find("success"):
        as_digits = table.text("success").str.casefold().replace({"true": "1", "false": "0"})
        succeeded = Table(table.path, as_digits.to_frame()).numbers("success") == 1
        points[~succeeded.to_numpy()] = np.nan
    return points
