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
from torchmes.io.tables import Table, read_parts
from torchmes.limits import checked_fps

MAX_ROWS = 3_000_000
_STATUS = r"(face)?(status|(is)?valid|(is)?tracked|success)|validexpressions"
_UNTRACKED = ("false", "0", "0.0", "0,0", "no", "invalid", "lost", "")
_CONFIDENCE = r"(face)?(region)?confidence(lower|upper)(face)?|(lower|upper)(face)?confidence|blendshapecount"
_LEAST_CONFIDENCE = 0.5
_LARGEST_WEIGHT = 2
_LIVELY_CHANNELS = 12

MAX_LOG_BYTES = 3 * 2**30
_FEWEST_CHANNELS = 5
# A row without any of these holds units or decoration. Counted, it would shift every frame.
_VALUE = re.compile(r"\d|^(nan|null|n/?a|false)$", re.IGNORECASE)


def _parts(path: Path) -> Iterator[Table]:
    def lacking(names: list[str]) -> str:
        enough = sum(bool(channels_of(name)) for name in names) >= _FEWEST_CHANNELS
        return "" if enough else "the blendshapes of a Quest Pro, Live Link Face or MediaPipe"

    parts = read_parts(path, lacking, is_row=lambda row: any(map(_VALUE.search, row)), max_bytes=MAX_LOG_BYTES)
    return (part for part in parts if len(part.cells))


def read_log(path: Path | str, *, fps: float | None = None, name: str | None = None) -> Blendshapes:
    """`fps` is for a log with no usable times of its own: it counts the `frame` column, or else the rows."""
    fps = checked_fps(fps)
    parts = _parts(path := Path(path))
    if (head := next(parts, None)) is None:
        raise InputError(f"{path}: has no rows under its header")
    columns = list(map(str, head.cells))
    sources, clocks, counters = _sources(path, columns), clock_columns(columns), frame_columns(columns)
    weights, tracked, times, rows = [], [], [], 0
    for part in chain([head], parts):
        if (rows := rows + len(part.cells)) > MAX_ROWS:
            raise InputError(f"{path}: has more than the supported {MAX_ROWS:,} rows; split it")
        tracked.append(_tracked(part))
        weights.append(_weights(part, sources, tracked[-1]))
        times.append(part.cells[clocks + counters].copy())
    values, valid = np.concatenate(weights), np.concatenate(tracked)
    weights.clear()
    valid &= np.isfinite(values).all(1)
    # Some loggers write zeros while they have no face. A tracked face always has many channels above zero.
    lively = np.count_nonzero(values, axis=1)
    if lively[valid].any() and np.median(lively[valid & (lively > 0)]) > _LIVELY_CHANNELS:
        valid &= lively > 0
    if not valid.any():
        raise InputError(f"{path}: has no row with a tracked face")
    measured = torch.zeros(len(CHANNELS), dtype=torch.bool)
    measured[[channels[0] for channels in sources.values()]] = True
    cells, video = pd.concat(times), name or path.stem

    def timed(by: list[str], fps: float | None) -> Blendshapes:
        time_s = row_times(Table(path, cells[by]), valid, fps)
        return Blendshapes.from_rows(
            values, time_s, video=video, tracker=tracker_of(columns), valid=valid, measured=measured, origin=path
        )

    try:
        return timed(clocks, None)
    except InputError:
        if fps is None:
            raise
        return timed(counters, fps)


def _sources(path: Path, columns: list[str]) -> dict[str, list[int]]:
    sources = {column: channels for column in columns if (channels := channels_of(column))}
    owners: dict[int, str] = {}
    for column, channels in sources.items():
        if (other := owners.setdefault(channels[0], column)) != column:
            raise InputError(f"{path}: columns {other!r} and {column!r} both hold {CHANNELS[channels[0]]}")
    return sources


def _tracked(part: Table) -> np.ndarray:
    tracked = np.ones(len(part.cells), bool)
    for column in map(str, part.cells):
        if re.fullmatch(_STATUS, letters(column)):
            tracked &= ~part.text(column).str.casefold().isin(_UNTRACKED).to_numpy()
        elif re.fullmatch(_CONFIDENCE, letters(column)):
            tracked &= ~(part.numbers(column).to_numpy() < _LEAST_CONFIDENCE)
    return tracked


def _weights(part: Table, sources: dict[str, list[int]], tracked: np.ndarray) -> np.ndarray:
    try:
        numbers = part.cells[list(sources)].to_numpy().astype(float)
    except ValueError:  # blanks, decimal commas, or something to complain about
        numbers = np.stack([part.numbers(column).to_numpy() for column in sources], axis=1)
    numbers[~tracked] = 0
    if (wild := np.abs(numbers) > _LARGEST_WEIGHT).any():
        place = int(wild.any(0).argmax())
        part.refuse(pd.Series(wild[:, place], part.cells.index), list(sources)[place], "is not a weight from 0 to 1")
    values = np.zeros((len(numbers), len(CHANNELS)), np.float32)
    for place, channels in enumerate(sources.values()):
        values[:, channels] = numbers[:, place, None]
    return values
