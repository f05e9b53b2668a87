"""Traces seen at one time scale, and how large a movement must be there to count."""

from functools import cached_property
from statistics import NormalDist

import torch
from torch import Tensor

from torchmes.signal.ragged import Ragged
from torchmes.spotting.default.traces import Traces

STEPS = (1, 1.5, 2, 3, 4.5, 6.5, 9, 13)
"""Each scale's step, in sevenths of the short lag: frames at 30 frames/s. Pulses of 0.25 to 3.5 s match them."""
_STEPS_PER_LAG = 7
PULSE_STEPS = 4
"""From a pulse's rest to its top."""
MOVE_STEPS = 3
"""From a move's middle to either end."""
LEAST_RETURN = 0.45
"""The share of its way out by which a movement must come back, to count as whole."""

# The two factors and the floors were chosen for about one false event a minute on real faces at rest.
_QUIET_FACTOR = 3.0  # times the standard deviation of a pulse's height where the video is quiet
_NEARBY_FACTOR = 4.0  # times the height that `_NEARBY_SHARE` of the pulses within `_NEARBY_STEPS` stay under
_FLOORS_PD = 0.001, 0.0032  # at the finest and the coarsest scale
_NEARBY_STEPS, _NEARBY_SHARE = 30, 0.6  # a second each way, of which a micro-expression fills less than the rest
_QUIET_SAMPLES, _QUIET_SHARE = 200, 0.25  # below the median, as one expression can fill half of a short clip
# A large expression makes its own flow noisy and doubtful, which must not hide it.
_LARGEST_NOISE_LIMIT_PD, _LARGEST_DOUBT_PD = 0.015, 0.02
# A trace's noise is about this share of `Motion.head_error`. That bounds it in clips of up to this many lags.
_NOISE_PER_HEAD_ERROR, _SHORT_LAGS = 0.35, 15
_NOISE_GROWTH = 1.5  # a little over a random walk's, which grows with the root of the step
_TURN_DOUBT_PD = 0.12  # per radian: the mesh's depth is off by about this much


