"""Reading a batch's flow: that of some points, and that of what leaks into them."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from torchmes.face.regions import EXPRESSIVE, EYES, LID_NAMES, NOSE_TIP, POINT_NAMES, PX_PER_PD, REGION_NAMES, region_of
from torchmes.motion.batch import Batch
from torchmes.motion.record import Motion
from torchmes.motion.vectors import magnitude
from torchmes.signal.dispatch import use_kernel

# How far a turn of a radian, or a movement of the eyes, may plausibly leak into a region.
_TURN_GAIN, _EYE_GAIN = 0.3, 0.1
# Flow starts to fail at the first mismatch, and is lost at the second, as seen where teeth appear.
_FLOW_FALTERS, _FLOW_FAILS = 0.08, 0.2
_LEAST_MESH_PD = 0.025  # the mesh jitters by less
_NOISE_PER_GRAIN = 2  # a region's mismatch seldom gets further above its usual one by noise alone


class Causes(NamedTuple):
    """What moves a point's flow although the point's own muscles rest, for T rows and L lags."""

    turns: Tensor
    """`(T, L, 2)`: the head's yaw and pitch within each pair, in radians."""
    eyes_down: Tensor
    """`(T,)`: the mean downward flow of the two eyes at the short lag, in pupil distances."""
    scaled: Tensor
    """`(T, L, 6)`: the turns, the eyes' flow and the nose tip's, each scaled by how much of it may leak."""


def read_causes(batch: Batch) -> Causes:
    """The `Causes` in a `batch`."""
    turns = batch.joined(lambda motion: _as_numbers(motion.head)[:, :, 3])
    flows, _ = point_flows(batch, [*range(EYES.start, EYES.stop), NOSE_TIP])
    right_eye, left_eye, nose = _as_numbers(flows).unbind(2)
    eyes = (right_eye + left_eye) * 0.5
    scaled = torch.stack((_TURN_GAIN * turns, _EYE_GAIN * eyes, nose), dim=2)
    return Causes(torch.view_as_real(turns), eyes[:, 0].imag, torch.view_as_real(scaled).flatten(2))


def _as_numbers(vectors: Tensor) -> Tensor:
    """`(..., 2)` as `(...)` complex numbers, as torch is slow along an axis of two."""
    return torch.view_as_complex(vectors.contiguous())


def point_flows(batch: Batch, points: Sequence[int]) -> tuple[Tensor, Tensor]:
    """The flow of some points, and how well it explains the pictures.

    Args:
        batch: The videos.
        points: Q indices into `POINT_NAMES`. A lid takes its eye's mismatch.

    Returns:
        The `(T, L, Q, 2)` flow less head motion, in pupil distances, which is zero for a point that is out of view;
        and the `(T, L)` worst mismatch among the points, beyond what noise accounts for.
    """
    regions = [REGION_NAMES.index(region_of(POINT_NAMES[point])) for point in points]
    noise = _NOISE_PER_GRAIN * batch.grain[:, regions]
    if use_kernel(batch.device, len(batch)):
        from torchmes.spotting.default.kernels import flows as kernels

        return kernels.point_flows(batch, points, regions, noise, (_FLOW_FALTERS, _FLOW_FAILS, _LEAST_MESH_PD))
    mismatch = batch.field("mismatch")[:, :, regions] - batch.layout.spread(noise)[:, None]
    flows = batch.joined(lambda motion: torch.cat((motion.local, lid_flows(motion)), dim=2)[:, :, points])
    _mend(batch, flows, mismatch, torch.tensor(regions, device=batch.device))
    flows *= batch.field("in_view")[:, None, regions, None]
    return flows.contiguous(), mismatch.amax(2).clamp_min(0)


def lid_flows(motion: Motion) -> Tensor:
    """The `lids` of a `motion`. A file of format 1 has none, so there they never move."""
    return motion.local.new_zeros(*motion.paired.shape, len(LID_NAMES), 2) if motion.lids is None else motion.lids


def _mend(batch: Batch, flows: Tensor, mismatch: Tensor, regions: Tensor) -> None:
    """Where a large movement defeats flow, as when teeth appear, let the coarser mesh stand in."""
    falters = (mismatch > _FLOW_FALTERS) & (regions < EXPRESSIVE.stop)
    row, place, point = falters.nonzero().unbind(1)
    lag = torch.tensor(batch.lags, device=batch.device)[place]
    centres, region = batch.field("centres"), regions[point]
    in_crop_px = centres[row, region] - centres[batch.layout.moved(row, -lag), region]
    by_mesh = in_crop_px / PX_PER_PD - batch.field("head")[row, place, 0]
    failure = (mismatch[row, place, point] - _FLOW_FALTERS) / (_FLOW_FAILS - _FLOW_FALTERS)
    share = failure.clamp_max(1) * (magnitude(by_mesh) > _LEAST_MESH_PD)
    flows[row, place, point] = flows[row, place, point].lerp(by_mesh, share[:, None])
