"""The steps of TV-L1 in plain torch. They define what the CPU and CUDA kernels must compute.

Images are `(B, 1, H, W)` grey levels from 0 to 255, and flow is `(B, 2, H, W)` in pixels.
`state` is `(B, 6, H, W)`: the flow (dx, dy), then the x and the y parts of their dual fields.
`linear` is `(B, 3, H, W)`: gx, gy and c, such that the brightness residual is `c + gx dx + gy dy`.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.flow.schedule import TAU, Level

MIN_SQUARED_GRADIENT = 1e-7
"""Keeps a flat patch from dividing by zero. It is about float32's epsilon, which OpenCV uses."""
CUBIC_A = -0.75
"""The shape of the bicubic kernel in torch and in OpenCV."""
_TINY = 1e-20  # the root has no finite slope at zero; this is far below float32's step at one


def resized(images: Tensor, size: tuple[int, int]) -> Tensor:
    """`images` shrunk to `size`, which is a height and a width, without aliasing."""
    return F.interpolate(images, size, mode="bilinear", antialias=True)


def enlarged(flow: Tensor, size: tuple[int, int], gain: float) -> Tensor:
    """A coarser level's `flow` at `size`. `gain` turns that level's pixels into the new ones."""
    return F.interpolate(flow * gain, size, mode="bilinear")


def warp(images: Tensor, flow: Tensor, *, padding: str = "border") -> Tensor:
    """Sample `(B, C, H, W)` `images` at `x + flow`, bicubically. `padding` is `grid_sample`'s padding mode."""
    height, width = flow.shape[-2:]
    x, y = _targets(flow)
    grid = torch.stack((x * (2 / (width - 1)) - 1, y * (2 / (height - 1)) - 1), dim=-1)
    return F.grid_sample(images, grid, mode="bicubic", padding_mode=padding, align_corners=True)


def _targets(flow: Tensor) -> tuple[Tensor, Tensor]:
    """The x and the y, each `(B, H, W)`, that each pixel moves to."""
    height, width = flow.shape[-2:]
    columns = torch.arange(width, device=flow.device)
    rows = torch.arange(height, device=flow.device)
    return flow[:, 0] + columns, flow[:, 1] + rows[:, None]


def _central_gradient(images: Tensor) -> Tensor:
    edged = F.pad(images, (1, 1, 1, 1), mode="replicate")
    along_x = edged[..., 1:-1, 2:] - edged[..., 1:-1, :-2]
    along_y = edged[..., 2:, 1:-1] - edged[..., :-2, 1:-1]
    return 0.5 * torch.cat((along_x, along_y), dim=1)


def _linear_terms(first: Tensor, warped: Tensor, gradient: Tensor, flow: Tensor) -> Tensor:
    constant = warped - first - (gradient * flow).sum(1, keepdim=True)
    return torch.cat((gradient, constant), dim=1)


def linearize(first: Tensor, second: Tensor, flow: Tensor) -> Tensor:
    """`linear` about `flow`, from both images' mean gradient. That is exact to second order, so needs fewer warps."""
    height, width = flow.shape[-2:]
    warped = warp(second, flow)
    gradient = _central_gradient(0.5 * (first + warped))
    # Pixels that leave the image say nothing. The weight fades, so that rounding cannot flip it.
    x, y = _targets(flow)
    margin = torch.minimum(torch.minimum(x, width - 1 - x), torch.minimum(y, height - 1 - y))
    weight = (margin + 1).clamp(0, 1)[:, None]
    return weight * _linear_terms(first, warped, gradient, flow)


def linearize_like_opencv(first: Tensor, second: Tensor, flow: Tensor) -> Tensor:
    """`linear` about `flow`, from the second image's gradient, which is warped with it."""
    warped = warp(torch.cat((second, _central_gradient(second)), dim=1), flow, padding="zeros")
    return _linear_terms(first, warped[:, :1], warped[:, 1:], flow)


def median5(flow: Tensor) -> Tensor:
    """The median of `flow` over 5x5 pixels."""
    patches = F.pad(flow, (2, 2, 2, 2), mode="replicate").unfold(2, 5, 1).unfold(3, 5, 1)
    return patches.flatten(-2).median(-1).values


def new_state(flow: Tensor) -> Tensor:
    """The `state` that a level starts from: `flow`, and duals of zero."""
    return F.pad(flow, (0, 0, 0, 0, 0, 4))


def _step(state: Tensor, linear: Tensor, level: Level) -> Tensor:
    """One iteration of Zach, Pock and Bischof (2007): fit the brightness, smooth the flow, and update the duals."""
    flow, dual_x, dual_y = state.split(2, dim=1)
    gradient, constant = linear.split(2, dim=1)
    reach = level.data_weight * level.theta
    residual = constant + (gradient * flow).sum(1, keepdim=True)
    squared_gradient = gradient.square().sum(1, keepdim=True).clamp_min(MIN_SQUARED_GRADIENT)
    step = (residual / squared_gradient).clamp(-reach, reach)
    divergence = dual_x - F.pad(dual_x[..., :-1], (1, 0)) + dual_y - F.pad(dual_y[..., :-1, :], (0, 0, 1, 0))
    flow = flow - step * gradient + level.theta * divergence

    rate = TAU / level.theta
    along_x = F.pad(flow.diff(dim=-1), (0, 1)) * rate
    along_y = F.pad(flow.diff(dim=-2), (0, 0, 0, 1)) * rate
    shrink = 1 + (along_x.square() + along_y.square()).clamp_min(_TINY).sqrt()
    return torch.cat((flow, (dual_x + along_x) / shrink, (dual_y + along_y) / shrink), dim=1)


def iterate(state: Tensor, linear: Tensor, level: Level) -> Tensor:
    """The `state` after the `level`'s iterations for one warp."""
    for _ in range(level.iterations):
        state = _step(state, linear, level)
    return state


def iterate_until(state: Tensor, linear: Tensor, level: Level, tolerance: float) -> tuple[Tensor, Tensor]:
    """Like `iterate` on `state`, `linear` and `level`, but each pair stops by itself.

    It does once its flow's summed squared change is within `tolerance`. Returns the state and, per pair, whether
    it is still moving.
    """
    moving = torch.ones(len(state), dtype=torch.bool, device=state.device)
    for _ in range(level.iterations):
        stepped = _step(state, linear, level)
        change = (stepped[:, :2] - state[:, :2]).square().sum((1, 2, 3))
        state = torch.where(moving[:, None, None, None], stepped, state)
        moving = moving & (change > tolerance)
        if not moving.any():
            break
    return state, moving


class Steps(NamedTuple):
    """The two steps that a level repeats. A kernel can take the place of either."""

    linearize: Callable[[Tensor, Tensor, Tensor], Tensor] = linearize
    iterate: Callable[[Tensor, Tensor, Level], Tensor] = iterate


def refine(first: Tensor, second: Tensor, flow: Tensor, level: Level, steps: Steps) -> Tensor:
    """The flow from `first` to `second` after all of a `level`'s warps and iterations, starting from `flow`."""
    state = new_state(flow)
    for _ in range(level.warps):
        linear = steps.linearize(first, second, state[:, :2])
        state = steps.iterate(state, linear, level)
    return state[:, :2]
