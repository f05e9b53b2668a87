"""The time of each row of a log. No two loggers agree on a column for it."""

import re

import numpy as np
import pandas as pd

from torchmes.blendshapes.stuck import SHORTEST_STUCK_S
from torchmes.errors import InputError
from torchmes.io.tables import Table

# The tracker's own clock comes before the logger's.
_CLOCKS = (
    r"(face|tracker|sample|capture)time(stamp)?",
    r"timecode",
    r"(unix|unity|elapsed|real|game|system|date)?time(stamp|sincestartup|elapsed)?|elapsed|seconds|t",
)
_UNIT = r"(in)?(s|secs?|seconds|ms|millis|milliseconds|us|ns)?"
_TIMECODE = r"^(\d+):(\d\d):(\d\d)[:;](\d+(?:[.,]\d+)?)$"
_TIMECODE_RATES = (24, 25, 30, 48, 50, 60, 100, 120, 240)
_DAY_S = 86400
_FURTHEST_BACK_S = 1.0


def letters(column: object) -> str:
    return re.sub(r"[^a-z]", "", str(column).casefold())


def clock_columns(columns: list[str]) -> list[str]:
    """The best two."""
    return [name for clock in _CLOCKS for name in columns if re.fullmatch(f"({clock}){_UNIT}", letters(name))][:2]


def frame_columns(columns: list[str]) -> list[str]:
    return [name for name in columns if re.fullmatch(r"frame(index|idx|number|id|no)?", letters(name))][:1]


def row_times(table: Table, valid: np.ndarray, fps: float | None) -> np.ndarray:
    """Seconds that never fall, from a table of clock columns; with `fps`, of frame numbers or of nothing."""
    names, rows = list(map(str, table.cells)), np.arange(len(valid))
    if fps is not None and not names:
        return rows / fps
    if not names:
        raise InputError(f"{table.path}: has no column of times; give the frame rate with --fps")
    if fps is not None:
        clocks = [table.numbers(names[0]).to_numpy() / fps]
    else:
        clocks = [_seconds(table, name, valid) for name in names]
    running = [(name, clock) for name, clock in zip(names, clocks, strict=False) if _step(clock[valid]) > 0]
    if not running:
        raise InputError(f"{table.path}: {names[0]} stands still; give the frame rate with --fps")
    (name, times), other = running[0], running[-1][1]
    known = valid & np.isfinite(times)
    latest = np.maximum.accumulate(np.where(known, times, -np.inf))
    back = known & (times < latest - _FURTHEST_BACK_S)
    table.refuse(pd.Series(back, table.cells.index), name, "lies before an earlier row's; split the log there")
    # A tracker's clock stops or reads zero while it has no face, so those rows are timed by another.
    if not np.isfinite(other).all() or (np.diff(other) < 0).any() or not other[~known].all():
        other = rows * np.ptp(latest[known]) / np.ptp(rows[known])
    else:
        known[known] = ~_stopped(latest[known], other[known])
    guessed = other + np.interp(rows, rows[known], (latest - other)[known])
    following = np.minimum.accumulate(np.where(known, latest, np.inf)[::-1])[::-1]
    return np.maximum.accumulate(np.where(known, latest, np.minimum(guessed, following)))


def _stopped(times: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The rows that repeat a time for as long, by the `other` clock, as only a stuck tracker does. Neither falls."""
    first = np.searchsorted(times, times, side="left")
    last = np.searchsorted(times, times, side="right") - 1
    repeats = np.arange(len(times)) > first
    return repeats & (other[last] - other[first] >= SHORTEST_STUCK_S)


def _step(times: np.ndarray) -> float:
    steps = np.diff(times)
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else 0.0


def _seconds(table: Table, name: str, valid: np.ndarray) -> np.ndarray:
    text = table.text(name)
    if not text.str.contains(":", regex=False).any():
        times = table.numbers(name).to_numpy()
        # Seconds, or a thousandth, millionth or billionth of one: only one of them gives a tracker's rate.
        step = _step(times[valid])
        return times / 1000.0 ** np.ceil(np.log10(step / 0.5) / 3) if step > 0.5 else times
    fields = text.str.extract(_TIMECODE)
    if fields[0].notna().any():
        table.refuse(fields[0].isna() & (text != ""), name, "is not a timecode")
        hours, minutes, seconds, frames = (fields[i].str.replace(",", ".").astype(float).to_numpy() for i in range(4))
        # The count of frames in a second is not stored, and need not be that of the rows.
        rate = next((rate for rate in _TIMECODE_RATES if rate > np.nanmax(frames)), np.nanmax(frames) + 1)
        times = hours * 3600 + minutes * 60 + seconds + frames / rate
    else:
        dated = text.str.replace(",", ".").str.replace(r"^(?=\d\d:\d\d:)", "2000-01-01T", regex=True)
        moments = pd.to_datetime(dated, format="ISO8601", utc=True, errors="coerce")
        table.refuse(moments.isna() & (text != ""), name, "is not a time; give the frame rate with --fps")
        times = (moments - moments.min()).dt.total_seconds().to_numpy()
    return times + _DAY_S * np.cumsum(np.diff(times, prepend=times[0]) < 60 - _DAY_S)  # past midnight
