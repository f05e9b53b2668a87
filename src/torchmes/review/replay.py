"""What the page shows of any recording: its activity, and around an event, its heatmap and its face."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from torchmes.blendshapes.emotions import suggested
from torchmes.report.svg import thinned

_MARGIN_S = 0.6  # on each side of an event: a micro-expression's length, so that its rest can be seen
_HEATMAP_ROWS = 12  # their names still fit beside the face
_HEATMAP_COLUMNS, _TIMELINE_POINTS = 1000, 1500  # a little more than each plot has pixels


@dataclass(frozen=True, eq=False)
class SourceTimes:
    """A recording's N source frames, and when each is shown. A folder of frames may skip numbers."""

    frames: np.ndarray
    """`(N,)`, rising."""
    time_s: np.ndarray
    """`(N,)`"""

    def place_of(self, frame: Any) -> Any:
        """The position of a `frame`, or of an array of frames. A missing one gets that of the next."""
        return np.searchsorted(self.frames, frame).clip(max=len(self.frames) - 1)

    def seconds(self, frame: Any) -> Any:
        """The time of a `frame`, or of an array of frames."""
        return self.time_s[self.place_of(frame)]

    def frame_at(self, time_s: float) -> int:
        """The frame nearest to `time_s`."""
        return int(self.frames[np.abs(self.time_s - time_s).argmin()])


class Signals(NamedTuple):
    """C curves over S samples, and what they say of an event."""

    names: list[str]
    values: np.ndarray
    """`(S, C)`, with NaN where a curve is unknown."""
    pattern: Tensor
    """`(70,)`: how far each blendshape channel rises in the event."""


@dataclass(eq=False)
class Replay(ABC):
    """One person's face in one recording. It was analysed at T samples, which need not be its frames."""

    times: SourceTimes
    sample_s: np.ndarray
    """`(T,)`"""
    rate_hz: float
    activity: np.ndarray
    """`(T,)`: how much the face moves."""
    block_frames: int
    """How many frames' faces the page gets at a time."""

    def overview(self) -> dict[str, Any]:
        """The timeline's curve."""
        time_s, activity = thinned(self.sample_s, self.activity, _TIMELINE_POINTS)
        return {
            "end_s": float(self.times.time_s[-1]),
            "time_s": time_s.tolist(),
            "activity": activity.tolist(),
            "block_frames": self.block_frames,
        }

    def window(self, onset: int, offset: int, regions: str = "") -> dict[str, Any]:
        """The frames around a span, the frame on either side of those, and their heatmap.

        Args:
            onset: The span's first frame.
            offset: Its last.
            regions: Those of the event there. The heatmap and the suggestion keep to its half of the face.
        """
        onset_s = self.times.seconds(onset)
        offset_s = self.times.seconds(offset)
        limits_s = (onset_s - _MARGIN_S, offset_s + _MARGIN_S)
        start, stop = np.searchsorted(self.times.time_s, limits_s)
        frames = self.times.frames
        around = {
            "frames": frames[start:stop].tolist(),
            "frame_s": self.times.time_s[start:stop].tolist(),
            "before": int(frames[start - 1]) if start > 0 else None,
            "after": int(frames[stop]) if stop < len(frames) else None,
        }
        step_s = 1 / self.rate_hz  # one sample more on each side, so that the heatmap reaches the outermost frames
        first, last = np.searchsorted(self.sample_s, (limits_s[0] - step_s, limits_s[1] + step_s))
        samples = slice(int(first), int(last))
        return around | self._heatmap(samples, onset_s, offset_s, regions)

    def _heatmap(self, samples: slice, onset_s: float, offset_s: float, regions: str) -> dict[str, Any]:
        sample_s = self.sample_s[samples]
        if not len(sample_s):  # a gap in a log
            return {"sample_s": [], "step_s": 0, "names": [], "heat": [], "suggested": ""}
        first = int(np.abs(sample_s - onset_s).argmin())
        last = int(np.abs(sample_s - offset_s).argmin())
        signals = self.signals(samples, slice(first, last + 1), regions)

        rises = signals.values - np.fmin.reduce(signals.values)
        largest_rise = np.nan_to_num(np.fmax.reduce(rises))
        top = np.argsort(-largest_rise, kind="stable")[:_HEATMAP_ROWS]
        stride = len(sample_s) // _HEATMAP_COLUMNS + 1
        heat = rises[::stride, top].T.astype(float).round(4)
        return {
            "sample_s": sample_s[::stride].tolist(),
            "step_s": stride / self.rate_hz,
            "names": [signals.names[place] for place in top],
            "heat": np.ma.masked_invalid(heat).tolist(),  # None for NaN, which JSON lacks
            "suggested": suggested(signals.pattern[None])[0],
        }

    @abstractmethod
    def signals(self, samples: slice, event: slice, regions: str) -> Signals:
        """The curves that may speak for an event.

        Args:
            samples: The S samples around it.
            event: Its own, among those.
            regions: Its `regions`.
        """

    @abstractmethod
    def faces(self, frames: range) -> dict[str, Any]:
        """What the page draws the face from, for each of `frames`."""
