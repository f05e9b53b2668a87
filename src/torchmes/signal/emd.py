"""Empirical mode decomposition (Huang et al. 1998) of a short signal."""

import numpy as np

_SIFTS = 10
_MOST_MODES = 12


def cubic_spline(x: np.ndarray, y: np.ndarray, at: np.ndarray) -> np.ndarray:
    """The natural spline through at least three points, between the first and the last."""
    h, curvature = np.diff(x), np.zeros(len(x))
    system = np.diag(2 * (h[:-1] + h[1:])) + np.diag(h[1:-1], 1) + np.diag(h[1:-1], -1)
    curvature[1:-1] = np.linalg.solve(system, 6 * np.diff(np.diff(y) / h))
    i = np.clip(np.searchsorted(x, at) - 1, 0, len(h) - 1)
    shares = (x[i + 1] - at) / h[i], (at - x[i]) / h[i]
    left, right = (
        t * y[j] + (t**3 - t) * curvature[j] * h[i] ** 2 / 6 for t, j in zip(shares, (i, i + 1), strict=True)
    )
    return left + right


def _maxima(values: np.ndarray) -> np.ndarray:
    return np.flatnonzero((values[1:-1] > values[:-2]) & (values[1:-1] >= values[2:])) + 1


def _envelope(values: np.ndarray) -> np.ndarray:
    """Through the maxima, of which the outer two are mirrored beyond the ends."""
    at = _maxima(values)
    x = np.r_[-at[0], at, 2 * (len(values) - 1) - at[-1]]
    return cubic_spline(x, values[np.r_[at[0], at, at[-1]]], np.arange(len(values)))


def _oscillates(values: np.ndarray) -> bool:
    return len(_maxima(values)) + len(_maxima(-values)) > 2 and bool(len(_maxima(values)) * len(_maxima(-values)))


def modes(values: np.ndarray) -> np.ndarray:
    """`(N, T)`: the intrinsic modes from fast to slow, and last the trend. They sum to the `(T,)` values."""
    found, rest = list[np.ndarray](), values.astype(float)
    while _oscillates(rest) and len(found) < _MOST_MODES:
        mode = rest
        for _ in range(_SIFTS):
            if _oscillates(mode):
                mode = mode - (_envelope(mode) - _envelope(-mode)) / 2
        found.append(mode)
        rest = rest - mode
    return np.stack([*found, rest])
