"""The primal-dual iterations, as `plain.iterate` does them.

A program keeps one tile in registers for several iterations. Each iteration spoils one more pixel at the tile's
inner edges, so tiles overlap by that halo and store only what is still right.
"""

from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from torchmes.flow.plain import MIN_SQUARED_GRADIENT
from torchmes.flow.schedule import TAU, Level

ITERATIONS_PER_LAUNCH = 10
"""More would save memory traffic and widen the halos. Chosen by counting both, not by timing a card."""
WARPS_BY_TILE = {32: 4, 64: 16}
"""For each side of a tile, the groups of 32 threads that give each thread 8 pixels, which fit its registers."""
_MIN_SQUARED_GRADIENT = tl.constexpr(MIN_SQUARED_GRADIENT)


@triton.jit
def _shifted(tile: tl.tensor, by: tl.constexpr, axis: tl.constexpr, TILE: tl.constexpr) -> tl.tensor:
    """`tile[i + by]` along an axis, wrapping round."""
    index = (tl.arange(0, TILE) + by) & (TILE - 1)
    return tl.gather(tile, tl.broadcast_to(tl.expand_dims(index, 1 - axis), (TILE, TILE)), axis)


@triton.jit
def _moved_duals(
    flow: tl.tensor, dual_x: tl.tensor, dual_y: tl.tensor, rate_x: tl.tensor, rate_y: tl.tensor, TILE: tl.constexpr
) -> tuple[tl.tensor, tl.tensor]:
    """The dual step for one part of the flow."""
    along_x = (_shifted(flow, 1, 1, TILE) - flow) * rate_x
    along_y = (_shifted(flow, 1, 0, TILE) - flow) * rate_y
    shrink = 1 / (1 + tl.sqrt(along_x * along_x + along_y * along_y))
    return (dual_x + along_x) * shrink, (dual_y + along_y) * shrink


@triton.jit(do_not_specialize=["height", "width", "tiles_x", "tiles", "halo", "iterations"])
def _iterate_kernel(
    state: tl.tensor,
    linear: tl.tensor,
    out: tl.tensor,
    height: int,
    width: int,
    tiles_x: int,
    tiles: int,
    halo: int,
    iterations: int,
    reach: float,
    theta: float,
    rate: float,
    TILE: tl.constexpr,
) -> None:
    pair = (tl.program_id(0) // tiles).to(tl.int64)
    tile = tl.program_id(0) % tiles
    top = tile // tiles_x * (TILE - 2 * halo)
    left = tile % tiles_x * (TILE - 2 * halo)
    rows, columns = tl.arange(0, TILE)[:, None], tl.arange(0, TILE)[None, :]
    y, x = top + rows, left + columns
    inside = (y < height) & (x < width)
    at = y * width + x
    plane = height * width

    state += pair * 6 * plane
    linear += pair * 3 * plane
    u, v = tl.load(state + at, inside, 0.0), tl.load(state + plane + at, inside, 0.0)
    ux, vx = tl.load(state + 2 * plane + at, inside, 0.0), tl.load(state + 3 * plane + at, inside, 0.0)
    uy, vy = tl.load(state + 4 * plane + at, inside, 0.0), tl.load(state + 5 * plane + at, inside, 0.0)
    gx, gy = tl.load(linear + at, inside, 0.0), tl.load(linear + plane + at, inside, 0.0)
    c = tl.load(linear + 2 * plane + at, inside, 0.0)
    # Duals are held at zero in the tile's last row and column, which makes the wrapped shifts right at the border.
    more_x = (x < width - 1) & (columns < TILE - 1)
    more_y = (y < height - 1) & (rows < TILE - 1)
    ux, vx = tl.where(more_x, ux, 0.0), tl.where(more_x, vx, 0.0)
    uy, vy = tl.where(more_y, uy, 0.0), tl.where(more_y, vy, 0.0)
    rate_x, rate_y = tl.where(more_x, rate, 0.0), tl.where(more_y, rate, 0.0)

    while iterations > 0:
        iterations -= 1
        residual = c + gx * u + gy * v
        step = tl.clamp(residual / tl.maximum(gx * gx + gy * gy, _MIN_SQUARED_GRADIENT), -reach, reach)
        u += theta * (ux - _shifted(ux, -1, 1, TILE)) - step * gx
        u += theta * (uy - _shifted(uy, -1, 0, TILE))
        v += theta * (vx - _shifted(vx, -1, 1, TILE)) - step * gy
        v += theta * (vy - _shifted(vy, -1, 0, TILE))
        ux, uy = _moved_duals(u, ux, uy, rate_x, rate_y, TILE)
        vx, vy = _moved_duals(v, vx, vy, rate_x, rate_y, TILE)

    # `iterations` is zero now. Adding it stops the compiler from keeping addresses in registers through the loop.
    rows, columns = rows + iterations, columns + iterations
    y, x = top + rows, left + columns
    at = y * width + x
    unspoilt_y = ((rows >= halo) | (top == 0)) & ((rows < TILE - halo) | (top + TILE >= height)) & (y < height)
    unspoilt_x = ((columns >= halo) | (left == 0)) & ((columns < TILE - halo) | (left + TILE >= width)) & (x < width)
    keep = unspoilt_y & unspoilt_x
    out += pair * 6 * plane
    tl.store(out + at, u, keep)
    tl.store(out + plane + at, v, keep)
    tl.store(out + 2 * plane + at, ux, keep)
    tl.store(out + 3 * plane + at, vx, keep)
    tl.store(out + 4 * plane + at, uy, keep)
    tl.store(out + 5 * plane + at, vy, keep)


class Tiling(NamedTuple):
    """How an image is cut into overlapping squares."""

    side: int
    halo: int
    """The pixels at a tile's inner edges that one launch spoils. Zero if one tile holds the image."""
    down: int
    across: int


def tiling(height: int, width: int) -> Tiling:
    """The tiles for an image of this `height` and `width`."""
    longest = max(height, width)
    side = min((size for size in WARPS_BY_TILE if size >= longest), default=max(WARPS_BY_TILE))
    halo = 0 if longest <= side else ITERATIONS_PER_LAUNCH
    down, across = (1 + triton.cdiv(max(length - side, 0), side - 2 * halo) for length in (height, width))
    return Tiling(side, halo, down, across)


def iterate(state: Tensor, linear: Tensor, level: Level) -> Tensor:
    """`plain.iterate`, with its `state`, `linear` and `level`. Images that fit a tile take one launch."""
    pairs, _, height, width = state.shape
    side, halo, down, across = tiling(height, width)
    state, linear = state.contiguous(), linear.contiguous()
    remaining = level.iterations
    with torch.cuda.device_of(state):
        while remaining:
            count = min(remaining, halo or remaining)
            out = torch.empty_like(state)
            _iterate_kernel[(pairs * down * across,)](
                state, linear, out, height, width, across, down * across, halo, count,
                float(level.data_weight * level.theta), float(level.theta), TAU / level.theta,
                TILE=side, num_warps=WARPS_BY_TILE[side],
            )  # fmt: skip
            state = out
            remaining -= count
    return state
