"""Putting frames on the even grid of rows that lags are counted on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from torchmes.io.frames import Frame, Picture

LONGEST_HELD_GAP_S = 0.21
_LONGEST_KEPT_GAP_S = 2.0  # longer gaps add no more rows, so that a wild timestamp costs nothing


@dataclass(frozen=True)
class Row:
    frame: int
    time_s: float
    grey: np.ndarray | None = None
    """None inside a long gap."""
    picture: Picture | None = None


def stride_for(fps: float, analysis_hz: float | None) -> int:
    """Frames per row.

    >>> [stride_for(fps, 30) for fps in (12, 30, 45, 50, 60, 200)]
    [1, 1, 1, 2, 2, 7]
    """
    return 1 if analysis_hz is None else max(1, int(fps / analysis_hz + 0.35))


def even_rows(frames: Iterable[Frame], *, fps: float, stride: int) -> Iterator[Row]:
    """One row per `stride` frames. Over a short gap the frame before it is held."""
    rate, last = fps / stride, None
    for frame in frames:
        if last and (frame.time_s - last.time_s) * fps < stride - 0.5:
            continue
        if (grey := frame.picture.grey()) is None:
            continue
        if last:
            gap_s = frame.time_s - last.time_s
            steps = round(min(gap_s, _LONGEST_KEPT_GAP_S) * rate)
            if gap_s <= LONGEST_HELD_GAP_S:
                yield from [last] * (steps - 1)
            else:
                indices = np.linspace(min(last.frame + 1, frame.index - 1), frame.index - 1, steps - 1).round()
                times = np.linspace(last.time_s + 1 / rate, frame.time_s - 1 / rate, steps - 1)
                yield from map(Row, indices.astype(int).tolist(), times.tolist())
        last = Row(frame.index, frame.time_s, grey, frame.picture)
        yield last
