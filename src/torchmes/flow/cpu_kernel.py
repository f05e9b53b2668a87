"""TV-L1 for the CPU in Numba. `plain` defines the results.

Each pair is solved in scratch memory that fits the core's cache. Images are flat, so that one long loop
vectorises over several rows. The x dual is always zero in the last column, and a guard row of zeros lies
above the image, so the divergence needs no border cases.
"""

import numpy as np
import torch
from numba import float32, njit, uint64
from torch import Tensor

from torchmes.flow.plain import MIN_SQUARED_GRADIENT
from torchmes.flow.schedule import TAU, Level
from torchmes.threads import over_batch

_kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
_BAND_PX = 1024
_EDGE_PX = 3
_CUBIC_A = -0.75
_ZERO, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)


@_kernel
def _primal(
    planes: tuple[np.ndarray, ...], start: int, count: int, width: int, reach: np.float32, theta: np.float32
) -> np.float32:
    u, v, ux, vx, uy, vy, gx, gy, c = planes
    change = _ZERO
    for offset in range(count):
        i, left, up = uint64(start + offset), uint64(start + offset - 1), uint64(start + offset - width)
        residual = c[i] + gx[i] * u[i] + gy[i] * v[i]
        step = min(max(residual / max(gx[i] * gx[i] + gy[i] * gy[i], float32(MIN_SQUARED_GRADIENT)), -reach), reach)
        du = theta * (ux[i] - ux[left] + uy[i] - uy[up]) - step * gx[i]
        dv = theta * (vx[i] - vx[left] + vy[i] - vy[up]) - step * gy[i]
        u[i] += du
        v[i] += dv
        change += du * du + dv * dv
    return change


@_kernel
def _dual(
    planes: tuple[np.ndarray, ...], start: int, count: int, width: int, rate_x: np.ndarray, rate_y: np.float32
) -> None:
    u, v, ux, vx, uy, vy = planes[:6]
    for offset in range(count):
        i, right, down = uint64(start + offset), uint64(start + offset + 1), uint64(start + offset + width)
        u_x, v_x = (u[right] - u[i]) * rate_x[uint64(offset)], (v[right] - v[i]) * rate_x[uint64(offset)]
        u_y, v_y = (u[down] - u[i]) * rate_y, (v[down] - v[i]) * rate_y
        shrink_u, shrink_v = _ONE + np.sqrt(u_x * u_x + u_y * u_y), _ONE + np.sqrt(v_x * v_x + v_y * v_y)
        both = _ONE / (shrink_u * shrink_v)
        ux[i], uy[i] = (ux[i] + u_x) * (both * shrink_v), (uy[i] + u_y) * (both * shrink_v)
        vx[i], vy[i] = (vx[i] + v_x) * (both * shrink_u), (vy[i] + v_y) * (both * shrink_u)


