"""`reduce.reduce_flow` for the CPU, in Numba. That function defines the results."""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from numba import float32, int32, uint64
from torch import Tensor

from torchmes.face.regions import CROP_PX, EYES, PAPER_REGIONS, PX_PER_PD, REGIONS
from torchmes.flow.cpu import ZERO, kernel, part
from torchmes.motion.mdmo import BINNINGS, BINS, bin_sectors
from torchmes.motion.record import Motion
from torchmes.motion.reduce import FLAT_CONTRAST, PATCH_PX, lid_offsets, region_offsets
from torchmes.motion.reduce_kernel.head import fit_head, head_flow
from torchmes.motion.reduce_kernel.mdmo import blocks_mdmo, patch_mdmo
from torchmes.threads import over_batch

_FIELDS = ("region_mdmo", "block_mdmo", "block_counts", "head", "head_error", "local", "mismatch", "lids")
_REGION_COUNT, _PAPER_REGION_COUNT, _FIRST_EYE = len(REGIONS), PAPER_REGIONS.stop, EYES.start


class _Layout(NamedTuple):
    """The tables of `reduce` and `mdmo`, as arrays."""

    region_offsets: np.ndarray
    lid_offsets: np.ndarray
    members: np.ndarray


@cache
def _layout() -> _Layout:
    cpu = torch.device("cpu")
    members = torch.stack([bin_sectors(binning, cpu) for binning in BINNINGS])
    return _Layout(region_offsets(cpu).numpy(), lid_offsets(cpu).numpy(), members.numpy())


def reduce_flow(flow: Tensor, first: Tensor, second: Tensor, points: Tensor, in_view: Tensor) -> dict[str, Tensor]:
    """`reduce.reduce_flow` with its `flow`, `first`, `second`, `points` and `in_view`, all on the CPU."""
    shapes = Motion.row_shapes(lags=len(flow))  # a row has one entry per lag, as this batch has per pair
    fields = {name: flow.new_empty(shapes[name]) for name in _FIELDS}
    over_batch(_reduce, (flow, first, second, points, in_view, *fields.values()), _layout())
    fields["block_counts"] = fields["block_counts"].short()
    for name in ("region_mdmo", "block_mdmo"):
        fields[name] /= PX_PER_PD
    return fields


@part
def _sample(image: np.ndarray, x: np.ndarray, y: np.ndarray, out: np.ndarray) -> None:
    """Sample a crop bilinearly at the pixels `x` and `y`, with its border repeated."""
    pixels = image.ravel()
    last = float32(CROP_PX - 1)
    for i in range(len(out)):
        inside_x = min(max(x[i], ZERO), last)
        inside_y = min(max(y[i], ZERO), last)
        # Clamped as integers too, which keeps reads inside the image whatever the points hold.
        left = max(min(int32(inside_x), int32(CROP_PX - 2)), int32(0))
        top = max(min(int32(inside_y), int32(CROP_PX - 2)), int32(0))
        past_x = inside_x - float32(left)
        past_y = inside_y - float32(top)
        at = top * CROP_PX + left
        upper_left, upper_right = pixels[uint64(at)], pixels[uint64(at + 1)]
        lower_left, lower_right = pixels[uint64(at + CROP_PX)], pixels[uint64(at + CROP_PX + 1)]
        upper = upper_left + past_x * (upper_right - upper_left)
        lower = lower_left + past_x * (lower_right - lower_left)
        out[i] = upper + past_y * (lower - upper)


@part
def _flow_around(flow: np.ndarray, centre: np.ndarray, offsets: np.ndarray, samples: np.ndarray) -> None:
    """Fill the first four rows of `samples` with the x and y of `centre + offsets`, and the dx and dy there."""
    for i in range(len(offsets)):
        samples[0, i] = centre[0] + offsets[i, 0]
        samples[1, i] = centre[1] + offsets[i, 1]
    for axis in range(2):
        _sample(flow[axis], samples[0], samples[1], samples[2 + axis])


@part
def _mean(values: np.ndarray) -> np.float32:
    total = ZERO
    for i in range(len(values)):
        total += values[i]
    return total / float32(len(values))


