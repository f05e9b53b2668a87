"""How far a zone is from that person's rest. Flow gives the detail, and the mesh keeps it from drifting."""

from dataclasses import dataclass
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.motion.shape import Shape
from torchmes.motion.states import magnitude
from torchmes.signal.banded import solve_banded
from torchmes.signal.ragged import Ragged, RunningMean
from torchmes.spotting.default.rest import rest_of, tension
from torchmes.spotting.default.traces import Traces

# The mesh's error on real faces across and down, how long one lasts, and its growth as the head leaves its usual pose.
_MESH_ERRORS_PD, _MESH_ERROR_S, _MESH_ERROR_PER_RADIAN = (0.007, 0.015), 1.0, 7
_DOUBT_PER_RADIAN_PD = 0.1  # what is left of that error after flow has had its say
# Flow's drift within a second: on a still face, per unit of the zone's own speed, and per unit of the head's.
_STILL_DRIFT_PD, _DRIFT_PER_MOVE, _DRIFT_PER_TURN_PD = 0.001, 0.1, 0.01


@dataclass(frozen=True, eq=False)
class Posture:
    """One zone, per row of a batch, in pupil distances."""

    offsets: Tensor
    """`(T, Q, 2)`: each point's way from rest."""
    levels: Tensor
    """`(T, A)`: the same along each action."""
    lasting_levels: Tensor
    """`(T, A)`: the part of `levels` that may be a large expression. It differs in speech."""
    doubt: Tensor
    """`(T,)`: how far off the levels may be here, beyond their usual error."""

    @cached_property
    def mean_levels(self) -> RunningMean:
        return RunningMean(self.levels)

    def mean_offsets(self, first: Tensor, last: Tensor) -> Tensor:
        """`(N, Q, 2)`: over each range of rows."""
        return self._mean_offsets(first, last).unflatten(1, (-1, 2))

    def more_doubt(self, before: Tensor, top: Tensor, after: Tensor) -> Tensor:
        """`(N,)`: how much more doubt there is at the foot of an event than at its top.

        The foot may then be what has left rest, as brows and lids do in a smile.
        """
        return (self.doubt[before].maximum(self.doubt[after]) - self.doubt[top]).clamp_min(0)

    @cached_property
    def _mean_offsets(self) -> RunningMean:
        return RunningMean(self.offsets.flatten(1))


def posture(traces: Traces, shape: Shape, person: Tensor, smile: Tensor | float = 0) -> Posture:
    """Tie a zone's displacement to the mesh, and measure it from rest.

    Args:
        traces: The zone's.
        shape: The whole face's.
        person: `(T,)`: who is shown. Each person of a video has a rest of their own.
        smile: `(T,)`: its size in pupil distances, for a zone of the upper face.
    """
    zone, usable = traces.zone, traces.usable
    order = (traces.videos.owner * (int(person.max()) + 1) + person).argsort(stable=True)
    people = Ragged.of_runs(traces.videos.owner[order], person[order])
    who = torch.empty_like(order).scatter_(0, order, people.owner)

    usual_pose = people.median(shape.pose[order], usable[order])
    turned = magnitude(shape.pose - usual_pose[who])
    places = traces.displacement + _drift(traces, shape.points[:, zone.points], turned)
    rest = rest_of(zone, places[order], tension(zone, shape, smile)[order], people, usable[order])
    offsets = (places - rest[who]) * usable[:, None, None]
    levels = zone.along_actions(offsets)
    return Posture(offsets, levels, levels, _DOUBT_PER_RADIAN_PD * turned)


def _drift(traces: Traces, by_mesh: Tensor, turned: Tensor) -> Tensor:
    """`(T, Q, 2)`: what to add to the displacement so that it agrees with the mesh in the long run.

    This is a Kalman smoother for a random walk, which is quick where flow is unsure and slow elsewhere.
    """
    stretches, rate_hz = traces.stretches, traces.rate_hz
    before, after = stretches.shifted(-1), stretches.shifted(1)
    speed = magnitude(traces.displacement[after] - traces.displacement[before]).amax(1) * rate_hz / 2
    turning = magnitude(traces.turn[after] - traces.turn[before]) * rate_hz / 2
    walk = _STILL_DRIFT_PD**2 + (_DRIFT_PER_MOVE * speed) ** 2 + (_DRIFT_PER_TURN_PD * turning) ** 2
    to_earlier = (stretches.position > 0) * rate_hz / walk
    to_later = F.pad(to_earlier[1:], (0, 1))
    gaps, drifts = by_mesh - traces.displacement, []
    for axis, error_pd in enumerate(_MESH_ERRORS_PD):
        variance = error_pd**2 * (1 + (_MESH_ERROR_PER_RADIAN * turned).square())
        to_mesh = 1 / (variance * _MESH_ERROR_S * rate_hz)
        band = torch.stack((to_mesh + to_earlier + to_later, -to_earlier), dim=1)
        drifts.append(solve_banded(band, gaps[..., axis] * to_mesh[:, None]))
    return torch.stack(drifts, dim=2).float()