class Scale:
    """Traces averaged over two steps, at every step, which gives N places.

    Args:
        traces: One zone's.
        step: One of `STEPS`.
        finest: The first scale, for all the others.
    """

    def __init__(self, traces: Traces, step: float, finest: "Scale | None" = None) -> None:
        self.traces, self.step, self._finest, stretches = traces, step, finest, traces.stretches
        step_rows = max(step * traces.lag / _STEPS_PER_LAG, 0.5)
        counts = ((stretches.lengths - 1) / step_rows).ceil().long() + 1
        self.layout = layout = Ragged(counts, int(counts.sum()))
        offsets = (layout.position.double() * step_rows).round().long()
        self.rows = (stretches.starts[layout.owner] + offsets).minimum(stretches.ends[layout.owner])
        self.values = traces.around(self.rows, round(step_rows))
        self.video = traces.videos.owner[self.rows]

        coarseness = ((step - STEPS[0]) / (STEPS[-1] - STEPS[0])) ** 0.5
        self._floor = (_FLOORS_PD[0] + (_FLOORS_PD[1] - _FLOORS_PD[0]) * coarseness) * traces.graininess
        self._ceiling = _LARGEST_NOISE_LIMIT_PD * traces.graininess
        noise, self._noise_bound = self._quiet_noise()
        self.noise: Tensor = noise.minimum(self._noise_bound)
        """`(videos, A)`: the standard deviation of a pulse's height where the video is quiet."""
        self.usual_limit = (_QUIET_FACTOR * self.noise).minimum(self._ceiling[:, None]).hypot(self._floor[:, None])
        """`(videos, A)`: the least height that counts there."""

    @cached_property
    def pulse_heights(self) -> Tensor:
        """`(N, A)`: the mean of the way out and the way back, held down where one is far the smaller."""
        out, back = (self._shifted(by).neg_().add_(self.values) for by in (-PULSE_STEPS, PULSE_STEPS))
        return torch.minimum((out + back).div_(2), out.minimum(back).mul_((1 + LEAST_RETURN) / (2 * LEAST_RETURN)))

    @cached_property
    def change(self) -> Tensor:
        """`(N, A)`: how far each trace rises around here."""
        return self._shifted(MOVE_STEPS).sub_(self._shifted(-MOVE_STEPS))

    def neighbour(self, index: Tensor, by: int) -> Tensor:
        """The places `by` steps later, held inside their stretch."""
        return (index + by).clamp(self.layout.first[index], self.layout.last[index])

    def row(self, index: Tensor, by: int) -> Tensor:
        """The rows of the places `by` steps later."""
        return self.rows[self.neighbour(index, by)]

    def peaks(self, heights: Tensor, least: Tensor) -> tuple[Tensor, Tensor]:
        """The place and action of each local maximum of `(N, A)` `heights` that is above its video's `least`."""
        index, action = (heights > least.index_select(0, self.video)).nonzero().unbind(1)
        earlier, later = (heights[self.neighbour(index, by), action] for by in (-1, 1))
        keep = (heights[index, action] >= earlier.maximum(later)) & self.traces.usable[self.rows[index]]
        return index[keep], action[keep]

    def limit(self, index: Tensor, action: Tensor) -> Tensor:
        """The least height of a pulse that counts at these places. It rises where the face is restless, or in doubt."""
        finest, video = self._finest or self, self.video[index]
        nearby = finest._nearby_noise[torch.searchsorted(finest.rows, self.rows[index]), action]
        restless = (_NEARBY_FACTOR * nearby).minimum(self._ceiling[video]).hypot(self._floor[video])
        return self.usual_limit[video, action].maximum(restless).hypot(self._doubt(index, action))

    def turn_doubt(self, index: Tensor) -> Tensor:
        """How large a move the head's turning around these places could pass for."""
        before, after = (self.traces.turn[self.row(index, by)] for by in (-MOVE_STEPS, MOVE_STEPS))
        return _TURN_DOUBT_PD * (after - before).norm(dim=1)

    def _shifted(self, by: int) -> Tensor:
        return self.values.index_select(0, self.layout.shifted(by))

    def _quiet_noise(self) -> tuple[Tensor, Tensor]:
        """`(videos, A)`: the noise as measured, and a bound on it, as a short clip shows little but its expression."""
        traces = self.traces
        videos = Ragged(self.video.bincount(), self.layout.total)
        sample, count = videos.sample(traces.live[self.rows], _QUIET_SAMPLES)
        sides = sum(self.values[self.neighbour(sample, by)] for by in (-PULSE_STEPS, PULSE_STEPS))
        quiet = (self.values[sample] - sides / 2).abs().kthvalue(round(_QUIET_SHARE * _QUIET_SAMPLES), 1).values
        noise = quiet / NormalDist().inv_cdf((1 + _QUIET_SHARE) / 2) * (count > 0)[:, None]
        if self._finest:
            bound = _NOISE_GROWTH * self.step**0.5 * self._finest.noise
        else:
            length = count / (_SHORT_LAGS * traces.lag)
            bound = (_NOISE_PER_HEAD_ERROR * traces.head_error * (1 + length.square()))[:, None]
        return noise, bound * traces.graininess[:, None]

    @cached_property
    def _nearby_noise(self) -> Tensor:
        """`(N, A)`: the usual height of the pulses around each place."""
        heights = (self.values - (self._shifted(-PULSE_STEPS) + self._shifted(PULSE_STEPS)) / 2).abs_()
        usual = self.layout.running_quantile(heights, _NEARBY_STEPS, _NEARBY_SHARE)
        return usual.minimum(self._noise_bound[self.video])

    def _doubt(self, index: Tensor, action: Tensor) -> Tensor:
        """What could be mistaken for a pulse around these places."""
        turn = self.traces.turn
        out, back = (turn[self.rows[index]] - turn[self.row(index, by)] for by in (-PULSE_STEPS, PULSE_STEPS))
        # A steady turn leaves a slope in the trace, and only one that goes out and back leaves a pulse.
        turned = (out + back).norm(dim=1) / 2
        first, last = self.row(index, -PULSE_STEPS // 2), self.row(index, PULSE_STEPS // 2)
        disturbed = self.traces.mean_squared_doubt(first, last, action).clamp(0, _LARGEST_DOUBT_PD**2)
        return (disturbed + (_TURN_DOUBT_PD * turned) ** 2).sqrt()


def all_scales(traces: Traces) -> list[Scale]:
    """One for each of `STEPS`."""
    finest = Scale(traces, STEPS[0])
    return [finest, *(Scale(traces, step, finest) for step in STEPS[1:])]
