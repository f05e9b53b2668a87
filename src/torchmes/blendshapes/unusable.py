"""The stretches of a log that could not be analysed, and why."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from torchmes.events import UNUSABLE_COLUMNS, completed


def unusable_table(
    video: str, time_s: np.ndarray, *, tracked: np.ndarray, stuck: np.ndarray, first: np.ndarray, last: np.ndarray
) -> pd.DataFrame:
    """What lies around the usable stretches. A gap with no rows in it runs from the row before it to the row after.

    Args:
        video: The log's name.
        time_s: `(rows,)`: the time of each row.
        tracked: `(rows,)` bool: where the log says that the face is tracked.
        stuck: `(rows,)` bool: where the tracker is stuck.
        first: The first row of each usable stretch.
        last: The last row of each.
    """
    rows: list[tuple[int, int, str]] = []
    onsets = np.r_[0, last + 1]
    offsets = np.r_[first - 1, len(time_s) - 1]
    for onset, offset in zip(onsets, offsets, strict=True):
        if onset <= offset:
            rows += _by_reason(onset, offset, tracked, stuck)
        elif onset < len(time_s) and offset >= 0:
            rows.append((offset, onset, "gap in time"))
    table = pd.DataFrame(rows, columns=["onset", "offset", "reason"])
    seconds = {f"{end}_s": time_s[table[end].to_numpy(int)].round(4) for end in ("onset", "offset")}
    return completed(table.assign(video=video, **seconds), UNUSABLE_COLUMNS)


def _by_reason(onset: int, offset: int, tracked: np.ndarray, stuck: np.ndarray) -> Iterator[tuple[int, int, str]]:
    """A stretch of rows, cut where its reason changes. Good rows too few to analyse go with the rows before them."""
    rows = np.arange(onset, offset + 1)
    faulty = rows[stuck[rows] | ~tracked[rows]]
    if not len(faulty):
        yield onset, offset, "gap in time"
        return
    changes = faulty[1:][stuck[faulty[1:]] != stuck[faulty[:-1]]]
    spans = pairwise([onset, *changes, offset + 1])
    first_faults = [faulty[0], *changes]
    for (start, stop), fault in zip(spans, first_faults, strict=True):
        yield start, stop - 1, "tracker stuck" if stuck[fault] else "face not tracked"
