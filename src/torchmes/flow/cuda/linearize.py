"""Warping and linearising, as `plain.linearize` does them, in two launches in place of about forty.

The first launch warps the second image. The second needs each pixel's warped neighbours, so it cannot be part of it.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from torchmes.flow.plain import CUBIC_A

BLOCK_PX = 256
"""Pixels to a program: two for each of its threads, which leaves registers for a pixel's 16 samples."""
_CUBIC_A = tl.constexpr(CUBIC_A)
_SIZES = ["height", "width", "blocks", "flow_stride"]  # one compiled kernel serves them all


@triton.jit
def _own_pixels(height: int, width: int, blocks: int, BLOCK: tl.constexpr) -> tuple[tl.tensor, tl.tensor]:
    """This program's pair, and its pixels' flat places. Those past the end repeat the last, so none needs a mask."""
    pair = (tl.program_id(0) // blocks).to(tl.int64)
    at = tl.program_id(0) % blocks * BLOCK + tl.arange(0, BLOCK)
    return pair, tl.minimum(at, height * width - 1)


@triton.jit
def _cubic_weight(past: tl.tensor, tap: tl.constexpr) -> tl.tensor:
    """The weight of pixel `tap` of four in a line, for a sample that lies `past` the second."""
    distance = tl.abs(past + 1 - tap)
    if tap == 1 or tap == 2:
        weight = ((_CUBIC_A + 2) * distance - (_CUBIC_A + 3)) * distance * distance + 1
    else:
        weight = _CUBIC_A * (((distance - 5) * distance + 8) * distance - 4)
    return weight


@triton.jit
def _cell(position: tl.tensor, size: int) -> tuple[tl.tensor, tl.tensor]:
    """The pixel at or before a position, and how far the position lies past it."""
    near = tl.minimum(tl.maximum(position, -2.0), size + 1.0)  # farther out, all four taps are the border anyway
    before = tl.floor(near)
    return before.to(tl.int32), near - before


@triton.jit
def _inside(index: tl.tensor, size: int) -> tl.tensor:
    return tl.minimum(tl.maximum(index, 0), size - 1)


@triton.jit(do_not_specialize=_SIZES)
def _warp_kernel(
    image: tl.tensor,
    flow: tl.tensor,
    out: tl.tensor,
    height: int,
    width: int,
    blocks: int,
    flow_stride: int,
    BLOCK: tl.constexpr,
) -> None:
    pair, at = _own_pixels(height, width, blocks, BLOCK)
    plane = height * width
    image += pair * plane
    flow += pair * flow_stride
    left, past_x = _cell(at % width + tl.load(flow + at), width)
    top, past_y = _cell(at // width + tl.load(flow + plane + at), height)

    value = tl.zeros((BLOCK,), tl.float32)
    for row in tl.static_range(4):
        line = image + _inside(top + row - 1, height) * width
        along_row = tl.zeros((BLOCK,), tl.float32)
        for column in tl.static_range(4):
            along_row += _cubic_weight(past_x, column) * tl.load(line + _inside(left + column - 1, width))
        value += _cubic_weight(past_y, row) * along_row
    tl.store(out + pair * plane + at, value)


@triton.jit
def _difference(first: tl.tensor, warped: tl.tensor, before: tl.tensor, after: tl.tensor) -> tl.tensor:
    """Half the change of both images' mean, from the pixels `before` to the pixels `after`."""
    first_change = tl.load(first + after) - tl.load(first + before)
    warped_change = tl.load(warped + after) - tl.load(warped + before)
    return 0.25 * (first_change + warped_change)


@triton.jit(do_not_specialize=_SIZES)
def _terms_kernel(
    first: tl.tensor,
    warped: tl.tensor,
    flow: tl.tensor,
    out: tl.tensor,
    height: int,
    width: int,
    blocks: int,
    flow_stride: int,
    BLOCK: tl.constexpr,
) -> None:
    pair, at = _own_pixels(height, width, blocks, BLOCK)
    plane = height * width
    first += pair * plane
    warped += pair * plane
    flow += pair * flow_stride
    y, x = at // width, at % width
    u, v = tl.load(flow + at), tl.load(flow + plane + at)

    margin_x = tl.minimum(x + u, width - 1 - (x + u))
    margin_y = tl.minimum(y + v, height - 1 - (y + v))
    weight = tl.clamp(tl.minimum(margin_x, margin_y) + 1, 0.0, 1.0)
    gx = _difference(first, warped, y * width + _inside(x - 1, width), y * width + _inside(x + 1, width))
    gy = _difference(first, warped, _inside(y - 1, height) * width + x, _inside(y + 1, height) * width + x)
    c = tl.load(warped + at) - tl.load(first + at) - gx * u - gy * v

    out += pair * 3 * plane
    tl.store(out + at, weight * gx)
    tl.store(out + plane + at, weight * gy)
    tl.store(out + 2 * plane + at, weight * c)


def linearize(first: Tensor, second: Tensor, flow: Tensor) -> Tensor:
    """`plain.linearize`. `flow` may be the first two planes of a state, which are then read where they lie."""
    pairs, _, height, width = first.shape
    first, second = first.contiguous(), second.contiguous()
    if not flow[:1].is_contiguous():
        flow = flow.contiguous()
    warped = torch.empty_like(second)
    linear = first.new_empty(pairs, 3, height, width)
    blocks = triton.cdiv(height * width, BLOCK_PX)
    sizes = height, width, blocks, flow.stride(0)
    with torch.cuda.device_of(first):
        _warp_kernel[(pairs * blocks,)](second, flow, warped, *sizes, BLOCK=BLOCK_PX)
        _terms_kernel[(pairs * blocks,)](first, warped, flow, linear, *sizes, BLOCK=BLOCK_PX)
    return linear