@part
def _mismatch(first: np.ndarray, second: np.ndarray, samples: np.ndarray) -> np.float32:
    """A region's mismatch from its `samples`, which `_flow_around` has filled. They are overwritten."""
    x, y, dx, dy, before, after = samples[0], samples[1], samples[2], samples[3], samples[4], samples[5]
    _sample(first, x, y, before)
    for i in range(len(x)):
        x[i] += dx[i]
        y[i] += dy[i]
    _sample(second, x, y, after)
    mean_before, mean_after = _mean(before), _mean(after)
    change = contrast = ZERO
    for i in range(len(x)):
        a, b = before[i] - mean_before, after[i] - mean_after
        change += (b - a) * (b - a)
        contrast += a * a + b * b
    return change / (contrast + float32(len(x) * FLAT_CONTRAST**2))


@part
def _head(
    flow: np.ndarray, points: np.ndarray, in_view: np.ndarray, on_face: np.ndarray, motion: np.ndarray
) -> np.float32:
    """Fill `on_face` with `points` in pupil distances, and `motion` with the head's. Returns the fit's error."""
    for i in range(len(points)):
        on_face[i, 0] = (points[i, 0] - CROP_PX / 2) / PX_PER_PD
        on_face[i, 1] = (points[i, 1] - CROP_PX / 2) / PX_PER_PD
        on_face[i, 2] = points[i, 2] / PX_PER_PD
    steady = points[_REGION_COUNT:]
    samples = np.empty((4, len(steady)), np.float32)
    _flow_around(flow, np.zeros(2, np.float32), steady, samples)
    dx, dy = samples[2], samples[3]
    for i in range(len(steady)):
        dx[i] /= float32(PX_PER_PD)
        dy[i] /= float32(PX_PER_PD)
    return fit_head(on_face[_REGION_COUNT:], dx, dy, in_view[_REGION_COUNT:], motion)


@part
def _local_flow(samples: np.ndarray, on_face: np.ndarray, motion: np.ndarray, out: np.ndarray) -> None:
    """Fill the `(2,)` `out` with the mean flow in `samples`, less what head `motion` does at `on_face`."""
    for axis in range(2):
        out[axis] = _mean(samples[2 + axis]) / float32(PX_PER_PD) - head_flow(on_face, motion, axis)


@kernel
def _reduce(
    flows: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    all_points: np.ndarray,
    in_view: np.ndarray,
    region_mdmo: np.ndarray,
    block_mdmo: np.ndarray,
    block_counts: np.ndarray,
    head: np.ndarray,
    head_error: np.ndarray,
    local: np.ndarray,
    mismatch: np.ndarray,
    lids: np.ndarray,
    layout: _Layout,
) -> None:
    on_face = np.empty(all_points.shape[1:], np.float32)
    samples = np.empty((6, len(layout.region_offsets)), np.float32)
    lid_samples = np.empty((4, layout.lid_offsets.shape[1]), np.float32)
    region_counts = np.empty((len(layout.members), _REGION_COUNT, BINS), np.float32)  # `Motion` does not keep them
    for pair in range(len(flows)):
        flow, points = flows[pair], all_points[pair]
        head_error[pair] = _head(flow, points, in_view[pair], on_face, head[pair])
        masked = points[:_PAPER_REGION_COUNT]
        blocks_mdmo(flow, masked, float32(PATCH_PX), layout.members, block_mdmo[pair], block_counts[pair])
        for region in range(_REGION_COUNT):
            _flow_around(flow, points[region], layout.region_offsets, samples)
            _local_flow(samples, on_face[region], head[pair], local[pair, region])
            patch_mdmo(samples[2], samples[3], layout.members, region_mdmo[pair], region_counts, region)
            mismatch[pair, region] = _mismatch(first[pair, 0], second[pair, 0], samples)
        for lid in range(lids.shape[1]):
            eye = _FIRST_EYE + lid % 2
            _flow_around(flow, points[eye], layout.lid_offsets[lid // 2], lid_samples)
            _local_flow(lid_samples, on_face[eye], head[pair], lids[pair, lid])
