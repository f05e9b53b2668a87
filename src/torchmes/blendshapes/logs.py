"""Reading the logs of Quest Pro, Live Link Face and MediaPipe."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from torchmes.blendshapes.channels import CHANNELS, channels_of, tracker_of
from torchmes.blendshapes.clocks import clock_columns, frame_columns, letters, row_times
from torchmes.blendshapes.record import Blendshapes
from torchmes.errors import InputError
from torchmes.io.number_tables import ANY_SIZE, read_number_parts
from torchmes.io.tables import Table
from torchmes.limits import checked_fps

MAX_ROWS = 3_000_000
MAX_LOG_BYTES = 3 * 2**30
_FEWEST_CHANNELS = 5  # a line that names fewer is not the header
_LARGEST_WEIGHT = 2  # some trackers overshoot 1 a little; more than this is another scale

# Loggers' names for the columns that say whether there is a face, in lower case and without word breaks.
_STATUS = re.compile(r"(face)?(status|(is)?valid|(is)?tracked|success)|validexpressions")
_CONFIDENCE = re.compile(
    r"(face)?(region)?confidence(lower|upper)(face)?|(lower|upper)(face)?confidence|blendshapecount"
)
_UNTRACKED = ("false", "0", "0.0", "0,0", "no", "invalid", "lost", "")
_LEAST_CONFIDENCE = 0.5  # the middle of its scale
_LIVELY_CHANNELS = 12  # a real face keeps more channels than this above zero; a generated log may not
# A row without any of these holds units or decoration. Counted, it would shift every frame.
_VALUE = re.compile(r"\d|^(nan|null|n/?a|false)$", re.IGNORECASE)

_Sources = dict[str, list[int]]
"""By a column's name, the channels that it fills. It measures the first, and any others copy that."""


def read_log(path: Path | str, *, fps: float | None = None, name: str | None = None) -> Blendshapes:
    """Read a face tracker's log.

    Args:
        path: A table with a column for each blendshape, and a row for each moment.
        fps: For a log with no usable times of its own: the rate of its `frame` column, or else of its rows.
        name: What its events give as their `video`, in place of the file's stem.
    """
    path = Path(path)
    fps = checked_fps(fps)
    parts = _parts(path)
    first_part = next(parts, None)
    if first_part is None:
        raise InputError(f"{path}: has no rows under its header")
    columns = list(map(str, first_part.cells))
    sources = _sources(path, columns)
    clocks = clock_columns(columns)
    counters = frame_columns(columns)
    values, valid, time_cells = _joined(chain([first_part], parts), sources, clocks + counters)
    valid = _without_zero_rows(values, valid)
    if not valid.any():
        raise InputError(f"{path}: has no row with a tracked face")
    measured = torch.zeros(len(CHANNELS), dtype=torch.bool)
    measured[[channels[0] for channels in sources.values()]] = True

    def timed(by: list[str], fps: float | None) -> Blendshapes:
        return Blendshapes.from_rows(
            values,
            row_times(Table(path, time_cells[by]), valid, fps),
            video=name or path.stem,
            tracker=tracker_of(columns),
            valid=valid,
            measured=measured,
            origin=path,
        )

    try:
        return timed(clocks, None)
    except InputError:
        if fps is None:
            raise
        return timed(counters, fps)


def _parts(path: Path) -> Iterator[Table]:
    def lacking(names: list[str]) -> str:
        enough = sum(bool(channels_of(name)) for name in names) >= _FEWEST_CHANNELS
        return "" if enough else "the blendshapes of a Quest Pro, Live Link Face or MediaPipe"

    def limit_of(name: str) -> float | None:
        if channels_of(name):
            return _LARGEST_WEIGHT
        return ANY_SIZE if _CONFIDENCE.fullmatch(letters(name)) else None

    def is_row(cells: list[str]) -> bool:
        return any(map(_VALUE.search, cells))

    parts = read_number_parts(path, lacking, limit_of=limit_of, is_row=is_row, max_bytes=MAX_LOG_BYTES)
    return (part for part in parts if len(part.cells))


def _sources(path: Path, columns: list[str]) -> _Sources:
    sources = {column: channels_of(column) for column in columns if channels_of(column)}
    column_of: dict[int, str] = {}
    for column, channels in sources.items():
        other = column_of.setdefault(channels[0], column)
        if other != column:
            raise InputError(f"{path}: columns {other!r} and {column!r} both hold {CHANNELS[channels[0]]}")
    return sources


def _joined(
    parts: Iterator[Table], sources: _Sources, time_columns: list[str]
) -> tuple[np.ndarray, np.ndarray, pd.DataFrame]:
    """The `(rows, 70)` weights, `(rows,)` whether the face is tracked, and the text of the `time_columns`."""
    weights, flags, times = [], [], []
    rows = 0
    for part in parts:
        rows += len(part.cells)
        if rows > MAX_ROWS:
            raise InputError(f"{part.path}: has more than the supported {MAX_ROWS:,} rows; split it")
        tracked = _tracked(part)
        values = _weights(part, sources, tracked)
        weights.append(values)
        flags.append(tracked & np.isfinite(values).all(1))
        times.append(part.cells[time_columns].copy())  # a view would keep the whole part in memory
    return np.concatenate(weights), np.concatenate(flags), pd.concat(times)


def _tracked(part: Table) -> np.ndarray:
    tracked = np.ones(len(part.cells), bool)
    for column in map(str, part.cells):
        if _STATUS.fullmatch(letters(column)):
            status = part.text(column)
            untracked = [word for word in status.unique() if word.casefold() in _UNTRACKED]
            tracked &= ~status.isin(untracked).to_numpy()
        elif _CONFIDENCE.fullmatch(letters(column)):
            tracked &= ~(part.numbers(column).to_numpy() < _LEAST_CONFIDENCE)  # a blank says nothing
    return tracked


def _weights(part: Table, sources: _Sources, tracked: np.ndarray) -> np.ndarray:
    columns = list(sources)
    try:
        numbers = part.cells[columns].to_numpy(float)
    except ValueError:  # blanks, decimal commas, or something to complain about
        numbers = np.stack([part.numbers(column).to_numpy() for column in columns], axis=1)
    is_wild = ((numbers > _LARGEST_WEIGHT) | (numbers < -_LARGEST_WEIGHT)) & tracked[:, None]
    if is_wild.any():
        place = int(is_wild.any(0).argmax())
        part.refuse(pd.Series(is_wild[:, place], part.cells.index), columns[place], "is not a weight from 0 to 1")
    by_channel = np.zeros((len(CHANNELS), len(numbers)), np.float32)
    for column_values, channels in zip(numbers.T, sources.values(), strict=True):
        by_channel[channels] = np.where(tracked, column_values, 0)
    return np.ascontiguousarray(by_channel.T)


def _without_zero_rows(values: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Some loggers write zeros while they have no face."""
    above_zero = np.count_nonzero(values, axis=1)
    lively = valid & (above_zero > 0)
    if lively.any() and np.median(above_zero[lively]) > _LIVELY_CHANNELS:
        return lively
    return valid
