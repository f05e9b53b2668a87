"""What all zones share of a batch's `Motion`."""

from typing import NamedTuple

import torch
from torch import Tensor

from torchmes.face.regions import EXPRESSIVE, EYES, LID_NAMES, NOSE_TIP, PX_PER_PD
from torchmes.motion.batch import Batch
from torchmes.motion.record import Motion
from torchmes.motion.states import magnitude

# How far a turn of a radian, or a movement of the eyes, may plausibly leak into a region.
_TURN_GAIN, _EYE_GAIN = 0.3, 0.1
# Flow starts to fail at the first mismatch, and is lost at the second, as seen where teeth appear.
_FLOW_FALTERS, _FLOW_FAILS = 0.08, 0.2
_LEAST_MESH_PD = 0.025  # the mesh jitters by less


class Flows(NamedTuple):
    """For T rows, L lags and the P points of `POINT_NAMES`."""

    local: Tensor
    """`(T, L, P, 2)`: flow less head motion, in pupil distances; zero for a point that is out of view."""
    mismatch: Tensor
    """`(T, L, P)`: the share of change that flow does not explain, beyond what noise accounts for."""
    turns: Tensor
    """`(T, L, 2)`: the head's yaw and pitch within each pair, in radians."""
    eyes: Tensor
    """`(T, L, 2)`: the mean flow of the two eyes."""
    causes: Tensor
    """`(T, L, 6)`: what leaks into other points' flow, which is turns, the eyes and the nose tip."""
    head_error: Tensor
    """`(T, L)`"""


def read_flows(batch: Batch) -> Flows:
    """Join the videos' fields."""
    mismatch = batch.joined(lambda motion: motion.mismatch) - 2 * batch.grain[batch.layout.owner, None]
    regions = _mended(batch, mismatch)
    local = torch.cat((regions, batch.joined(_lids)), dim=2)
    local *= _with_lids(batch.joined(lambda motion: motion.in_view))[:, None, :, None]
    turns = batch.joined(lambda motion: motion.head[:, :, 3])
    eyes = local[:, :, EYES].mean(2)
    causes = torch.cat((_TURN_GAIN * turns, _EYE_GAIN * eyes, local[:, :, NOSE_TIP]), dim=-1)
    head_error = batch.joined(lambda motion: motion.head_error)
    return Flows(local, _with_lids(mismatch).clamp_min_(0), turns, eyes, causes, head_error)


def _lids(motion: Motion) -> Tensor:
    """A motion file of format 1 has no lids, so they never move."""
    return motion.local.new_zeros(*motion.paired.shape, len(LID_NAMES), 2) if motion.lids is None else motion.lids


def _with_lids(per_region: Tensor) -> Tensor:
    """`(..., R)` to `(..., P)`: each lid takes its eye's value."""
    return torch.cat((per_region, per_region[..., EYES], per_region[..., EYES]), dim=-1)


def _mended(batch: Batch, mismatch: Tensor) -> Tensor:
    """`Motion.local`. Where a large movement defeats flow, as when teeth appear, the coarser mesh stands in."""
    local = batch.joined(lambda motion: motion.local)
    row, place, region = (mismatch[..., EXPRESSIVE] > _FLOW_FALTERS).nonzero().unbind(1)
    centres = batch.joined(lambda motion: motion.centres)
    lag = torch.tensor(batch.lags, device=batch.device)[place]
    head_shift = batch.joined(lambda motion: motion.head[:, :, 0])[row, place]
    by_mesh = (centres[row, region] - centres[row - lag, region]) / PX_PER_PD - head_shift
    failure = ((mismatch[row, place, region] - _FLOW_FALTERS) / (_FLOW_FAILS - _FLOW_FALTERS)).clamp_max(1)
    share = failure * (magnitude(by_mesh) > _LEAST_MESH_PD)
    local[row, place, region] = local[row, place, region].lerp(by_mesh, share[:, None])
    return local
