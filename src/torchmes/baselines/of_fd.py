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

_CUTOFF_HZ = 5
_ABOVE_WINDOW_PX, _ABOVE_NEARBY_PX, _DETRENDED_PX = 1.4, 1.9, 0.8
_NEARBY_S, _BRIDGED_S = 1.0, 2 / 30
_FOOT = 1 / 3
_VALLEY_PX, _SHORTEST_HALF_S = 0.7, 1 / 3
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
            for curve in inputs[first : rows.stop, slot].T.numpy() if len(rows) > _SHORTEST_S * rate_hz + 2 else ():
                own = _intervals(curve, rate_hz)
                found += [_Interval(first + one.start, first + one.apex, first + one.end, one.height) for one in own]
        found = [one for one in found if _SHORTEST_S <= (one.end - one.start) / rate_hz <= _LONGEST_S]
        return Proposals.of(
            (start, apex, end, (end - start) / rate_hz > _LONGEST_MICRO_S, height)
            for start, apex, end, height in _merged(found)
        )


def _above_nearby(curve: np.ndarray, reach: int) -> np.ndarray:
    return curve + F.max_pool1d(torch.from_numpy(-curve)[None], 2 * reach + 1, 1, reach)[0].numpy()


def _intervals(raw: np.ndarray, rate_hz: float) -> Iterator[_Interval]:
    # Mirrored, or the filter would wrap a window's drift round to its start, as a step.
    spectrum = np.fft.rfft(np.r_[raw, raw[::-1]]) * (np.fft.rfftfreq(2 * len(raw), 1 / rate_hz) <= _CUTOFF_HZ)
    curve, reach = np.fft.irfft(spectrum)[: len(raw)], round(_NEARBY_S * rate_hz)
    heights = _above_nearby(curve, reach)
    active = (curve - curve.min() >= _ABOVE_WINDOW_PX) & (heights > _ABOVE_NEARBY_PX)
    if active.any():  # the decomposition is slow, and can only take rows away
        active &= _above_nearby(modes(raw)[:-1].sum(0), reach) > _DETRENDED_PX
    rows = np.flatnonzero(active)
    for run in np.split(rows, np.flatnonzero(np.diff(rows) > round(_BRIDGED_S * rate_hz)) + 1) if len(rows) else ():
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


def _merged(intervals: Iterable[_Interval]) -> list[_Interval]:
    merged: list[_Interval] = []
    for one in sorted(intervals):
        last = merged[-1] if merged else None
        if last and min(last.end, one.end) - one.start > _MERGING_OVERLAP * min(
            last.end - last.start, one.end - one.start
        ):
            higher = max(last, one, key=lambda interval: interval.height)
            merged[-1] = higher._replace(start=last.start, end=max(last.end, one.end))
        else:
            merged.append(one)
    return merged
