"""The columns of OpenFace's and py-feat's tables."""

import re
from itertools import count, takewhile

import numpy as np
import pandas as pd

from torchmes.errors import InputError
from torchmes.io.frames import MAX_FRAMES
from torchmes.io.tables import Table


def frame_numbers(table: Table, name: str) -> pd.Series:
    """The column `name` of `table` as int64. Each cell must be a frame number."""
    frames = table.numbers(name, whole=True)
    table.refuse(~frames.between(0, MAX_FRAMES) | (frames % 1 != 0), name, "is not a frame number")
    return frames.astype("int64")


def point_columns(table: Table, *, depth: bool) -> list[list[str]]:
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


def read_point_columns(table: Table, columns: list[list[str]]) -> np.ndarray:
    """`(rows, points, axes)` from the `columns` of `table`. Rows in which OpenFace reports no success are NaN."""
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