@_kernel
def _iterate(
    planes: tuple[np.ndarray, ...], shape: tuple[int, int], iterations: int, weight: float, theta: float, stop: float
) -> bool:
    height, width = shape
    band = max(1, _BAND_PX // width)
    rate = float32(TAU / theta)
    rate_x = np.full(band * width, rate)
    rate_x[width - 1 :: width] = 0
    for _ in range(iterations):
        change = _ZERO
        for row in range(0, height, band):
            rows = min(band, height - row)
            change += _primal(planes, (row + 1) * width, rows * width, width, float32(weight * theta), float32(theta))
            # The dual lags one row behind, as it needs the new flow of the row below.
            above = max(row - 1, 0)
            _dual(planes, (above + 1) * width, (row + rows - 1 - above) * width, width, rate_x, rate)
        _dual(planes, height * width, width, width, rate_x, _ZERO)
        if change <= stop:
            return False
    return True


@_kernel
def _cubic_weights(t: np.float32) -> tuple[np.float32, np.float32, np.float32, np.float32]:
    s, a = _ONE - t, float32(_CUBIC_A)
    near = ((a + float32(2)) * t - (a + float32(3))) * t * t + _ONE
    before, after = a * t * s * s, a * s * t * t
    return before, near, _ONE - before - near - after, after


@_kernel
def _warp_row(
    edged: np.ndarray, y: int, u: np.ndarray, v: np.ndarray, out: np.ndarray, seen: np.ndarray, taps: np.ndarray
) -> None:
    height, width = edged.shape[0] - 2 * _EDGE_PX, edged.shape[1] - 2 * _EDGE_PX
    last_x, last_y = float32(width - 1), float32(height - 1)
    corner, image, stride = taps[8].view(np.uint32), edged.ravel(), uint64(edged.shape[1])
    for x in range(width):
        to_x, to_y = float32(np.int32(x)) + u[x], float32(y) + v[x]
        seen[x] = min(max(min(min(to_x, last_x - to_x), min(to_y, last_y - to_y)) + _ONE, _ZERO), _ONE)
        # Clamped as integers, which keeps reads inside the image whatever the flow holds.
        left, top = max(min(np.int32(to_x + _ONE), width), 0), max(min(np.int32(to_y + _ONE), height), 0)
        corner[x] = (top + _EDGE_PX - 2) * edged.shape[1] + left + _EDGE_PX - 2
        out[x] = min(max(to_x + _ONE - float32(np.int32(left)), _ZERO), _ONE)
        taps[7, x] = min(max(to_y + _ONE - float32(np.int32(top)), _ZERO), _ONE)
    for x in range(width):
        taps[0, x], taps[1, x], taps[2, x], taps[3, x] = _cubic_weights(out[x])
    for x in range(width):
        taps[4, x], taps[5, x], taps[6, x], taps[7, x] = _cubic_weights(taps[7, x])
    for x in range(width):
        value = _ZERO
        for column in range(4):
            i = uint64(corner[x]) + uint64(column)
            value += taps[column, x] * (
                taps[4, x] * image[i]
                + taps[5, x] * image[i + stride]
                + taps[6, x] * image[i + uint64(2) * stride]
                + taps[7, x] * image[i + uint64(3) * stride]
            )
        out[x] = value


@_kernel
def _replicate_edges(image: np.ndarray, edged: np.ndarray) -> None:
    height, width = image.shape
    for y in range(height + 2 * _EDGE_PX):
        source = image[min(max(y - _EDGE_PX, 0), height - 1)]
        _copy(edged[y, _EDGE_PX:], source, width)
        for x in range(_EDGE_PX):
            edged[y, x], edged[y, _EDGE_PX + width + x] = source[0], source[width - 1]


@_kernel
def _linearize(first: np.ndarray, edged: np.ndarray, planes: tuple[np.ndarray, ...], total: np.ndarray) -> None:
    height, width = first.shape
    u, v, gx, gy, c = planes[0], planes[1], planes[6], planes[7], planes[8]
    taps = np.empty((9, width), np.float32)
    for y in range(height):
        row = slice((y + 1) * width, (y + 2) * width)
        # Until the second pass, c holds the warped image and gx the weight.
        warped, own, summed = c[row], first[y], total[y + 1, 1:]
        _warp_row(edged, y, u[row], v[row], warped, gx[row], taps)
        for x in range(width):
            summed[x] = own[x] + warped[x]
        total[y + 1, 0], summed[width] = summed[0], summed[width - 1]
    for y in range(height):
        own, left, right = first[y], total[y + 1], total[y + 1, 2:]
        above, below = total[max(y, 1), 1:], total[min(y + 2, height), 1:]
        for x in range(width):
            i = uint64((y + 1) * width + x)
            weight = gx[i]
            gx[i] = weight * (_HALF * _HALF) * (right[x] - left[x])
            gy[i] = weight * (_HALF * _HALF) * (below[x] - above[x])
            c[i] = weight * (c[i] - own[x]) - gx[i] * u[i] - gy[i] * v[i]


@_kernel
def _scratch(height: int, width: int) -> tuple[np.ndarray, tuple[np.ndarray, ...]]:
    # An odd number of cache lines between planes keeps them from competing for the same cache sets.
    size = ((height + 2) * width + 31) // 32 * 32 + 16
    memory = np.zeros(9 * size + 16, np.float32)
    aligned = (-(memory.ctypes.data // 4) - width) % 16
    p = memory[int(aligned) : int(aligned) + 9 * size].reshape(9, size)
    return p, (p[0], p[1], p[2], p[3], p[4], p[5], p[6], p[7], p[8])


@_kernel
def _copy(target: np.ndarray, source: np.ndarray, count: int) -> None:
    for i in range(count):
        target[i] = source[i]


@_kernel
def _refine(
    first: np.ndarray, second: np.ndarray, flow: np.ndarray, warps: int, iterations: int, weight: float, theta: float
) -> None:
    pairs, _, height, width = flow.shape
    block, planes = _scratch(height, width)
    total = np.empty((height + 2, width + 2), np.float32)
    edged = np.empty((height + 2 * _EDGE_PX, width + 2 * _EDGE_PX), np.float32)
    for pair in range(pairs):
        _replicate_edges(second[pair, 0], edged)
        block[2:6] = 0
        for part in range(2):
            _copy(block[part, width:], flow[pair, part].ravel(), height * width)
        for _ in range(warps):
            _linearize(first[pair, 0], edged, planes, total)
            _iterate(planes, (height, width), iterations, weight, theta, -1.0)
        for part in range(2):
            _copy(flow[pair, part].ravel(), block[part, width:], height * width)


@_kernel
def _iterate_until(
    state: np.ndarray, linear: np.ndarray, moving: np.ndarray, iterations: int, weight: float, theta: float, stop: float
) -> None:
    pairs, _, height, width = state.shape
    block, planes = _scratch(height, width)
    for pair in range(pairs):
        for part in range(9):
            source = state[pair, part] if part < 6 else linear[pair, part - 6]
            _copy(block[part, width:], source.ravel(), height * width)
        moving[pair] = _iterate(planes, (height, width), iterations, weight, theta, stop)
        for part in range(6):
            _copy(state[pair, part].ravel(), block[part, width:], height * width)


def refine(first: Tensor, second: Tensor, flow: Tensor, level: Level) -> Tensor:
    """All warps and iterations of one level. Overwrites `flow`."""
    flow = flow.contiguous()
    over_batch(_refine, (first, second, flow), level.warps, level.iterations, level.data_weight, level.theta)
    return flow


def iterate_until(state: Tensor, linear: Tensor, level: Level, tolerance: float) -> tuple[Tensor, Tensor]:
    """`plain.iterate_until`. Overwrites `state`."""
    state, moving = state.contiguous(), torch.empty(len(state), dtype=torch.bool)
    over_batch(_iterate_until, (state, linear, moving), level.iterations, level.data_weight, level.theta, tolerance)
    return state, moving
