"""The coarse-to-fine TV-L1 solver."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from importlib.util import find_spec

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.flow import plain
from torchmes.flow.schedule import MIN_LEVEL_PX, TUNED, Level, Schedule

_OPENCV_EPSILON = 0.01
_OPENCV_MEDIAN_EVERY = 30

Iterate = Callable[[Tensor, Tensor, Level], Tensor]


def tvl1(a: Tensor, b: Tensor, *, schedule: Schedule = TUNED, kernels: bool = True) -> Tensor:
    """TV-L1 optical flow, such that `a(x) = b(x + flow)`.

    Args:
        a, b: `(B, 1, H, W)`, uint8 or float in [0, 1], on one device.
        schedule: `TUNED`, or `REFERENCE` for OpenCV's defaults.
        kernels: False runs plain torch in place of the Numba or Triton kernel.

    Returns:
        `(B, 2, H, W)` float32, dx then dy, in pixels. If an image needs a gradient, plain torch runs and passes it.

    >>> ramp = torch.sin(torch.arange(40.0) / 3) / 2 + 0.5
    >>> image = (ramp[:, None] * ramp)[None, None]
    >>> flow = tvl1(image[..., 2:], image[..., :-2])
    >>> round(flow[0, 0].median().item(), 1)
    2.0
    """
    if a.shape != b.shape or a.ndim != 4 or a.shape[1] != 1 or min(a.shape[2:]) < 2:
        raise ValueError(
            f"expected two (B, 1, H, W) tensors of one shape with H, W >= 2, got {tuple(a.shape)} and {tuple(b.shape)}"
        )
    if a.device != b.device:
        raise ValueError(f"expected both images on one device, got {a.device} and {b.device}")
    needs_gradient = torch.is_grad_enabled() and (a.requires_grad or b.requires_grad)
    return solve(pyramid(a, schedule), pyramid(b, schedule), schedule, kernels=kernels and not needs_gradient)


def grey_levels(images: Tensor) -> Tensor:
    """uint8, or float in [0, 1], as float32 from 0 to 255."""
    if images.dtype == torch.uint8:
        return images.float()
    if not images.is_floating_point():
        raise ValueError(f"expected uint8 images or floats in [0, 1], got {images.dtype}")
    return images.float() * 255


def pyramid(images: Tensor, schedule: Schedule) -> list[Tensor]:
    """`(B, 1, H, W)` images at each level, full size first."""
    levels = [grey_levels(images)]
    while len(levels) < schedule.max_levels:
        height, width = (round(side * schedule.scale_step) for side in levels[-1].shape[2:])
        if min(height, width) < MIN_LEVEL_PX:
            break
        if schedule.like_opencv:
            # OpenCV rounds the size where torch floors it, so resize a little more and cut.
            edged = F.pad(levels[-1], (0, 2, 0, 2), mode="replicate")
            levels.append(F.interpolate(edged, scale_factor=schedule.scale_step, mode="bilinear")[..., :height, :width])
        else:
            levels.append(F.interpolate(levels[-1], (height, width), mode="bilinear", antialias=True))
    return levels


def solve(first: Sequence[Tensor], second: Sequence[Tensor], schedule: Schedule, *, kernels: bool = True) -> Tensor:
    """Flow `(B, 2, H, W)` between two pyramids."""
    flow = first[-1].new_zeros(len(first[-1]), 2, *first[-1].shape[2:])
    for depth in reversed(range(len(first))):
        a, b, level = first[depth], second[depth], schedule.level(depth)
        if a.shape[2:] != flow.shape[2:]:
            flow = F.interpolate(flow / schedule.scale_step, a.shape[2:], mode="bilinear")
        if schedule.like_opencv:
            flow = _refine_like_opencv(a, b, flow, level, kernels)
        elif kernels and a.is_cpu:
            from torchmes.flow import cpu_kernel

            flow = cpu_kernel.refine(a, b, flow, level)
        else:
            flow = refine(a, b, flow, level, _cuda_iterate() if kernels and a.is_cuda else plain.iterate)
    return flow.contiguous()


@cache
def _cuda_iterate() -> Iterate:
    if find_spec("triton") is None:  # torch for Windows comes without it
        return plain.iterate
    from torchmes.flow import cuda_kernel

    return cuda_kernel.iterate


def refine(first: Tensor, second: Tensor, flow: Tensor, level: Level, iterate: Iterate) -> Tensor:
    """All warps and iterations of one level."""
    state = F.pad(flow, (0, 0, 0, 0, 0, 4))
    for _ in range(level.warps):
        state = iterate(state, plain.linearize(first, second, state[:, :2]), level)
    return state[:, :2]


def _refine_like_opencv(first: Tensor, second: Tensor, flow: Tensor, level: Level, kernels: bool) -> Tensor:
    iterate_until = plain.iterate_until
    if kernels and first.is_cpu:
        from torchmes.flow.cpu_kernel import iterate_until

    tolerance = _OPENCV_EPSILON**2 * flow.shape[2] * flow.shape[3]
    one_round = replace(level, iterations=_OPENCV_MEDIAN_EVERY)
    state = F.pad(flow, (0, 0, 0, 0, 0, 4))
    for _ in range(level.warps):
        linear = plain.linearize_like_opencv(first, second, state[:, :2])
        pairs = torch.arange(len(state), device=state.device)
        for _ in range(level.iterations // _OPENCV_MEDIAN_EVERY):
            filtered = torch.cat((plain.median5(state[pairs, :2]), state[pairs, 2:]), dim=1)
            state[pairs], moving = iterate_until(filtered, linear[pairs], one_round, tolerance)
            pairs = pairs[moving]
            if not len(pairs):
                break
    return state[:, :2]
