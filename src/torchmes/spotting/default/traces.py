"""A zone's displacement, cleared of what the head and the eyes do to it, and each of its actions' trace."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from torchmes.motion.batch import Batch
from torchmes.motion.displacement import velocity
from torchmes.motion.states import magnitude
from torchmes.signal.ragged import Ragged, RunningMean
from torchmes.spotting.default.actions import LID_ZONE, Zone
from torchmes.spotting.default.disturbances import disturbance
from torchmes.spotting.default.flows import Flows
from torchmes.spotting.default.noise import fit_noise

_FROZEN_PD = 5e-5  # below this, pictures repeat, and say nothing about noise
_LARGE_FLOW_PD = 0.01  # about half a pixel of the crop
_POOR_HEAD_FIT_PD = 0.003  # of `Motion.head_error`; a still head leaves about a third of this
_POOR_MATCH = 0.03  # of `Motion.mismatch`, beyond noise
_CLEAN_GRAIN = 0.04  # the usual mismatch of well-lit video is below this


@dataclass(frozen=True, eq=False)
class Traces:
    """One zone, per row of a batch, in pupil distances. Only differences within one stretch have a meaning."""

    zone: Zone
    displacement: Tensor
    """`(T, Q, 2)`"""
    actions: Tensor
    """`(T, A)`"""
    doubt: Tensor
    """`(T, A)`: how far off a trace may be here, beyond its usual noise."""
    turn: Tensor
    """`(T, 2)`: the head's yaw and pitch, in radians."""
    head_error: Tensor
    """`(videos,)`: the usual flow that head motion leaves unexplained, away from the regions."""
    graininess: Tensor
    """`(videos,)`: 1 for a clean picture, and more for one in which flow strays."""
    usable: Tensor
    """`(T,)`: whether the zone can be seen."""
    live: Tensor
    """`(T,)`: whether the picture changes, so that the row tells of noise."""
    stretches: Ragged
    """Runs of rows that are all usable, or all not."""
    videos: Ragged
    rate_hz: Tensor
    """`(T,)`"""
    lag: int
    """The short lag, in rows."""

    @cached_property
    def mean(self) -> RunningMean:
        return RunningMean(self.actions)

    @cached_property
    def mean_squared_doubt(self) -> RunningMean:
        return RunningMean(self.doubt.square())

    def around(self, rows: Tensor, reach: Tensor | int, action: Tensor | None = None) -> Tensor:
        """Traces averaged over `reach` rows each way, or as many as the stretch has on both sides."""
        room = torch.minimum(rows - self.stretches.first[rows], self.stretches.last[rows] - rows).clamp_max(reach)
        return self.mean(rows - room, rows + room, action)


def trace(batch: Batch, flows: Flows, zone: Zone, usable: Tensor) -> Traces:
    """Recover a zone's displacement from its flow.

    Args:
        batch: The videos.
        flows: Their `read_flows`.
        zone: The points and actions to follow.
        usable: `(T,)`: the rows in which the zone can be seen.
    """
    videos = batch.layout
    stretches = Ragged.of_runs(usable, videos.owner)
    inside = stretches.position[:, None] >= torch.tensor(batch.lags, device=batch.device)
    paired = batch.paired & usable[:, None] & inside
    head_error = flows.head_error[:, 0] * paired[:, 0]
    live = head_error > _FROZEN_PD

    # The lids' movement is the eyes', so nothing is taken out of it.
    causes = flows.causes * (zone is not LID_ZONE)
    own = flows.local[:, :, zone.points].flatten(2)
    noise = fit_noise(causes[:, 0], own[:, 0], videos, live)
    own = (own - causes @ noise.leaks[videos.owner]) * paired[..., None]

    weights = paired * _trust(own, flows.mismatch[:, :, zone.points], flows.head_error)
    steps = velocity(torch.cat((own, flows.turns), dim=2), weights, batch.lags)
    totals = steps.double().cumsum_(0)
    moved, turn = totals.sub_(totals.index_select(0, stretches.first)).float().split((own.shape[2], 2), dim=1)

    filters = noise.matched_filters(zone.patterns.flatten(1).T.to(moved))
    lengths = [len(motion) for motion in batch.motions]

    def along_actions(values: Tensor) -> Tensor:
        return torch.cat([rows @ of_video for rows, of_video in zip(values.split(lengths), filters, strict=True)])

    # Where the displacement does not explain a pair's flow, one of the two is wrong.
    missed = own[:, 0] - moved + moved.index_select(0, stretches.shifted(-batch.lags[0]))
    missed = along_actions(missed * paired[:, :1]).abs_()
    unexplained = missed.maximum(missed.index_select(0, stretches.shifted(batch.lags[0])))

    usual_error = videos.median(head_error[:, None], live)[:, 0]
    doubt = disturbance(batch, zone, stretches, head_error, flows.eyes[:, 0, 1] * paired[:, 0])
    return Traces(
        zone=zone,
        displacement=moved.unflatten(1, (-1, 2)),
        actions=along_actions(moved),
        doubt=doubt + unexplained,
        turn=turn,
        head_error=usual_error,
        graininess=(batch.grain.mean(1) / _CLEAN_GRAIN).clamp_min(1),
        usable=usable,
        live=live,
        stretches=stretches,
        videos=videos,
        rate_hz=batch.rate_hz,
        lag=batch.lags[0],
    )


def _trust(flows: Tensor, mismatch: Tensor, head_error: Tensor) -> Tensor:
    """`(T, L)`: each pair's weight. With less weight, a poor pair's error stays inside it and does not ring around."""
    size = magnitude(flows.unflatten(2, (-1, 2))).amax(2) / _LARGE_FLOW_PD
    unmatched = mismatch.amax(2) / _POOR_MATCH
    return 1 / (1 + size.square() + unmatched.square() + (head_error / _POOR_HEAD_FIT_PD).square())
