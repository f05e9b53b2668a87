"""Warping one pair's second image by the flow, and linearising about it, as `plain.linearize` does."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import float32, int32, types, uint64
from numba.extending import intrinsic

from torchmes.flow.cpu import ONE, ZERO, copy, part
from torchmes.flow.cpu.iterate import Planes
from torchmes.flow.plain import CUBIC_A

EDGE_PX = 3
"""A bicubic sample from just outside the image reaches this far past its border."""
_TAPS = 4  # along each axis


@part
def replicate_edges(image: np.ndarray, edged: np.ndarray) -> None:
    """Fill `edged` with the `(H, W)` `image`, and repeat its border `EDGE_PX` times on every side."""
    height, width = image.shape
    for y in range(height + 2 * EDGE_PX):
        source = image[min(max(y - EDGE_PX, 0), height - 1)]
        copy(edged[y, EDGE_PX:], source, width)
        for x in range(EDGE_PX):
            edged[y, x] = source[0]
            edged[y, EDGE_PX + width + x] = source[width - 1]


@intrinsic
def _blend_rows(_: Any, out: Any, at: Any, image: Any, corner: Any, stride: Any, weights: Any) -> Any:
    """`out[at : at + 4]` = the sum over k of `weights[k] * image[corner + k * stride :][:4]`, for flat float32 arrays.

    Numba would load these 16 values one by one. Loading them as four short vectors makes warping twice as fast.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        four = ir.VectorType(ir.FloatType(), _TAPS)

        def address(place: int, index: Any) -> Any:
            array = context.make_array(signature.args[place])(context, builder, arguments[place])
            return builder.bitcast(builder.gep(array.data, [index]), four.as_pointer())

        _, at, _, index, stride, weights = arguments
        total = four([-0.0] * _TAPS)
        for row in range(_TAPS):
            weight = four(None)
            for lane in range(_TAPS):
                weight = builder.insert_element(weight, builder.extract_value(weights, row), ir.IntType(32)(lane))
            pixels = builder.load(address(2, index), align=4)
            total = builder.fadd(total, builder.fmul(weight, pixels, flags=["fast"]), flags=["fast"])
            index = builder.add(index, stride)
        builder.store(total, address(0, at), align=4)

    return types.void(out, types.intp, image, types.intp, types.intp, weights), generate


@part
def _cubic_weights(t: np.float32) -> tuple[np.float32, np.float32, np.float32, np.float32]:
    """The weights of four pixels in a line, for a sample that lies `t` past the second."""
    a = float32(CUBIC_A)
    first = a * t * (ONE - t) * (ONE - t)
    second = ((a + float32(2)) * t - (a + float32(3))) * t * t + ONE
    fourth = a * (ONE - t) * t * t
    return first, second, ONE - first - second - fourth, fourth


@part
def _cell(position: np.float32, size: int) -> tuple[np.int32, np.float32]:
    """The pixel after a position, from 0 to `size`, and how far the position lies past the pixel before."""
    # Clamped as an integer, which keeps reads inside the image whatever the flow holds.
    after = max(min(int32(position + ONE), int32(size)), int32(0))
    return after, min(max(position + ONE - float32(after), ZERO), ONE)


@part
def _warp(edged: np.ndarray, height: int, width: int, u: np.ndarray, v: np.ndarray, warped: np.ndarray) -> None:
    """Sample the image at `x + flow`, bicubically: first down each sample's four columns, then across them."""
    image, stride = edged.ravel(), edged.shape[1]
    corners = np.empty(width, np.int32)
    past_x = np.empty(width, np.float32)
    down = np.empty((_TAPS, width), np.float32)
    columns = np.empty(_TAPS * width, np.float32)
    for y in range(height):
        start = (y + 1) * width
        for x in range(width):
            right, past_x[x] = _cell(float32(int32(x)) + u[uint64(start + x)], width)
            below, past_y = _cell(float32(y) + v[uint64(start + x)], height)
            corners[x] = (below + EDGE_PX - 2) * stride + right + EDGE_PX - 2
            down[0, x] = past_y
        for x in range(width):
            down[0, x], down[1, x], down[2, x], down[3, x] = _cubic_weights(down[0, x])
        for x in range(width):
            _blend_rows(columns, _TAPS * x, image, corners[x], stride, (down[0, x], down[1, x], down[2, x], down[3, x]))
        for x in range(width):
            across = _cubic_weights(past_x[x])
            value = ZERO
            for tap in range(_TAPS):
                value += across[tap] * columns[uint64(_TAPS * x + tap)]
            warped[uint64(start + x)] = value


@part
def linearize(first: np.ndarray, edged: np.ndarray, planes: Planes, summed: np.ndarray) -> None:
    """Fill the planes gx, gy and c from the planes u and v.

    Args:
        first: `(H, W)`.
        edged: The second image, from `replicate_edges`.
        planes: As in `flow.cpu.iterate`.
        summed: `(H, W + 2)` of scratch memory.
    """
    height, width = first.shape
    u, v = planes[:2]
    gx, gy, c = planes[6:]
    _warp(edged, height, width, u, v, c)  # c holds the warped image until the last loop
    for y in range(height):
        for x in range(width):
            summed[y, uint64(x + 1)] = first[y, x] + c[uint64((y + 1) * width + x)]
        summed[y, 0] = summed[y, 1]
        summed[y, width + 1] = summed[y, width]

    last_x, last_y = float32(width - 1), float32(height - 1)
    for y in range(height):
        above, below = max(y - 1, 0), min(y + 1, height - 1)
        for x in range(width):
            i = uint64((y + 1) * width + x)
            to_x = float32(int32(x)) + u[i]
            to_y = float32(y) + v[i]
            margin = min(min(to_x, last_x - to_x), min(to_y, last_y - to_y))
            weight = min(max(margin + ONE, ZERO), ONE)
            quarter = weight * float32(0.25)  # half for the images' mean, and half for the central difference
            along_x = quarter * (summed[y, uint64(x + 2)] - summed[y, x])
            along_y = quarter * (summed[below, uint64(x + 1)] - summed[above, uint64(x + 1)])
            c[i] = weight * (c[i] - first[y, x]) - along_x * u[i] - along_y * v[i]
            gx[i] = along_x
            gy[i] = along_y
