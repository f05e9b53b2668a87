"""OF-FD: optical flow with frequency-domain filtering (He Yuhong 2021). Heights are in pixels of a 320 px crop."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.baselines.of_fd_flow import window_flow, windows
from torchmes.learning.model import Model, Proposals
from torchmes.motion.record import Motion
from torchmes.signal.emd import modes
from torchmes.spotting.video import Video

# From the paper and its author's code; docs/baselines.md lists where ours differ.
_CUTOFF_HZ = 5  # of the low-pass
_ABOVE_WINDOW_PX = 1.4  # a moving frame is this far above its window's lowest,
_ABOVE_NEARBY_PX = 1.9  # this far above the lowest within `_NEARBY_S`,
_DETRENDED_PX = 0.8  # and this far once the trend is taken off
_NEARBY_S = 1.0
_BRIDGED_S = 2 / 30  # moving frames this close are one interval
_FOOT = 1 / 3  # of the height, at which an interval ends
_VALLEY_PX, _SHORTEST_HALF_S = 0.7, 1 / 3  # a valley this deep and this far from both ends splits an interval
_MERGING_OVERLAP = 0.3  # of the shorter interval
_SHORTEST_S, _LONGEST_MICRO_S, _LONGEST_S = 0.2, 0.5, 200 / 30


class _Interval(NamedTuple):
    start: int
    apex: int
    end: int
    height: float


class OFFD(Model):
    """Without `align`, the crop stays where it was: the "fixed RF, w/o FA" row of the M-pattern paper's Table 2."""

    reads_pixels = True

    def __init__(self, align: bool = True) -> None:
        super().__init__(threshold=0)
        self.align = align

    def inputs(self, video: Video) -> Tensor:
        return video.stored(("of-fd", self.align), lambda: window_flow(video, self.align))

    def proposals(self, motion: Motion, inputs: Tensor) -> Proposals:
        rate_hz, found = motion.rate_hz, []
        for rows, slot in windows(motion):
            first = rows.start + 1  # the reference's own zero is no measurement
            if len(rows) <= _SHORTEST_S * rate_hz + 2:
                continue
            for curve in inputs[first : rows.stop, slot].T.numpy():
                own = _intervals(curve, rate_hz)
                found += [_Interval(first + one.start, first + one.apex, first + one.end, one.height) for one in own]
        found = [one for one in found if _SHORTEST_S <= (one.end - one.start) / rate_hz <= _LONGEST_S]
        return Proposals.of(
            (start, apex, end, (end - start) / rate_hz > _LONGEST_MICRO_S, height)
            for start, apex, end, height in _merged(found)
        )


def _above_nearby(curve: np.ndarray, reach: int) -> np.ndarray:
    """How far each value lies above the lowest within `reach`."""
    return curve + F.max_pool1d(torch.from_numpy(-curve)[None], 2 * reach + 1, 1, reach)[0].numpy()


def _low_passed(raw: np.ndarray, rate_hz: float) -> np.ndarray:
    mirrored = np.r_[raw, raw[::-1]]  # or the filter would wrap a window's drift round to its start, as a step
    is_slow = np.fft.rfftfreq(len(mirrored), 1 / rate_hz) <= _CUTOFF_HZ
    return np.fft.irfft(np.fft.rfft(mirrored) * is_slow)[: len(raw)]


def _intervals(raw: np.ndarray, rate_hz: float) -> Iterator[_Interval]:
    curve = _low_passed(raw, rate_hz)
    reach = round(_NEARBY_S * rate_hz)
    heights = _above_nearby(curve, reach)
    active = (curve - curve.min() >= _ABOVE_WINDOW_PX) & (heights > _ABOVE_NEARBY_PX)
    if active.any():  # the decomposition is slow, and can only take rows away
        active &= _above_nearby(modes(raw)[:-1].sum(0), reach) > _DETRENDED_PX
    rows = np.flatnonzero(active)
    gaps = np.flatnonzero(np.diff(rows) > round(_BRIDGED_S * rate_hz))
    for run in filter(len, np.split(rows, gaps + 1)):
        start, end, top = int(run[0]), int(run[-1]), curve[run].max()
        start -= _descent(curve[start::-1][: reach + 1], top)
        end += _descent(curve[end:][: reach + 1], top)
        for first, last in _split(curve, start, end, round(_SHORTEST_HALF_S * rate_hz)):
            apex = first + int(curve[first : last + 1].argmax())
            yield _Interval(first, apex, last, float(heights[apex]))


def _descent(slope: np.ndarray, top: float) -> int:
    """How far to go down a slope: to a third of the height, or to where it rises again."""
    low = slope - slope.min() <= _FOOT * (top - slope.min())
    return int((low | np.r_[np.diff(slope) > 0, True]).argmax())


def _split(curve: np.ndarray, start: int, end: int, margin: int) -> list[tuple[int, int]]:
    if end - start > 2 * margin:
        valley = start + margin + int(curve[start + margin : end - margin].argmin())
        tops = curve[start:valley].max(), curve[valley:end].max()
        if all(top - curve[valley] > max(_VALLEY_PX, _FOOT * top) for top in tops):
            return [(start, valley - 1), (valley + 1, end)]
    return [(start, end)]


def _overlap_much(earlier: _Interval, later: _Interval) -> bool:
    overlap = min(earlier.end, later.end) - later.start
    shorter = min(earlier.end - earlier.start, later.end - later.start)
    return overlap > _MERGING_OVERLAP * shorter


def _merged(intervals: Iterable[_Interval]) -> list[_Interval]:
    merged: list[_Interval] = []
    for one in sorted(intervals):
        if merged and _overlap_much(last := merged[-1], one):
            higher = max(last, one, key=lambda interval: interval.height)
            merged[-1] = higher._replace(start=last.start, end=max(last.end, one.end))
        else:
            merged.append(one)
    return merged
