"""Weighted ridge regressions, with one flow in each lane."""

import numpy as np
import torch
from torch import Tensor

from torchmes.signal.kernels.simd import (
    array,
    filled,
    inlined,
    kernel,
    load,
    read,
    scratch,
    store,
    write,
)


def reweighted_fit(x: Tensor, y: Tensor, residual: Tensor, outlier_pd: Tensor, ridge: Tensor) -> Tensor:
    """As in `default.noise`, for up to 32 flows."""
    videos, rows, size = x.shape
    leaks = torch.empty(videos, size, y.shape[2])
    _fit(
        *map(array, (x, y, residual, outlier_pd[:, 0], ridge.flatten())),
        scratch(rows),
        scratch(size * (size + 1)),
        leaks.numpy(),
    )
    return leaks


@inlined
def _solve(system: np.ndarray, size: int, solution: np.ndarray) -> None:
    """Gaussian elimination. The rows of `system` are the entries of a symmetric matrix with its right side beside it.

    Only the entries from the diagonal on are read.
    """
    width = size + 1
    for pivot in range(size):
        for row in range(pivot + 1, size):
            factor = read(system, pivot * width + row, 0) / read(system, pivot * width + pivot, 0)
            for column in range(row, width):
                entry = read(system, row * width + column, 0) - factor * read(system, pivot * width + column, 0)
                write(system, row * width + column, 0, entry)
    for row in range(size - 1, -1, -1):
        total = read(system, row * width + size, 0)
        for column in range(row + 1, size):
            total -= read(system, row * width + column, 0) * load(solution, column, 0)
        store(solution, row, 0, total / read(system, row * width + row, 0))


@kernel
def _fit(
    x: np.ndarray,
    y: np.ndarray,
    residual: np.ndarray,
    outlier_pd: np.ndarray,
    ridge: np.ndarray,
    weights: np.ndarray,
    system: np.ndarray,
    leaks: np.ndarray,
) -> None:
    videos, rows, size = x.shape
    for video in range(videos):
        causes, flows, errors = x[video], y[video], residual[video]
        for row in range(rows):
            excess = load(errors, row, 0) / load(outlier_pd, video, 0)
            write(weights, row, 0, 1 / (1 + excess * excess))
        for one in range(size):
            for other in range(one, size):
                total = filled(0)
                for row in range(rows):
                    total += causes[row, one] * causes[row, other] * read(weights, row, 0)
                write(system, one * (size + 1) + other, 0, total + (ridge[video] if one == other else 0))
            total = filled(0)
            for row in range(rows):
                total += causes[row, one] * load(flows, row, 0) * read(weights, row, 0)
            write(system, one * (size + 1) + size, 0, total)
        _solve(system, size, leaks[video])
