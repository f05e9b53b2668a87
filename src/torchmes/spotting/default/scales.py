"""Traces seen at one time scale, and how large a movement must be there to count."""

from functools import cached_property
from statistics import NormalDist

import torch
from torch import Tensor

from torchmes.signal.ragged import Ragged
from torchmes.spotting.default.traces import Traces

STEPS = (1, 1.5, 2, 3, 4.5, 6.5, 9, 13)
"""Each scale's step, in sevenths of the short lag: frames at 30 frames/s."""
PULSE_STEPS = 4
"""From a pulse's rest to its top."""
MOVE_STEPS = 3
"""From a move's middle to either end."""
LEAST_RETURN = 0.45
_NOISE_FACTOR = 4.2
_FLOORS_PD = 0.0009, 0.0032  # at the finest and the coarsest scale
# A large expression makes its own flow noisy and doubtful, which must not hide it.
_LARGEST_NOISE_LIMIT_PD, _LARGEST_DOUBT_PD = 0.015, 0.02
_NOISE_SAMPLES, _QUIET_SHARE = 200, 0.25  # below the median, as one expression can fill half of a short clip
_NOISE_PER_HEAD_ERROR, _SHORT_LAGS = 0.35, 15
_NOISE_GROWTH = 1.5
_TURN_DOUBT_PD = 0.12  # per radian


class Scale:
    """Traces averaged over two steps, at every step. `finest` is the first scale, for all but the first."""

    def __init__(self, traces: Traces, step: float, finest: "Scale | None" = None) -> None:
        self.traces, self.step, stretches = traces, step, traces.stretches
        self.step_rows = max(step * traces.lag / 7, 0.5)
        counts = ((stretches.lengths - 1) / self.step_rows).ceil().long() + 1
        self.layout = layout = Ragged(counts, int(counts.sum()))
        offsets = (layout.position.double() * self.step_rows).round().long()
        self.rows = (stretches.starts[layout.owner] + offsets).minimum(stretches.ends[layout.owner])
        self.values = traces.around(self.rows, round(self.step_rows))
        self.video = traces.videos.owner[self.rows]

        sample, count = Ragged(self.video.bincount(), layout.total).sample(traces.live[self.rows], _NOISE_SAMPLES)
        sides = sum(self.values[self.neighbour(sample, by)] for by in (-PULSE_STEPS, PULSE_STEPS))
        quiet = (self.values[sample] - sides / 2).abs().kthvalue(round(_QUIET_SHARE * _NOISE_SAMPLES), 1).values
        self.noise: Tensor = quiet / NormalDist().inv_cdf((1 + _QUIET_SHARE) / 2) * (count > 0)[:, None]
        # A short clip shows little but its expression. Steadier measures bound its noise.
        if finest:
            bound = _NOISE_GROWTH * step**0.5 * finest.noise
        else:
            bound = (_NOISE_PER_HEAD_ERROR * traces.head_error * (1 + (count / (_SHORT_LAGS * traces.lag)) ** 2))[
                :, None
            ]
        self.noise = self.noise.minimum(bound * traces.graininess[:, None])
        floor = _FLOORS_PD[0] + (_FLOORS_PD[1] - _FLOORS_PD[0]) * ((step - STEPS[0]) / (STEPS[-1] - STEPS[0])) ** 0.5
        grain = traces.graininess[:, None]
        self.usual_limit = (_NOISE_FACTOR * self.noise).minimum(_LARGEST_NOISE_LIMIT_PD * grain).hypot(floor * grain)
        """`(videos, actions)`"""

    @cached_property
    def pulse_heights(self) -> Tensor:
        """`(N, actions)`: the mean of the way out and the way back, held down where one is far the smaller."""
        out, back = (self._shifted(by).neg_().add_(self.values) for by in (-PULSE_STEPS, PULSE_STEPS))
        return torch.minimum((out + back).div_(2), out.minimum(back).mul_((1 + LEAST_RETURN) / (2 * LEAST_RETURN)))

    @cached_property
    def change(self) -> Tensor:
        """`(N, actions)`: how far each trace rises around here."""
        return self._shifted(MOVE_STEPS).sub_(self._shifted(-MOVE_STEPS))

    def _shifted(self, by: int) -> Tensor:
        return self.values.index_select(0, self.layout.shifted(by))

    def neighbour(self, index: Tensor, by: int) -> Tensor:
        return (index + by).clamp(self.layout.first[index], self.layout.last[index])

    def row(self, index: Tensor, by: int) -> Tensor:
        return self.rows[self.neighbour(index, by)]

    def peaks(self, heights: Tensor, least: Tensor) -> tuple[Tensor, Tensor]:
        """The index and action of each local maximum of `(N, actions)` that is above its video's `least`."""
        index, action = (heights > least.index_select(0, self.video)).nonzero().unbind(1)
        earlier, later = (heights[self.neighbour(index, by), action] for by in (-1, 1))
        keep = (heights[index, action] >= earlier.maximum(later)) & self.traces.usable[self.rows[index]]
        return index[keep], action[keep]

    def doubt(self, index: Tensor, action: Tensor) -> Tensor:
        """What could be mistaken for a movement around these points."""
        turn = self.traces.turn
        turned = sum(
            (turn[self.rows[index]] - turn[self.row(index, by)]).norm(dim=1) for by in (-PULSE_STEPS, PULSE_STEPS)
        )
        nearby = self.traces.mean_squared_doubt(self.row(index, -2), self.row(index, 2), action)
        return (nearby.clamp(0, _LARGEST_DOUBT_PD**2) + (_TURN_DOUBT_PD * turned / 2) ** 2).sqrt()


def all_scales(traces: Traces) -> list[Scale]:
    finest = Scale(traces, STEPS[0])
    return [finest, *(Scale(traces, step, finest) for step in STEPS[1:])]
