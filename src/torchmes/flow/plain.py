"""The steps of TV-L1 in plain torch. They define what the CPU and CUDA kernels must compute.

`state` is `(B, 6, H, W)`: the flow (dx, dy), then the x and the y parts of their dual fields.
`linear` is `(B, 3, H, W)`: gx, gy and c, such that the brightness residual is `c + gx dx + gy dy`.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.flow.schedule import TAU, Level

MIN_SQUARED_GRADIENT = 1e-7
_TINY = 1e-20  # the root has no finite slope at zero; this is far below float32's step at one


def warp(images: Tensor, flow: Tensor, *, padding: str = "border") -> Tensor:
    """Sample `(B, C, H, W)` images at `x + flow`, bicubically."""
    height, width = flow.shape[-2:]
    x, y = _targets(flow)
    grid = torch.stack((x * (2 / (width - 1)) - 1, y * (2 / (height - 1)) - 1), dim=-1)
    return F.grid_sample(images, grid, mode="bicubic", padding_mode=padding, align_corners=True)


def _targets(flow: Tensor) -> tuple[Tensor, Tensor]:
    height, width = flow.shape[-2:]
    columns, rows = torch.arange(width, device=flow.device), torch.arange(height, device=flow.device)
    return flow[:, 0] + columns, flow[:, 1] + rows[:, None]


def _central_gradient(images: Tensor) -> Tensor:
    edged = F.pad(images, (1, 1, 1, 1), mode="replicate")
    return 0.5 * torch.cat(
        (edged[..., 1:-1, 2:] - edged[..., 1:-1, :-2], edged[..., 2:, 1:-1] - edged[..., :-2, 1:-1]), dim=1
    )


def _linear_terms(first: Tensor, warped: Tensor, gradient: Tensor, flow: Tensor) -> Tensor:
    return torch.cat((gradient, warped - first - (gradient * flow).sum(1, keepdim=True)), dim=1)


def linearize(first: Tensor, second: Tensor, flow: Tensor) -> Tensor:
    """Linearise with the mean gradient of both images, which is exact to second order and so needs fewer warps."""
    height, width = flow.shape[-2:]
    warped = warp(second, flow)
    x, y = _targets(flow)
    # Pixels that leave the image say nothing. The weight fades, so that rounding cannot flip it.
    margin = torch.minimum(torch.minimum(x, width - 1 - x), torch.minimum(y, height - 1 - y))
    weight = (margin + 1).clamp(0, 1)[:, None]
    return weight * _linear_terms(first, warped, _central_gradient(0.5 * (first + warped)), flow)


def linearize_like_opencv(first: Tensor, second: Tensor, flow: Tensor) -> Tensor:
    warped = warp(torch.cat((second, _central_gradient(second)), dim=1), flow, padding="zeros")
    return _linear_terms(first, warped[:, :1], warped[:, 1:], flow)


def median5(flow: Tensor) -> Tensor:
    patches = F.pad(flow, (2, 2, 2, 2), mode="replicate").unfold(2, 5, 1).unfold(3, 5, 1)
    return patches.flatten(-2).median(-1).values


def _step(state: Tensor, linear: Tensor, level: Level) -> Tensor:
    flow, dual_x, dual_y = state.split(2, dim=1)
    gradient, constant = linear.split(2, dim=1)
    reach = level.data_weight * level.theta
    residual = constant + (gradient * flow).sum(1, keepdim=True)
    squared = gradient.square().sum(1, keepdim=True).clamp_min(MIN_SQUARED_GRADIENT)
    divergence = dual_x - F.pad(dual_x[..., :-1], (1, 0)) + dual_y - F.pad(dual_y[..., :-1, :], (0, 0, 1, 0))
    flow = flow - (residual / squared).clamp(-reach, reach) * gradient + level.theta * divergence

    along_x = F.pad(flow.diff(dim=-1), (0, 1)) * (TAU / level.theta)
    along_y = F.pad(flow.diff(dim=-2), (0, 0, 0, 1)) * (TAU / level.theta)
    shrink = 1 + (along_x.square() + along_y.square()).clamp_min(_TINY).sqrt()
    return torch.cat((flow, (dual_x + along_x) / shrink, (dual_y + along_y) / shrink), dim=1)


def iterate(state: Tensor, linear: Tensor, level: Level) -> Tensor:
    """Run the level's primal-dual iterations."""
    for _ in range(level.iterations):
        state = _step(state, linear, level)
    return state


def iterate_until(state: Tensor, linear: Tensor, level: Level, tolerance: float) -> tuple[Tensor, Tensor]:
    """Like `iterate`, but a pair stops once its flow's summed squared change is within `tolerance`.

    Returns the state and, per pair, whether it is still moving.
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
