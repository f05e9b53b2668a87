"""A zone's displacement, cleared of what the head and the eyes do to it."""

from typing import NamedTuple

from torch import Tensor

from torchmes.motion.displacement import displacements
from torchmes.motion.vectors import largest_magnitude
from torchmes.signal.ragged import Ragged
from torchmes.spotting.default.actions import LID_ZONE, Zone
from torchmes.spotting.default.flows import Causes, point_flows
from torchmes.spotting.default.noise import Noise, fit_noise
from torchmes.spotting.default.seen_rows import SeenRows

# Each of these halves a pair's weight.
_LARGE_FLOW_PD = 0.01  # about half a pixel of the crop
_POOR_HEAD_FIT_PD = 0.003  # of `Motion.head_error`; a still head leaves about a third of this
_POOR_MATCH = 0.03  # of `Motion.mismatch`, beyond noise


class Paths(NamedTuple):
    """Where a zone's Q points go, per row of a batch. Only differences within one stretch have a meaning."""

    zone: Zone
    rows: SeenRows
    displacement: Tensor
    """`(T, Q, 2)`, in pupil distances."""
    turn: Tensor
    """`(T, 2)`: the head's yaw and pitch, in radians."""
    flows: Tensor
    """`(T, L, 2 Q)`: the cleared flow that the displacement was fitted to."""
    noise: Noise


def follow(zone: Zone, rows: SeenRows, causes: Causes) -> Paths:
    """Recover a zone's displacement from its flow.

    Args:
        zone: The points to follow.
        rows: Those in which the zone's half of the face can be seen.
        causes: Of the same batch.
    """
    batch = rows.batch
    vectors, mismatch = point_flows(batch, zone.points)
    flows = vectors.view(*mismatch.shape, -1)
    # The lids' movement is the eyes', so nothing is taken out of it.
    leaking = None if zone is LID_ZONE else causes.scaled
    noise = fit_noise(leaking, flows, batch.layout, rows.live)
    if leaking is not None:
        pairs = Ragged(batch.layout.lengths * len(batch.lags), len(batch) * len(batch.lags))
        pairs.products(leaking.flatten(0, 1), -noise.leaks, add_to=flows.view(pairs.total, -1))

    weights = rows.paired * _trust(largest_magnitude(vectors), mismatch, batch.field("head_error"))
    moved, turn = displacements((flows, causes.turns), weights, batch.lags, rows.stretches)
    return Paths(zone, rows, moved.unflatten(1, (-1, 2)), turn, flows, noise)


def _trust(size_pd: Tensor, mismatch: Tensor, head_error: Tensor) -> Tensor:
    """`(T, L)`: each pair's weight. With less weight, a poor pair's error stays inside it and does not ring around."""
    large = size_pd / _LARGE_FLOW_PD
    unmatched = mismatch / _POOR_MATCH
    head_unsure = head_error / _POOR_HEAD_FIT_PD
    return 1 / (1 + large.square() + unmatched.square() + head_unsure.square())
