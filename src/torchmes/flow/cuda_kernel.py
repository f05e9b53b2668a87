"""TV-L1 iterations for CUDA in Triton. `plain.iterate` defines the results.

A program keeps one tile in registers for several iterations. Each iteration spoils one more pixel at the tile's
inner edges, so tiles overlap by that halo and store only what is still right.
"""

from contextlib import nullcontext

import torch
import triton
import triton.language as tl
from torch import Tensor

from torchmes.flow.plain import MIN_SQUARED_GRADIENT
from torchmes.flow.schedule import TAU, Level

ITERATIONS_PER_LAUNCH = 10
WARPS_BY_TILE = {32: 4, 64: 16}
_MIN_SQUARED_GRADIENT = tl.constexpr(MIN_SQUARED_GRADIENT)


@triton.jit
def _shifted(tile: tl.tensor, by: tl.constexpr, axis: tl.constexpr, TILE: tl.constexpr) -> tl.tensor:
    """`tile[i + by]` along an axis, wrapping round."""
    index = (tl.arange(0, TILE) + by) & (TILE - 1)
    return tl.gather(tile, tl.broadcast_to(tl.expand_dims(index, 1 - axis), (TILE, TILE)), axis)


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
    pair, tile = (tl.program_id(0) // tiles).to(tl.int64), tl.program_id(0) % tiles
    top, left = tile // tiles_x * (TILE - 2 * halo), tile % tiles_x * (TILE - 2 * halo)
    rows, columns = tl.arange(0, TILE)[:, None], tl.arange(0, TILE)[None, :]
    y, x = top + rows, left + columns
    inside, at, plane = (y < height) & (x < width), y * width + x, height * width

    state += pair * 6 * plane
    linear += pair * 3 * plane
    u, v = tl.load(state + at, inside, 0.0), tl.load(state + plane + at, inside, 0.0)
    ux, vx = tl.load(state + 2 * plane + at, inside, 0.0), tl.load(state + 3 * plane + at, inside, 0.0)
    uy, vy = tl.load(state + 4 * plane + at, inside, 0.0), tl.load(state + 5 * plane + at, inside, 0.0)
    gx, gy = tl.load(linear + at, inside, 0.0), tl.load(linear + plane + at, inside, 0.0)
    c = tl.load(linear + 2 * plane + at, inside, 0.0)
    # Duals are held at zero in the tile's last row and column, which makes the wrapped shifts right at the border.
    more_x, more_y = (x < width - 1) & (columns < TILE - 1), (y < height - 1) & (rows < TILE - 1)
    ux, vx = tl.where(more_x, ux, 0.0), tl.where(more_x, vx, 0.0)
    uy, vy = tl.where(more_y, uy, 0.0), tl.where(more_y, vy, 0.0)
    rate_x, rate_y = tl.where(more_x, rate, 0.0), tl.where(more_y, rate, 0.0)

    while iterations > 0:
        iterations -= 1
        step = tl.clamp((c + gx * u + gy * v) / tl.maximum(gx * gx + gy * gy, _MIN_SQUARED_GRADIENT), -reach, reach)
        u += theta * (ux - _shifted(ux, -1, 1, TILE)) - step * gx
        u += theta * (uy - _shifted(uy, -1, 0, TILE))
        v += theta * (vx - _shifted(vx, -1, 1, TILE)) - step * gy
        v += theta * (vy - _shifted(vy, -1, 0, TILE))

        along_x, along_y = (_shifted(u, 1, 1, TILE) - u) * rate_x, (_shifted(u, 1, 0, TILE) - u) * rate_y
        shrink = 1 / (1 + tl.sqrt(along_x * along_x + along_y * along_y))
        ux, uy = (ux + along_x) * shrink, (uy + along_y) * shrink
        along_x, along_y = (_shifted(v, 1, 1, TILE) - v) * rate_x, (_shifted(v, 1, 0, TILE) - v) * rate_y
        shrink = 1 / (1 + tl.sqrt(along_x * along_x + along_y * along_y))
        vx, vy = (vx + along_x) * shrink, (vy + along_y) * shrink

    # `iterations` is zero now. Adding it stops the compiler from keeping addresses in registers through the loop.
    rows, columns = rows + iterations, columns + iterations
    y, x = top + rows, left + columns
    at = y * width + x
    right_y = ((rows >= halo) | (top == 0)) & ((rows < TILE - halo) | (top + TILE >= height)) & (y < height)
    right_x = ((columns >= halo) | (left == 0)) & ((columns < TILE - halo) | (left + TILE >= width)) & (x < width)
    keep = right_y & right_x
    out += pair * 6 * plane
    tl.store(out + at, u, keep)
    tl.store(out + plane + at, v, keep)
    tl.store(out + 2 * plane + at, ux, keep)
    tl.store(out + 3 * plane + at, vx, keep)
    tl.store(out + 4 * plane + at, uy, keep)
    tl.store(out + 5 * plane + at, vy, keep)


def tiling(height: int, width: int) -> tuple[int, int, int, int]:
    """A tile's side, its halo, and how many tiles there are down and across."""
    longest = max(height, width)
    tile = min((size for size in WARPS_BY_TILE if size >= longest), default=max(WARPS_BY_TILE))
    halo = 0 if longest <= tile else ITERATIONS_PER_LAUNCH
    tiles_y, tiles_x = (1 + triton.cdiv(max(side - tile, 0), tile - 2 * halo) for side in (height, width))
    return tile, halo, tiles_y, tiles_x


def iterate(state: Tensor, linear: Tensor, level: Level) -> Tensor:
    """`plain.iterate`, in one launch for images that fit a tile and in one per few iterations otherwise."""
    pairs, _, height, width = state.shape
    tile, halo, tiles_y, tiles_x = tiling(height, width)
    state, linear = state.contiguous(), linear.contiguous()
    remaining = level.iterations
    with torch.cuda.device(state.device) if state.is_cuda else nullcontext():
        while remaining:
            count = min(remaining, halo or remaining)
            out = torch.empty_like(state)
            _iterate_kernel[(pairs * tiles_y * tiles_x,)](
                state, linear, out, height, width, tiles_x, tiles_y * tiles_x, halo, count,
                level.data_weight * level.theta, level.theta, TAU / level.theta,
                TILE=tile, num_warps=WARPS_BY_TILE[tile],
            )  # fmt: skip
            state, remaining = out, remaining - count
    return state
