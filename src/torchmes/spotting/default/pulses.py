"""Traces seen at several time scales, and the places where they make a pulse or a move.

A pulse goes out and comes back within a few steps of the scale. A move goes one way.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from torchmes.signal.ragged import Ragged, rows_at
from torchmes.spotting.default.traces import Traces
from torchmes.spotting.found import picked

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
    """A zone's traces at S time scales. At each scale, they are averaged over two steps at every step.

    That gives N places. They lie end to end, by scale and then by time, so that one operation serves all scales.
    A group is the places of one video at one scale. There are G groups, and the finest scale's come first.

    Args:
        traces: The zone's.
        steps: Each scale's step in sevenths of the short lag, the finest first.
    """

    def __init__(self, traces: Traces, steps: Sequence[float]) -> None:
        self.traces = traces
        stretches, videos = traces.stretches, traces.videos
        in_rows = [max(step * traces.lag / _STEPS_PER_LAG, 0.5) for step in steps]
        step_rows = torch.tensor(in_rows, dtype=torch.float64, device=traces.batch.device)
        counts = ((stretches.lengths - 1) / step_rows[:, None]).ceil().long() + 1
        totals = counts.sum(1).tolist()
        self.layout = Ragged(counts.flatten(), sum(totals))
        """A sequence of places for each stretch at each scale."""
        self.finest = Ragged(counts[0], totals[0])
        """The finest scale's part of that."""
        video_of_stretch = videos.owner[stretches.starts]
        per_group = counts.new_zeros(len(steps), len(videos)).index_add_(1, video_of_stretch, counts)
        self.groups = Ragged(per_group.flatten(), self.layout.total)
        """Where each group lies."""
        self.group_of_sequence = torch.searchsorted(self.groups.ends, self.layout.starts)
        rows, values = self._averaged(step_rows)
        self.rows = rows
        """`(N,)`: each place's row."""
        self.values = values
        """`(N, A)`"""

    def row(self, places: Tensor, by: int = 0) -> Tensor:
        """The rows that lie `by` steps after these `places`, held inside their stretch."""
        return rows_at(self.rows, self.layout.moved(places, by))

    def group(self, places: Tensor) -> Tensor:
        """The group that each of `places` lies in."""
        return rows_at(self.group_of_sequence, rows_at(self.layout.owner, places))

    def finest_places(self, rows: Tensor) -> Tensor:
        """The finest scale's places at these `rows`, or just after them."""
        return torch.searchsorted(self.rows[: self.finest.total], rows)

    def bulges(self, places: Tensor) -> Tensor:
        """`(..., A)`: how far each trace lies from the middle of a pulse's two feet, at these `places`."""
        if self.traces.has_kernels:
            from torchmes.spotting.default.kernels import pulses

            return pulses.bulges(self, places, PULSE_STEPS)
        feet = self._after(places, -PULSE_STEPS) + self._after(places, PULSE_STEPS)
        return (rows_at(self.values, places) - feet / 2).abs()

    def pulses(self, least: Tensor) -> Peaks:
        """The tops of the pulses that are higher than their group's `(G, A)` `least`.

        A pulse's height is the mean of its way out and its way back, held down where one is far the smaller.
        """
        if self.traces.has_kernels:
            from torchmes.spotting.default.kernels import pulses

            return Peaks(*pulses.peaks(self, least, PULSE_STEPS, gain=_WEAKER_WAY_GAIN))

        def heights(places: Tensor) -> Tensor:
            top = rows_at(self.values, places)
            out = top - self._after(places, -PULSE_STEPS)
            back = top - self._after(places, PULSE_STEPS)
            return torch.minimum((out + back) / 2, _WEAKER_WAY_GAIN * out.minimum(back))

        return self._peaks(heights, least)

    def moves(self, least: Tensor, way: int) -> Peaks:
        """The steepest places of the moves larger than `least`, that go up for a `way` of 1 and down for -1."""
        if self.traces.has_kernels:
            from torchmes.spotting.default.kernels import pulses

            return Peaks(*pulses.peaks(self, least, MOVE_STEPS, way=way))

        def sizes(places: Tensor) -> Tensor:
            return self._after(places, way * MOVE_STEPS) - self._after(places, -way * MOVE_STEPS)

        return self._peaks(sizes, least)

    def is_searched(self, least: Tensor) -> Tensor:
        """For each sequence of `layout`, whether it is usable and its group's `(G, A)` `least` is finite."""
        usable = self.traces.usable[self.rows[self.layout.starts]]
        return usable & least[self.group_of_sequence, 0].isfinite()

    def _after(self, places: Tensor, by: int) -> Tensor:
        return rows_at(self.values, self.layout.moved(places, by))

    def _averaged(self, step_rows: Tensor) -> tuple[Tensor, Tensor]:
        if self.traces.has_kernels:
            from torchmes.spotting.default.kernels import pulses

            return pulses.averaged(self.traces, self.layout, step_rows)
        stretches, scales = self.traces.stretches, len(step_rows)
        step = self.layout.spread(step_rows.repeat_interleave(len(stretches)))
        first = self.layout.spread(stretches.starts.repeat(scales))
        last = self.layout.spread(stretches.ends.repeat(scales))
        rows = (first + (self.layout.position * step).round().long()).minimum(last)
        return rows, self.traces.around(rows, step.round().long())

    def _peaks(self, heights_at: Callable[[Tensor], Tensor], least: Tensor) -> Peaks:
        """The local maxima of each action's heights."""
        searched = self.layout.spread(self.is_searched(least)).nonzero()[:, 0]
        heights = heights_at(searched)
        index, action = (heights > rows_at(least, self.group(searched))).nonzero().unbind(1)
        place, height = searched[index], heights[index, action]
        earlier = heights[index + self.layout.moved(place, -1) - place, action]
        later = heights[index + self.layout.moved(place, 1) - place, action]
        return Peaks(*picked((place, action, height), height >= earlier.maximum(later)))
