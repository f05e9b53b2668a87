"""The coarse-to-fine TV-L1 solver."""

from collections.abc import Sequence
from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.flow import plain
from torchmes.flow.checked import cuda_steps
from torchmes.flow.schedule import MIN_LEVEL_PX, TUNED, Level, Schedule

# The defaults of OpenCV's DualTVL1.
_OPENCV_EPSILON = 0.01
_OPENCV_MEDIAN_EVERY = 30


def tvl1(a: Tensor, b: Tensor, *, schedule: Schedule = TUNED, kernels: bool = True) -> Tensor:
    """TV-L1 optical flow, such that `a(x) = b(x + flow)`.

    Args:
        a, b: `(B, 1, H, W)`, uint8 or float in [0, 1], on one device.
        schedule: `TUNED`, or `REFERENCE` for OpenCV's defaults.
        kernels: False runs plain torch in place of the Numba or Triton kernel.

    Returns:
        `(B, 2, H, W)` float32, dx then dy, in pixels. If an image needs a gradient, plain torch runs and passes it.
        `REFERENCE` refuses such an image, as its hundreds of iterations turn gradients into noise.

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
    if needs_gradient and schedule.like_opencv:
        raise ValueError("the reference schedule has no usable gradients; use flow.TUNED, or detach the images")
    kernels = kernels and not needs_gradient
    first, second = (pyramid(images, schedule, kernels=kernels) for images in (a, b))
    return solve(first, second, schedule, kernels=kernels)


def grey_levels(images: Tensor) -> Tensor:
    """`images`, uint8 or float in [0, 1], as float32 from 0 to 255."""
    if images.dtype == torch.uint8:
        return images.float()
    if not images.is_floating_point():
        raise ValueError(f"expected uint8 images or floats in [0, 1], got {images.dtype}")
    return images.float() * 255


def pyramid(images: Tensor, schedule: Schedule, *, kernels: bool = True) -> list[Tensor]:
    """The grey levels of `(B, 1, H, W)` `images` at each level of a `schedule`, full size first."""
    resized = plain.resized
    if kernels and images.is_cpu:
        from torchmes.flow.cpu.resample import resized  # Numba is slow to import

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
            levels.append(resized(levels[-1], (height, width)))
    return levels


def solve(first: Sequence[Tensor], second: Sequence[Tensor], schedule: Schedule, *, kernels: bool = True) -> Tensor:
    """Flow `(B, 2, H, W)` between the pyramids `first` and `second`. `schedule` and `kernels` are `tvl1`'s."""
    coarsest = first[-1]
    flow = coarsest.new_zeros(len(coarsest), 2, *coarsest.shape[2:])
    gain = 1 / schedule.scale_step
    for depth in reversed(range(len(first))):
        a, b = first[depth], second[depth]
        level = schedule.level(depth)
        size = a.shape[2], a.shape[3]
        if schedule.like_opencv:
            flow = _refine_like_opencv(a, b, plain.enlarged(flow, size, gain), level, kernels)
        elif kernels and a.is_cpu:
            from torchmes.flow.cpu.refine import refine

            flow = refine(a, b, flow, level, gain)
        else:
            steps = cuda_steps(a.device) if kernels and a.is_cuda else plain.Steps()
            flow = plain.refine(a, b, plain.enlarged(flow, size, gain), level, steps)
    return flow.contiguous()


def _refine_like_opencv(first: Tensor, second: Tensor, flow: Tensor, level: Level, kernels: bool) -> Tensor:
    """Like `plain.refine`, but with a median filter before each round of iterations, until a pair's flow settles."""
    iterate_until = plain.iterate_until
    if kernels and first.is_cpu:
        from torchmes.flow.cpu.refine import iterate_until

    tolerance = _OPENCV_EPSILON**2 * flow.shape[2] * flow.shape[3]
    one_round = replace(level, iterations=_OPENCV_MEDIAN_EVERY)
    state = plain.new_state(flow)
    for _ in range(level.warps):
        linear = plain.linearize_like_opencv(first, second, state[:, :2])
        unsettled = torch.arange(len(state), device=state.device)
        for _ in range(level.iterations // _OPENCV_MEDIAN_EVERY):
            filtered = torch.cat((plain.median5(state[unsettled, :2]), state[unsettled, 2:]), dim=1)
            iterated, moving = iterate_until(filtered, linear[unsettled], one_round, tolerance)
            state[unsettled] = iterated
            unsettled = unsettled[moving]
            if not len(unsettled):
                break
    return state[:, :2]
