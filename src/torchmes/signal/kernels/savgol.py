"""A weighted sum over a sliding window, in one pass."""

import numpy as np
import torch
from torch import Tensor

from torchmes.signal.kernels.simd import LANES, array, filled, kernel, load, store


def weighted_windows(values: Tensor, weights: Tensor) -> Tensor:
    """As `signal.savgol.weighted_windows`."""
    curves = values.reshape(-1, values.shape[-1])
    sums = torch.empty(curves.shape)
    _weighted_windows(array(curves), array(weights.float()), sums.numpy())
    return sums.view(values.shape)


@kernel
def _weighted_windows(curves: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> None:
    before = (len(weights) - 1) // 2
    for curve in range(len(curves)):
        sums[curve, :before] = 0
        for first in range(0, curves.shape[1] - before, LANES):
            total = filled(0)
            for tap in range(len(weights)):
                total += weights[tap] * load(curves, curve, first + tap)
            store(sums, curve, first + before, total)
