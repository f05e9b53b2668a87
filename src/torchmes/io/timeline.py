"""Putting frames on the even grid of rows that lags are counted on."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from torchmes.io.frames import Frame, Picture

LONGEST_HELD_GAP_S = 0.21
"""Over a gap up to this long, the picture before it stands in. It is 0.2 s, with room for rounded timestamps."""
_STRIDE_ROUNDING = 0.35  # a stride is rounded up from .65, so that 45 frames/s are all kept and 50 are halved
_LONGEST_KEPT_GAP_S = 2.0  # longer gaps add no more rows, so that a wild timestamp costs nothing


@dataclass(frozen=True)
class Row:
    """One step of the even grid: the index and time of the source's frame there, and its pixels."""

    frame: int
    time_s: float
    grey: np.ndarray | None = None
    """uint8 `(H, W)`. None inside a long gap, and for unreadable pictures at the source's ends."""
    picture: Picture | None = None


def stride_for(fps: float, analysis_hz: float | None) -> int:
    """Frames per row.

    Args:
        fps: The source's frames per second.
        analysis_hz: About how many rows a second should have, or None for one per frame.

    >>> [stride_for(fps, 30) for fps in (12, 30, 45, 50, 60, 200)]
    [1, 1, 1, 2, 2, 7]
    """
    return 1 if analysis_hz is None else max(1, int(fps / analysis_hz + _STRIDE_ROUNDING))


def even_rows(frames: Iterable[Frame], *, fps: float, stride: int) -> Iterator[Row]:
    """One row per `stride` frames. Over a short gap the frame before it is held.

    Unreadable pictures before the first readable one, or after the last, become rows without a picture, however few
    they are. Frames that the source does not have at all, such as those before a clip's first number, get no rows.

    Args:
        frames: In order of time.
        fps: The usual number of them in a second.
        stride: Frames per row.
    """
    rate_hz = fps / stride
    last: Row | None = None
    # The frames since the last row: first those that the stride passes over unread, then those that cannot be read.
    passed: deque[Frame] = deque(maxlen=stride)
    unreadable: list[Frame] = []
    for frame in frames:
        if last and (frame.time_s - last.time_s) * fps < stride - 0.5:
            passed.append(frame)
            continue
        if (grey := frame.picture.grey()) is None:
            unreadable.append(frame)
            continue
        row = Row(frame.index, frame.time_s, grey, frame.picture)
        if last:
            yield from _gap_rows(last, row, rate_hz)
        elif unreadable:
            first = unreadable[0]
            yield from _blank_rows(first.index, row.frame - 1, (first, frame), rate_hz)
        yield row
        last = row
        passed.clear()
        unreadable.clear()
    if last:
        yield from _end_rows(last, passed, unreadable, rate_hz)


def _gap_rows(before: Row, after: Row, rate_hz: float) -> Iterable[Row]:
    """The rows between two that have a picture."""
    gap_s = after.time_s - before.time_s
    count = round(min(gap_s, _LONGEST_KEPT_GAP_S) * rate_hz) - 1
    if gap_s <= LONGEST_HELD_GAP_S:
        return [before] * count
    last_index = after.frame - 1
    first_index = min(before.frame + 1, last_index)  # a pause in a video has no frames of its own
    indices = np.linspace(first_index, last_index, count).round()
    times = np.linspace(before.time_s + 1 / rate_hz, after.time_s - 1 / rate_hz, count)
    return map(Row, indices.astype(int).tolist(), times.tolist())


def _end_rows(last: Row, passed: Sequence[Frame], unreadable: Sequence[Frame], rate_hz: float) -> Iterable[Row]:
    """The rows for what follows the last readable picture, which the stride may have passed over."""
    assert last.picture is not None
    readable = (frame for frame in reversed(passed) if frame.picture.grey() is not None)
    seen = next(readable, Frame(last.frame, last.time_s, last.picture))
    end = [seen, *passed, *unreadable][-1]
    return _blank_rows(seen.index + 1, end.index, (seen, end), rate_hz) if end.index > seen.index else ()


def _blank_rows(first: int, last: int, around: tuple[Frame, Frame], rate_hz: float) -> Iterable[Row]:
    """Rows without a picture, of which one is the frame `first` and one the frame `last`. `around` times them."""
    known_indices = [frame.index for frame in around]
    known_s = [frame.time_s for frame in around]
    span_s = min(known_s[1] - known_s[0], _LONGEST_KEPT_GAP_S)
    fewest = 1 if first == last else 2
    count = max(round(span_s * rate_hz), fewest)
    indices = np.linspace(first, last, count).round().astype(int)
    times = np.interp(indices, known_indices, known_s)
    return map(Row, indices.tolist(), times.tolist())
