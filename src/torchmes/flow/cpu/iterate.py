"""The primal-dual iterations on one pair's planes.

The nine planes are those of `state` and `linear` in `flow.plain`: u, v, ux, vx, uy, vy, gx, gy and c. Each is flat, so
that one long loop runs over many rows, and starts with a guard row of zeros. As the x duals are always zero in the last
column, the divergence then needs no border cases.
"""

import numpy as np
from numba import float32, uint64

from torchmes.flow.cpu import ONE, ZERO, part
from torchmes.flow.plain import MIN_SQUARED_GRADIENT
from torchmes.flow.schedule import TAU

Planes = tuple[np.ndarray, ...]
_BAND_PX = 8192  # nine planes of this size fit any core's second-level cache; shorter loops measured slower
_LINE = 16  # floats in a cache line


@part
def new_planes(height: int, width: int) -> tuple[np.ndarray, Planes]:
    """Zeroed planes for images of this `height` and `width`: as one `(9, N)` block, and as its rows."""
    lines = (height + 2) * width // _LINE + 1
    size = (lines | 1) * _LINE  # an odd number of lines keeps the planes from competing for the same cache sets
    memory = np.zeros(9 * size + _LINE, np.float32)
    start = int((-(memory.ctypes.data // 4) - width) % _LINE)  # the first pixel then starts a cache line
    block = memory[start : start + 9 * size].reshape(9, size)
    return block, (block[0], block[1], block[2], block[3], block[4], block[5], block[6], block[7], block[8])


@part
def _move_flow(planes: Planes, start: int, count: int, width: int, reach: np.float32, theta: np.float32) -> np.float32:
    """The primal step on `count` pixels from `start`. Returns the flow's summed squared change."""
    u, v, ux, vx, uy, vy, gx, gy, c = planes
    change = ZERO
    for offset in range(count):
        i = uint64(start + offset)
        left = uint64(start + offset - 1)
        up = uint64(start + offset - width)
        residual = c[i] + gx[i] * u[i] + gy[i] * v[i]
        squared_gradient = max(gx[i] * gx[i] + gy[i] * gy[i], float32(MIN_SQUARED_GRADIENT))
        step = min(max(residual / squared_gradient, -reach), reach)
        du = theta * (ux[i] - ux[left] + uy[i] - uy[up]) - step * gx[i]
        dv = theta * (vx[i] - vx[left] + vy[i] - vy[up]) - step * gy[i]
        u[i], v[i] = u[i] + du, v[i] + dv
        change += du * du + dv * dv
    return change


@part
def _move_duals(planes: Planes, start: int, count: int, width: int, rates_x: np.ndarray, rate_y: np.float32) -> None:
    """The dual step on `count` pixels from `start`. A rate of zero keeps a dual at zero on the border."""
    u, v, ux, vx, uy, vy = planes[:6]
    for offset in range(count):
        i = uint64(start + offset)
        right = uint64(start + offset + 1)
        down = uint64(start + offset + width)
        u_along_x = (u[right] - u[i]) * rates_x[uint64(offset)]
        v_along_x = (v[right] - v[i]) * rates_x[uint64(offset)]
        u_along_y = (u[down] - u[i]) * rate_y
        v_along_y = (v[down] - v[i]) * rate_y
        u_norm = ONE + np.sqrt(u_along_x * u_along_x + u_along_y * u_along_y)
        v_norm = ONE + np.sqrt(v_along_x * v_along_x + v_along_y * v_along_y)
        both = ONE / (u_norm * v_norm)  # one division serves both
        u_shrink = both * v_norm
        v_shrink = both * u_norm
        ux[i], uy[i] = (ux[i] + u_along_x) * u_shrink, (uy[i] + u_along_y) * u_shrink
        vx[i], vy[i] = (vx[i] + v_along_x) * v_shrink, (vy[i] + v_along_y) * v_shrink


@part
def iterate(
    planes: Planes, height: int, width: int, iterations: int, data_weight: float, theta: float, tolerance: float
) -> bool:
    """Iterate on `planes` in place, and stop early once the flow's summed squared change is within `tolerance`.

    Returns whether the flow is still moving. `height` and `width` are the images', and `iterations`, `data_weight` and
    `theta` a `Level`'s.
    """
    band = min(max(1, _BAND_PX // width), height)
    reach = float32(data_weight * theta)
    rate = float32(TAU / theta)
    rates_x = np.empty(band * width, np.float32)
    for i in range(band * width):
        rates_x[i] = rate
    for row in range(band):
        rates_x[row * width + width - 1] = 0

    for _ in range(iterations):
        change = ZERO
        for top in range(0, height, band):
            bottom = min(top + band, height)
            change += _move_flow(planes, (top + 1) * width, (bottom - top) * width, width, reach, float32(theta))
            # The duals lag one row behind, as they need the new flow of the row below.
            above = max(top - 1, 0)
            _move_duals(planes, (above + 1) * width, (bottom - 1 - above) * width, width, rates_x, rate)
        _move_duals(planes, height * width, width, width, rates_x, ZERO)
        if change <= tolerance:
            return False
    return True
