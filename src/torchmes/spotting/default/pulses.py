"""Traces seen at one time scale, and the places where they make a pulse or a move.

A pulse goes out and comes back within a few steps of the scale. A move goes one way.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from torchmes.signal.ragged import Ragged, rows_at
from torchmes.spotting.default.traces import Traces

_STEPS_PER_LAG = 7  # so a step of 1 is one frame at 30 frames/s
PULSE_STEPS = 4
"""From a pulse's rest to its top."""
MOVE_STEPS = 3
"""From a move's middle to either end."""
LEAST_RETURN = 0.45
"""The share of its way out by which a movement must come back, to count as whole."""
_WEAKER_WAY_GAIN = (1 + LEAST_RETURN) / (2 * LEAST_RETURN)  # at that share, the weaker way times this is the mean


class Peaks(NamedTuple):
    """`(N,)` each, by place and then by action."""

    place: Tensor
    action: Tensor
    height: Tensor
    """In pupil distances."""


class Smoothed:
    """A zone's traces, averaged over two steps at every step. That gives N places.

    Args:
        traces: The zone's.
        step: In sevenths of the short lag.
    """

    def __init__(self, traces: Traces, step: float) -> None:
        self.traces = traces
        self.step = step
        step_rows = max(step * traces.lag / _STEPS_PER_LAG, 0.5)
        counts = ((traces.stretches.lengths - 1) / step_rows).ceil().long() + 1
        self.layout = Ragged(counts, int(counts.sum()))
        """Which places lie in each stretch."""
        rows, values = self._averaged(step_rows)
        self.rows = rows
        """`(N,)`: each place's row."""
        self.values = values
        """`(N, A)`"""

    def row(self, places: Tensor, by: int) -> Tensor:
        """The rows that lie `by` steps after these `places`, held inside their stretch."""
        return rows_at(self.rows, self.layout.moved(places, by))

    def video(self, places: Tensor) -> Tensor:
        """The video that each of `places` lies in."""
        return rows_at(self.traces.videos.owner, rows_at(self.rows, places))

    def bulges(self, places: Tensor | None = None) -> Tensor:
        """`(..., A)`: how far each trace lies from the middle of a pulse's two feet, at some `places` or at all."""
        if places is None:
            places = torch.arange(self.layout.total, device=self.rows.device)
        if self.traces.has_kernels:
            from torchmes.spotting.default.kernels import pulses

            return pulses.bulges(self, places, PULSE_STEPS)
        before = rows_at(self.values, self.layout.moved(places, -PULSE_STEPS))
        after = rows_at(self.values, self.layout.moved(places, PULSE_STEPS))
        return (rows_at(self.values, places) - (before + after) / 2).abs()

    def pulses(self, least: Tensor) -> Peaks:
        """The tops of the pulses that are higher than their video's `(videos, A)` `least`.

        A pulse's height is the mean of its way out and its way back, held down where one is far the smaller.
        """
        if self.traces.has_kernels:
            from torchmes.spotting.default.kernels import pulses

            return Peaks(*pulses.peaks(self, least, PULSE_STEPS, gain=_WEAKER_WAY_GAIN))
        out = self.values - self.layout.later(self.values, -PULSE_STEPS)
        back = self.values - self.layout.later(self.values, PULSE_STEPS)
        return self._peaks(torch.minimum((out + back) / 2, _WEAKER_WAY_GAIN * out.minimum(back)), least)

    def moves(self, least: Tensor, way: int) -> Peaks:
        """The steepest places of the moves larger than `least`, that go up for a `way` of 1 and down for -1."""
        if self.traces.has_kernels:
            from torchmes.spotting.default.kernels import pulses

            return Peaks(*pulses.peaks(self, least, MOVE_STEPS, way=way))
        rise = self.layout.later(self.values, MOVE_STEPS) - self.layout.later(self.values, -MOVE_STEPS)
        return self._peaks(way * rise, least)

    def _averaged(self, step_rows: float) -> tuple[Tensor, Tensor]:
        if self.traces.has_kernels:
            from torchmes.spotting.default.kernels import pulses

            return pulses.averaged(self.traces, self.layout, step_rows)
        stretches = self.traces.stretches
        offsets = (self.layout.position.double() * step_rows).round().long()
        rows = (self.layout.spread(stretches.starts) + offsets).minimum(self.layout.spread(stretches.ends))
        return rows, self.traces.around(rows, round(step_rows))

    def _peaks(self, heights: Tensor, least: Tensor) -> Peaks:
        """The local maxima of `(N, A)` heights."""
        least_here = rows_at(least, self.traces.videos.owner[self.rows])
        place, action = (heights > least_here).nonzero().unbind(1)
        height = heights[place, action]
        earlier = heights[self.layout.moved(place, -1), action]
        later = heights[self.layout.moved(place, 1), action]
        is_peak = (height >= earlier.maximum(later)) & self.traces.usable[self.rows[place]]
        return Peaks(place[is_peak], action[is_peak], height[is_peak])
