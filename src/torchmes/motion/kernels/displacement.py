"""The least-squares displacement, by Gaussian elimination in each stretch's band."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from torchmes.signal.kernels.simd import (
    LANES,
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
from torchmes.signal.ragged import Ragged

_RESTART_ROWS = 32  # a running sum starts afresh this often, so that its rounding errors do not add up


def displacements(
    flows: Sequence[Tensor], weights: Tensor, lags: Sequence[int], stretches: Ragged, stillness: float
) -> list[Tensor]:
    """As `motion.displacement.displacements`, with this weight of the prior. Each column takes one lane."""
    moved = [torch.empty(len(flow), flow.shape[2]) for flow in flows]
    by_pair = tuple(array(flow.flatten(0, 1)) for flow in flows)
    longest = int(stretches.lengths.max())
    band = scratch(longest, lags[-1] + LANES)  # with zeros to its right
    tables = band, scratch(longest + 1), scratch(longest * len(lags)), np.empty(longest, np.float32)
    inputs = by_pair, array(weights), np.array(lags), array(stretches.lengths), np.float32(stillness)
    _displacements(*inputs, *tables, tuple(part.numpy() for part in moved))
    return moved


@inlined
def _fill_band(band: np.ndarray, weights: np.ndarray, lags: np.ndarray, stillness: np.float32) -> None:
    """The normal equations, where `band[i, j]` couples steps i and i + j."""
    length = len(weights)
    for row in range(length):
        for column in range(0, lags[-1], LANES):
            write(band, row, column, filled(0))
        for place in range(len(lags)):
            shared = np.float32(0)  # the weight of the pairs that span both steps
            for ahead in range(min(lags[place], length - row) - 1, -1, -1):
                shared += weights[np.uint64(row + ahead), place]
                band[row, np.uint64(ahead)] += shared
        weakest = np.float32(np.inf if row + lags[0] <= length else 1)
        for ahead in range(min(lags[0], length - row)):
            weight = weights[np.uint64(row + ahead), 0]
            weakest = min(weakest, weight if weight > 0 else np.float32(1))
        band[row, 0] += stillness * weakest


@inlined
def _fill_right(right: np.ndarray, weighted: np.ndarray, lags: np.ndarray, length: int) -> None:
    """For each step, the sum of the `weighted` flows of all pairs that span it."""
    total = filled(0)
    for row in range(length):
        afresh = row % _RESTART_ROWS == 0
        total = filled(0) if afresh else total
        for place in range(len(lags)):
            last = row + lags[place] - 1
            for end in range(row if afresh else last, min(last + 1, length)):
                total += read(weighted, end * len(lags) + place, 0)
            if not afresh:
                total -= read(weighted, (row - 1) * len(lags) + place, 0)
        write(right, row, 0, total)


@inlined
def _solve(band: np.ndarray, width: int, inverse: np.ndarray, right: np.ndarray, length: int) -> None:
    """Turn `right` into the steps. The band is made upper triangular, and the `inverse` of each pivot is kept."""
    for row in range(length):
        own, side = read(band, row, 0), read(right, row, 0)
        for back in range(min(row, width - 1), 0, -1):
            earlier = np.uint64(row - back)
            factor = band[earlier, np.uint64(back)] * inverse[earlier]
            own -= factor * read(band, earlier, back)
            side -= factor * read(right, earlier, 0)
        write(band, row, 0, own)
        write(right, row, 0, side)
        inverse[row] = np.float32(1) / band[row, 0]
        for column in range(LANES, width, LANES):
            own = read(band, row, column)
            for back in range(min(row, width - 1 - column), 0, -1):
                earlier = np.uint64(row - back)
                own -= band[earlier, np.uint64(back)] * inverse[earlier] * read(band, earlier, column + back)
            write(band, row, column, own)
    for row in range(length - 1, -1, -1):
        side = read(right, row, 0)
        for ahead in range(min(length - 1 - row, width - 1), 0, -1):
            side -= band[np.uint64(row), np.uint64(ahead)] * read(right, row + ahead, 0)
        write(right, row, 0, side * inverse[np.uint64(row)])


@kernel
def _displacements(
    flows: tuple[np.ndarray, ...],
    weights: np.ndarray,
    lags: np.ndarray,
    lengths: np.ndarray,
    stillness: np.float32,
    band: np.ndarray,
    steps: np.ndarray,
    weighted: np.ndarray,
    inverse: np.ndarray,
    moved: tuple[np.ndarray, ...],
) -> None:
    start = 0
    for length in lengths:
        own_weights = weights[start : start + length]
        by_pair = own_weights.ravel()
        # All of `flows` lie side by side.
        column = 0
        for part in flows:
            for pair in range(length * len(lags)):
                store(weighted, pair, column, by_pair[pair] * load(part, start * len(lags) + pair, 0))
            column += part.shape[1]
        _fill_band(band, own_weights, lags, stillness)
        _fill_right(steps, weighted, lags, length)
        _solve(band, lags[-1], inverse, steps, length)
        column = 0
        for part in moved:
            total = filled(0)
            for row in range(length):
                total += read(steps, row, column)
                store(part, start + row, 0, total)
            column += part.shape[1]
        start += length
