"""`motion.head` for one pair."""

import numpy as np
from numba import float32

from torchmes.flow.cpu import ONE, ZERO, part
from torchmes.motion.head import RIDGE, ROUNDS, SMALLEST_SCALE_PD

_UNKNOWNS = 6


@part
def fit_head(points: np.ndarray, dx: np.ndarray, dy: np.ndarray, trust: np.ndarray, motion: np.ndarray) -> np.float32:
    """Fill the `(4, 2)` `motion` as `head.fit_head` does, and return the median flow that it leaves unexplained.

    Args:
        points: `(P, 3)` in pupil distances.
        dx, dy, trust: `(P,)`: the points' flow in pupil distances, and whether each counts.
    """
    count = len(points)
    rows = np.zeros((_UNKNOWNS + 1, 2 * count), np.float32)  # the design's columns, then the target
    weights = np.empty(2 * count, np.float32)
    for i in range(count):
        x, y, depth = points[i, 0], points[i, 1], points[i, 2]
        along_x = ONE, ZERO, x, -y, depth, ZERO, dx[i]
        along_y = ZERO, ONE, y, x, ZERO, depth, dy[i]
        for row in range(_UNKNOWNS + 1):
            rows[row, i] = along_x[row]
            rows[row, count + i] = along_y[row]
        weights[i] = weights[count + i] = trust[i]

    fitted = np.empty(_UNKNOWNS, np.float32)
    squared = np.empty(count, np.float32)
    median = ZERO
    for _ in range(ROUNDS):
        _least_squares(rows, weights, fitted)
        for i in range(count):
            left_x, left_y = dx[i], dy[i]
            for row in range(_UNKNOWNS):
                left_x -= fitted[row] * rows[row, i]
                left_y -= fitted[row] * rows[row, count + i]
            squared[i] = left_x * left_x + left_y * left_y
        median = _lower_median(squared)
        typical = median + float32(SMALLEST_SCALE_PD**2)
        for i in range(count):
            excess = ONE + squared[i] / (float32(2) * typical)
            weights[i] = weights[count + i] = float32(trust[i]) / (excess * excess)

    right, down, zoom, roll, yaw, pitch = fitted
    for place, value in enumerate((right, down, zoom, roll, -roll, zoom, yaw, pitch)):
        motion[place // 2, place % 2] = value
    return np.sqrt(median)


@part
def head_flow(point: np.ndarray, motion: np.ndarray, axis: int) -> np.float32:
    """What head `motion` `(4, 2)` does to a `(3,)` `point`, along x or y for an `axis` of 0 or 1."""
    return motion[0, axis] + point[0] * motion[1, axis] + point[1] * motion[2, axis] + point[2] * motion[3, axis]


@part
def _least_squares(rows: np.ndarray, weights: np.ndarray, fitted: np.ndarray) -> None:
    """Solve the normal equations by Gauss-Jordan elimination. They are positive definite, so they need no pivoting."""
    system = np.empty((_UNKNOWNS + 1, _UNKNOWNS + 1))
    for a in range(_UNKNOWNS):
        for b in range(a, _UNKNOWNS + 1):
            total = ZERO
            for i in range(len(weights)):
                total += weights[i] * rows[a, i] * rows[b, i]
            system[a, b] = system[b, a] = total
        system[a, a] += RIDGE
    for pivot in range(_UNKNOWNS):
        for a in range(_UNKNOWNS):
            factor = 0.0 if a == pivot else system[a, pivot] / system[pivot, pivot]
            for b in range(_UNKNOWNS + 1):
                system[a, b] -= factor * system[pivot, b]
    for a in range(_UNKNOWNS):
        fitted[a] = system[a, _UNKNOWNS] / system[a, a]


@part
def _lower_median(values: np.ndarray) -> np.float32:
    """The `len(values) // 2`-th smallest, found by counting, which for a hundred values is faster than sorting."""
    too_small, best = float32(-1), float32(np.finfo(np.float32).max)
    for candidate in values:
        if too_small < candidate < best:
            rank = 0
            for i in range(len(values)):
                rank += values[i] <= candidate
            if rank >= len(values) // 2:
                best = candidate
            else:
                too_small = candidate
    return best
