"""Events counted per video, window and kind: one tidy table."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from torchmes.action_units import UNIT_NAMES, parse_units
from torchmes.errors import InputError
from torchmes.events import KINDS, WHOLE_FACE, Events
from torchmes.study.run_folder import Analysed, RunFolder

FIRST_COLUMNS = ("video", "window", "kind", "count", "usable_s", "per_minute", "subject", "face", "start_s", "end_s")
_MORE_COLUMNS = (
    *("upper_usable_s", "lower_usable_s", "speaking_s"),
    *("total_duration_s", "mean_duration_s", "median_duration_s", "unreviewed"),
)
_DECIMALS = 4  # as in the events' own seconds


def summary_table(run: RunFolder, windows: pd.DataFrame, origin: object) -> pd.DataFrame:
    """A row for each window, followed face and kind, also where there is no event. `docs/study.md` has the columns.

    Args:
        run: Its events may have a bool column `reviewed`.
        windows: As `read_windows` gives them. An event belongs to each window that its apex lies in.
        origin: Names the windows' file in errors.
    """
    seen = {unit.number for text in run.events.table.action_units.unique() for unit in parse_units(text)}
    units = sorted(UNIT_NAMES.keys() | seen)
    ours = [*FIRST_COLUMNS, *_MORE_COLUMNS, *(f"AU{number}" for number in units)]
    theirs = [
        name for name in windows.columns if name not in ("video", "window", "subject", "face", "start_s", "end_s")
    ]
    if clashing := [name for name in theirs if name in ours]:
        raise InputError(f"{origin}: its column {clashing[0]!r} has the name of one of the summary's; rename it")

    by_video, rows = run.events.by_video(run.recordings), []
    for video, own in windows.groupby("video", sort=False):
        recording = run.recordings[str(video)]
        for face, events, chosen in _per_face(by_video[str(video)], own, recording, origin):
            described = {"subject": recording.subject_of(face), "face": face}
            rows += [described | row for row in _rows(events, chosen, recording, units)]
    table = pd.DataFrame(rows).sort_values(["line", "face"], kind="stable", ignore_index=True)
    unknown = ["speaking_s"] * (not run.has_speech) + [name for name in ours if name[:2] == "AU" and not run.has_units]
    table[unknown] = np.nan
    return table[[*ours, *theirs]].astype({"face": "Int64"}).round(_DECIMALS)


def _per_face(
    events: Events, windows: pd.DataFrame, recording: Analysed, origin: object
) -> Iterator[tuple[int | None, Events, pd.DataFrame]]:
    """Each followed face with its events and windows. People who follow one another after cuts share their rows."""
    named = windows["face"] if "face" in windows else pd.Series("", windows.index)
    faces = recording.faces or (1,)
    if len(wrong := named[~named.isin(["", *map(str, faces)])]):
        cause = f"face {wrong.iloc[0]!r} is not one of {', '.join(map(str, faces))}"
        raise InputError(f"{origin}, line {wrong.index[0]}: {cause}")
    windows = windows.drop(columns="face", errors="ignore")
    if not recording.faces:
        yield (None if events.several_faces else 1), events, windows
    for face in recording.faces:
        tables = {name: table[table.face == face] for name, table in vars(events).items()}
        yield face, replace(events, **tables), windows[named.isin(["", str(face)])]


def _rows(events: Events, windows: pd.DataFrame, recording: Analysed, units: list[int]) -> Iterator[dict[str, Any]]:
    times = _times(events, windows, recording)
    given = windows.assign(line=windows.index, **times).to_dict("records")
    for kind in KINDS:
        own = events.table[events.table.kind == kind].sort_values("apex_s")
        durations_s = (own.offset_s - own.onset_s).to_numpy() + recording.frame_s  # the last frame counts too
        unreviewed = ~own["reviewed"].to_numpy(bool) if "reviewed" in own else np.ones(len(own), bool)
        named = [{unit.number for unit in parse_units(text)} for text in own.action_units]
        has_unit = np.array([[number in one for number in units] for one in named], bool).reshape(-1, len(units))
        firsts, ends = (np.searchsorted(own.apex_s, windows[edge]) for edge in ("start_s", "end_s"))
        for window, inside in zip(given, map(slice, firsts, ends), strict=True):
            row = {str(name): value for name, value in window.items() if name != "subject" or value}
            row |= {"kind": kind, "unreviewed": unreviewed[inside].sum()} | _counts(
                durations_s[inside], row["usable_s"]
            )
            yield row | {f"AU{number}": count for number, count in zip(units, has_unit[inside].sum(0), strict=True)}


def _counts(durations_s: np.ndarray, usable_s: float) -> dict[str, float]:
    count = len(durations_s)
    return {
        "count": count,
        "per_minute": 60 * count / usable_s if usable_s else np.nan,
        "total_duration_s": durations_s.sum(),
        "mean_duration_s": durations_s.mean() if count else np.nan,
        "median_duration_s": float(np.median(durations_s)) if count else np.nan,
    }


def _times(events: Events, windows: pd.DataFrame, recording: Analysed) -> dict[str, np.ndarray]:
    """Each window's usable and speaking seconds."""
    start_s, end_s = (
        windows[edge].to_numpy().clip(recording.start_s, recording.end_s) for edge in ("start_s", "end_s")
    )

    def usable_s(*unseen_parts: str) -> np.ndarray:
        unseen = events.unusable[events.unusable.part.isin(unseen_parts)]
        left_s = end_s - start_s - seconds_covered(unseen, recording.row_s, start_s, end_s)
        return np.where(left_s < recording.frame_s, 0, left_s)  # less than a frame is rounding

    return {
        "usable_s": usable_s(WHOLE_FACE),
        "upper_usable_s": usable_s(WHOLE_FACE, "upper"),
        "lower_usable_s": usable_s(WHOLE_FACE, "lower"),
        "speaking_s": seconds_covered(events.speech, recording.row_s, start_s, end_s),
    }


def seconds_covered(stretches: pd.DataFrame, row_s: float, start_s: np.ndarray, end_s: np.ndarray) -> np.ndarray:
    """How much of each span lies in at least one stretch.

    Args:
        stretches: With `onset_s` and `offset_s`. They may overlap.
        row_s: How long a stretch lasts beyond its `offset_s`, which is when its last row starts.
        start_s, end_s: `(N,)`: the spans.

    >>> stretches = pd.DataFrame({"onset_s": [1, 2, 8], "offset_s": [3, 4, 8]})
    >>> seconds_covered(stretches, 1, np.array([0, 4.5]), np.array([10, 8.25])).tolist()
    [5.0, 0.75]
    """
    if stretches.empty:
        return np.zeros(len(start_s))
    ordered = stretches.sort_values("onset_s")
    ends = np.maximum.accumulate(ordered.offset_s.to_numpy(float) + row_s)
    starts = np.maximum(ordered.onset_s.to_numpy(float), np.r_[-np.inf, ends[:-1]])  # what overlaps counts once
    so_far = np.cumsum(ends - starts)
    corners = np.c_[starts, ends].ravel()
    covered_by_then = np.c_[so_far - (ends - starts), so_far].ravel()
    return np.interp(end_s, corners, covered_by_then) - np.interp(start_s, corners, covered_by_then)
