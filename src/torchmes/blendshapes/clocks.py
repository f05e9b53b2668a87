"""The time of each row of a log. No two loggers agree on a column for it."""

import re

import numpy as np
import pandas as pd

from torchmes.blendshapes.stuck import SHORTEST_STUCK_S
from torchmes.errors import InputError
from torchmes.io.tables import Table

# Loggers' names for a column of times, the best first. The tracker's own clock comes before the logger's.
_CLOCKS = (
    r"(face|tracker|sample|capture)time(stamp)?",
    r"timecode",
    r"(unix|unity|elapsed|real|game|system|date)?time(stamp|sincestartup|elapsed)?|elapsed|seconds|t",
)
_UNIT = r"(in)?(s|secs?|seconds|ms|millis|milliseconds|us|ns)?"
_FRAME_COUNTER = r"frame(index|idx|number|id|no)?"
_TIMECODE = r"^(\d+):(\d\d):(\d\d)[:;](\d+(?:[.,]\d+)?)$"  # hours, minutes, seconds and frames
_TIMECODE_RATES = (24, 25, 30, 48, 50, 60, 100, 120, 240)  # the usual frames/s of cameras
_DAY_S = 86400
_MIDNIGHT_SLACK_S = 60  # a clock that falls by a day, less at most this, has passed midnight
_FURTHEST_BACK_S = 1.0  # a smaller step back is jitter; a larger one is another recording
_LONGEST_STEP_S = 0.5  # no supported tracker is this slow, so a clock with longer steps counts a smaller unit


def letters(column: object) -> str:
    """A `column`'s name in lower case, without all that is not a letter."""
    return re.sub(r"[^a-z]", "", str(column).casefold())


def clock_columns(columns: list[str]) -> list[str]:
    """The two of `columns` that are most likely to hold times, the best first. There may be fewer."""
    clocks = [name for clock in _CLOCKS for name in columns if re.fullmatch(f"({clock}){_UNIT}", letters(name))]
    return clocks[:2]


def frame_columns(columns: list[str]) -> list[str]:
    """The first of `columns` that counts frames, if any does."""
    return [name for name in columns if re.fullmatch(_FRAME_COUNTER, letters(name))][:1]


def row_times(table: Table, valid: np.ndarray, fps: float | None) -> np.ndarray:
    """`(rows,)` seconds that never fall.

    Args:
        table: The log's `clock_columns`, or with `fps` its `frame_columns`.
        valid: `(rows,)` bool: where the face is tracked.
        fps: The rate of the frames, or of the rows if the table has no column.
    """
    names = list(map(str, table.cells))
    if not names:
        if fps is None:
            raise InputError(f"{table.path}: has no column of times; give the frame rate with --fps")
        return np.arange(len(valid)) / fps
    if fps is None:
        clocks = {name: _seconds(table, name, valid) for name in names}
    else:
        clocks = {names[0]: table.numbers(names[0]).to_numpy() / fps}
    running = [name for name, clock in clocks.items() if _step(clock[valid]) > 0]
    if not running:
        raise InputError(f"{table.path}: {names[0]} stands still; give the frame rate with --fps")

    times = clocks[running[0]]
    known = valid & np.isfinite(times)
    latest = np.maximum.accumulate(np.where(known, times, -np.inf))
    goes_back = pd.Series(known & (times < latest - _FURTHEST_BACK_S), table.cells.index)
    table.refuse(goes_back, running[0], "lies before an earlier row's; split the log there")
    return _filled(latest, known, spare=clocks[running[-1]])


def _filled(times: np.ndarray, known: np.ndarray, spare: np.ndarray) -> np.ndarray:
    """A tracker's clock stops or reads zero while it has no face, so those rows are timed by the `spare` clock."""
    rows = np.arange(len(times))
    spare_runs_on = np.isfinite(spare).all() and (np.diff(spare) >= 0).all() and spare[~known].all()
    if spare_runs_on:
        known = known.copy()
        known[known] = ~_stopped(times[known], spare[known])
    else:
        spare = rows * np.ptp(times[known]) / np.ptp(rows[known])  # as if the rows came evenly
    guessed = spare + np.interp(rows, rows[known], (times - spare)[known])
    next_known = np.minimum.accumulate(np.where(known, times, np.inf)[::-1])[::-1]
    return np.maximum.accumulate(np.where(known, times, np.minimum(guessed, next_known)))


def _stopped(times: np.ndarray, spare: np.ndarray) -> np.ndarray:
    """The rows that repeat a time for as long, by the `spare` clock, as only a stuck tracker does. Neither falls."""
    first = np.searchsorted(times, times, side="left")
    last = np.searchsorted(times, times, side="right") - 1
    repeats = np.arange(len(times)) > first
    return repeats & (spare[last] - spare[first] >= SHORTEST_STUCK_S)


def _step(times: np.ndarray) -> float:
    """The usual step forward, or 0 if there is none."""
    steps = np.diff(times)
    forward = steps[steps > 0]
    return float(np.median(forward)) if len(forward) else 0.0


def _seconds(table: Table, name: str, valid: np.ndarray) -> np.ndarray:
    text = table.text(name)
    if ":" not in "".join(text.to_numpy()):
        return _counted_seconds(table.numbers(name).to_numpy(), valid)
    fields = text.str.extract(_TIMECODE)
    if fields[0].notna().any():
        table.refuse(fields[0].isna() & (text != ""), name, "is not a timecode")
        times = _timecode_seconds(fields)
    else:
        times = _dated_seconds(table, name)
    passes_midnight = np.diff(times, prepend=times[0]) < _MIDNIGHT_SLACK_S - _DAY_S
    return times + _DAY_S * np.cumsum(passes_midnight)


def _counted_seconds(counts: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """From seconds, or from a thousandth, millionth or billionth of one: only one of them gives a tracker's rate."""
    step = _step(counts[valid])
    if step <= _LONGEST_STEP_S:
        return counts
    thousands = np.ceil(np.log10(step / _LONGEST_STEP_S) / 3)
    return counts / 1000.0**thousands


def _timecode_seconds(fields: pd.DataFrame) -> np.ndarray:
    fields = fields.assign(frames=fields[3].str.replace(",", "."))
    hours, minutes, seconds, frames = fields[[0, 1, 2, "frames"]].to_numpy(float).T
    # The count of frames in a second is not stored, and need not be that of the rows.
    highest = np.nanmax(frames)
    rate = next((rate for rate in _TIMECODE_RATES if rate > highest), highest + 1)
    return hours * 3600 + minutes * 60 + seconds + frames / rate


def _dated_seconds(table: Table, name: str) -> np.ndarray:
    """From ISO dates, or from times of day, which are given any date."""
    text = table.text(name)
    dated = text.str.replace(",", ".").str.replace(r"^(?=\d\d:\d\d:)", "2000-01-01T", regex=True)
    moments = pd.to_datetime(dated, format="ISO8601", utc=True, errors="coerce")
    table.refuse(moments.isna() & (text != ""), name, "is not a time; give the frame rate with --fps")
    return (moments - moments.min()).dt.total_seconds().to_numpy()
