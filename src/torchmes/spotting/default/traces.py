"""Each region's displacement, cleared of what the head and the eyes do to it, and each action's trace."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from torchmes.face.regions import EXPRESSIVE, EYES, MOVING, NOSE_TIP, PX_PER_PD, REGIONS
from torchmes.motion.batch import Batch
from torchmes.motion.displacement import velocity
from torchmes.motion.states import magnitude
from torchmes.signal.ragged import Ragged, RunningMean
from torchmes.spotting.default.actions import PATTERNS
from torchmes.spotting.default.disturbances import disturbance
from torchmes.spotting.default.noise import fit_noise

_FROZEN_PD = 5e-5  # below this, pictures repeat, and say nothing about noise
_TURN_GAIN, _EYE_GAIN = 0.3, 0.1  # how far a turn of a radian, or a movement of the eyes, may plausibly leak
_LARGE_FLOW_PD = 0.01
_CLEAN_GRAIN = 0.04
_FLOW_FAILS, _LEAST_MESH_PD = (0.08, 0.2), 0.025  # between these mismatches; the mesh jitters by less


@dataclass(frozen=True, eq=False)
class Traces:
    """Per row of a batch, in pupil distances. Only differences within one stretch have a meaning."""

    displacement: Tensor
    """`(T, R, 2)`; zero for the eyes and the nose tip."""
    actions: Tensor
    """`(T, actions)`"""
    doubt: Tensor
    """`(T, actions)`: how far off a trace may be here, beyond its usual noise."""
    turn: Tensor
    """`(T, 2)`: the head's yaw and pitch, in radians."""
    head_error: Tensor
    """`(videos,)`: the usual flow that head motion leaves unexplained, away from the regions."""
    graininess: Tensor
    """`(videos,)`: 1 for a clean picture, and more for one in which flow strays."""
    usable: Tensor
    live: Tensor
    stretches: Ragged
    """Runs of rows that are all usable, or all not."""
    videos: Ragged
    lag: int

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


def trace(batch: Batch, hidden: Tensor) -> Traces:
    videos, usable = batch.layout, hidden == 0
    stretches = Ragged.of_runs(usable, videos.owner)
    paired = (
        batch.paired & usable[:, None] & (stretches.position[:, None] >= torch.tensor(batch.lags, device=batch.device))
    )
    seen = paired[..., None] & batch.joined(lambda motion: motion.in_view)[:, None]
    local = _mended_flow(batch).mul_(seen[..., None])
    turns = batch.joined(lambda motion: motion.head[:, :, 3]) * paired[..., None]
    head_error = batch.joined(lambda motion: motion.head_error[:, 0]) * paired[:, 0]
    live = head_error > _FROZEN_PD

    eyes = local[:, :, EYES.start] / 2 + local[:, :, EYES.stop - 1] / 2
    causes = torch.cat((_TURN_GAIN * turns, _EYE_GAIN * eyes, local[:, :, NOSE_TIP]), dim=-1)
    flows = local[:, :, MOVING].flatten(2)
    noise = fit_noise(causes[:, 0], flows[:, 0], videos, live)
    flows -= causes @ noise.leaks[videos.owner]

    # Large flow is less exact. With less weight, its error stays inside the movement and does not ring around it.
    weights = paired / (1 + (magnitude(flows.unflatten(2, (-1, 2))).amax(2) / _LARGE_FLOW_PD).square())
    totals = velocity(torch.cat((flows, turns), dim=2), weights, batch.lags).double().cumsum_(0)
    moved, turn = totals.sub_(totals.index_select(0, stretches.first)).float().split(flows.shape[2], dim=1)

    filters = noise.matched_filters(PATTERNS[:, MOVING].flatten(1).T.to(moved))
    lengths = [len(motion) for motion in batch.motions]

    def along_actions(values: Tensor) -> Tensor:
        return torch.cat([rows @ own for rows, own in zip(values.split(lengths), filters, strict=True)])

    usual_error = videos.median(head_error[:, None], live)[:, 0]
    doubt = disturbance(batch, stretches, (head_error - usual_error[videos.owner]).clamp_min(0), eyes[:, 0, 1])
    unexplained = torch.zeros_like(doubt)
    for place, lag in enumerate(batch.lags):
        missed = (
            (flows[:, place] - moved).add_(moved.index_select(0, stretches.shifted(-lag))).mul_(paired[:, place, None])
        )
        missed = along_actions(missed).abs_()
        unexplained = unexplained.maximum(missed).maximum(missed.index_select(0, stretches.shifted(lag)))

    displacement = moved.new_zeros(len(moved), len(REGIONS), 2)
    displacement[:, MOVING] = moved.unflatten(1, (-1, 2))
    return Traces(
        displacement,
        along_actions(moved),
        doubt + unexplained,
        turn,
        usual_error,
        (batch.grain.mean(1) / _CLEAN_GRAIN).clamp_min(1),
        usable,
        live,
        stretches,
        videos,
        batch.lags[0],
    )


def _mended_flow(batch: Batch) -> Tensor:
    """`Motion.local`. Where a large movement defeats flow, as when teeth appear, the coarser mesh stands in."""
    local = batch.joined(lambda motion: motion.local)
    mismatch = batch.joined(lambda motion: motion.mismatch).sub_(2 * batch.grain[batch.layout.owner, None])
    row, place, region = (mismatch[..., EXPRESSIVE] > _FLOW_FAILS[0]).nonzero().unbind(1)
    centres, lag = batch.joined(lambda motion: motion.centres), torch.tensor(batch.lags, device=batch.device)[place]
    head = batch.joined(lambda motion: motion.head)[row, place]
    by_mesh = (centres[row, region] - centres[row - lag, region]) / PX_PER_PD - head[:, 0]
    share = ((mismatch[row, place, region] - _FLOW_FAILS[0]) / (_FLOW_FAILS[1] - _FLOW_FAILS[0])).clamp_max(1)
    local[row, place, region] = local[row, place, region].lerp(
        by_mesh, (share * (magnitude(by_mesh) > _LEAST_MESH_PD))[:, None]
    )
    return local
