"""The least-squares displacement, by Gaussian elimination in each stretch's band."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from torchmes.signal.kernels.simd import LANES, array, filled, inlined, kernel, load, store
from torchmes.signal.ragged import Ragged


def displacements(
    flows: Sequence[Tensor], weights: Tensor, lags: Sequence[int], stretches: Ragged, stillness: float
) -> list[Tensor]:
    """`motion.displacement.displacements`, with this weight of the prior."""
    moved = [torch.empty(len(flow), flow.shape[2]) for flow in flows]
    by_pair = tuple(array(flow.flatten(0, 1)) for flow in flows)
    results = tuple(part.numpy() for part in moved)
    _displacements(by_pair, array(weights), np.array(lags), array(stretches.lengths), stillness, results)
    return moved


@inlined
def _fill_band(band: np.ndarray, weights: np.ndarray, lags: np.ndarray, stillness: float) -> None:
    """The normal equations, where `band[i, j]` couples steps i and i + j."""
    length = len(weights)
    # Row m says which steps ahead of a step share with it the pair that ends m rows ahead.
    shared = np.zeros((band.shape[1], band.shape[1]), np.float32)
    for ahead in range(len(shared)):
        for step in range(ahead + 1):
            shared[ahead, step] = 1
    for row in range(length):
        for column in range(0, band.shape[1], LANES):
            total = filled(0)
            for place in range(len(lags)):
                for ahead in range(column, min(lags[place], length - row)):
                    total += weights[row + ahead, place] * load(shared, ahead, column)
            store(band, row, column, total)
    for row in range(length):
        weakest = np.float32(np.inf if row + lags[0] <= length else 1)
        for ahead in range(min(lags[0], length - row)):
            weight = weights[row + ahead, 0]
            weakest = min(weakest, weight if weight > 0 else np.float32(1))
        band[row, 0] += stillness * weakest


@inlined
def _eliminate(band: np.ndarray, inverse: np.ndarray, length: int) -> None:
    """Make the band upper triangular, and keep the `inverse` of each pivot."""
    width = band.shape[1]
    for row in range(length):
        for column in range(0, width, LANES):
            total = load(band, row, column)
            for back in range(min(row, width - 1 - column), 0, -1):
                total -= band[row - back, back] * inverse[row - back] * load(band, row - back, column + back)
            store(band, row, column, total)
        inverse[row] = np.float32(1) / band[row, 0]


@inlined
def _solve(
    band: np.ndarray, inverse: np.ndarray, flows: np.ndarray, weights: np.ndarray, lags: np.ndarray, moved: np.ndarray
) -> None:
    """Put the displacement of one stretch's `(rows * L, C)` flows into `moved`."""
    length, width = len(moved), band.shape[1]
    for column in range(0, moved.shape[1], LANES):
        for row in range(length):
            total = filled(0)
            for place in range(len(lags)):
                for end in range(row, min(row + lags[place], length)):
                    total += weights[end, place] * load(flows, end * len(lags) + place, column)
            for back in range(min(row, width - 1), 0, -1):
                total -= band[row - back, back] * load(moved, row - back, column)
            store(moved, row, column, total * inverse[row])
        for row in range(length - 1, -1, -1):
            total = filled(0)
            for ahead in range(min(length - 1 - row, width - 1), 0, -1):
                total += band[row, ahead] * load(moved, row + ahead, column)
            store(moved, row, column, load(moved, row, column) - total * inverse[row])
        total = filled(0)
        for row in range(length):
            total += load(moved, row, column)
            store(moved, row, column, total)


@kernel
def _displacements(
    flows: tuple[np.ndarray, ...],
    weights: np.ndarray,
    lags: np.ndarray,
    lengths: np.ndarray,
    stillness: float,
    moved: tuple[np.ndarray, ...],
) -> None:
    band = np.empty((len(weights), lags[-1]), np.float32)
    inverse = np.empty(len(weights), np.float32)
    start = 0
    for length in lengths:
        stop = start + length
        _fill_band(band, weights[start:stop], lags, stillness)
        _eliminate(band, inverse, length)
        for part in range(len(flows)):
            own_flows = flows[part][start * len(lags) : stop * len(lags)]
            _solve(band, inverse, own_flows, weights[start:stop], lags, moved[part][start:stop])
        start = stop
