"""Empirical mode decomposition (Huang et al. 1998) of a short signal."""

import numpy as np
from scipy.interpolate import make_interp_spline

_SIFTS = 10  # for each mode; a fixed count in place of a stopping rule
_MOST_MODES = 12  # each has about half the frequency of the one before, so this many cover 4,096 samples


def _maxima(values: np.ndarray) -> np.ndarray:
    return np.flatnonzero((values[1:-1] > values[:-2]) & (values[1:-1] >= values[2:])) + 1


def _envelope(values: np.ndarray) -> np.ndarray:
    """Through the maxima, of which the outer two are mirrored beyond the ends."""
    peaks = _maxima(values)
    last = len(values) - 1
    places = np.r_[-peaks[0], peaks, 2 * last - peaks[-1]]
    heights = values[np.r_[peaks[0], peaks, peaks[-1]]]
    return make_interp_spline(places, heights, bc_type="natural")(np.arange(len(values)))


def _oscillates(values: np.ndarray) -> bool:
    peaks = len(_maxima(values))
    troughs = len(_maxima(-values))
    return peaks > 0 and troughs > 0 and peaks + troughs > 2


def modes(values: np.ndarray) -> np.ndarray:
    """`(N, T)`: the intrinsic modes from fast to slow, and last the trend. They sum to the `(T,)` `values`."""
    found: list[np.ndarray] = []
    rest = values.astype(float)
    while _oscillates(rest) and len(found) < _MOST_MODES:
        mode = rest
        for _ in range(_SIFTS):
            if _oscillates(mode):
                upper, lower = _envelope(mode), -_envelope(-mode)
                mode = mode - (upper + lower) / 2
        found.append(mode)
        rest = rest - mode
    return np.stack([*found, rest])
