"""Order statistics by a sorting network, which sorts 32 columns at once and never branches."""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from torchmes.signal.kernels.simd import LANES, Vector, array, inlined, kernel, load, maximum, minimum, store


@cache
def _network(size: int, rank: int) -> np.ndarray:
    """`(N, 2)`: the pairs of places to put in order, so that the `rank`-th smallest of `size` values is in its place.

    This is Batcher's merge exchange (Knuth's Algorithm 5.2.2 M), less the pairs that cannot affect that place.
    """
    top = 1 << max((size - 1).bit_length() - 1, 0)
    pairs = []
    bit = top
    while bit:
        reach, wanted, distance = top, 0, bit
        while distance:
            pairs += [(low, low + distance) for low in range(size - distance) if low & bit == wanted]
            reach, wanted, distance = reach // 2, bit, reach - bit
        bit //= 2
    matters, kept = {rank - 1}, []
    for pair in reversed(pairs):
        if matters.intersection(pair):
            matters.update(pair)
            kept.append(pair)
    return np.array(kept[::-1], np.int64).reshape(-1, 2)


@inlined
def _select(scratch: np.ndarray, network: np.ndarray, rank: int) -> Vector:
    for pair in range(len(network)):
        low, high = network[pair, 0], network[pair, 1]
        a, b = load(scratch, low, 0), load(scratch, high, 0)
        store(scratch, low, 0, minimum(a, b))
        store(scratch, high, 0, maximum(a, b))
    return load(scratch, rank - 1, 0)


@inlined
def _scratch(size: int) -> np.ndarray:
    """`(size, LANES)`, with no row across two cache lines."""
    memory = np.zeros((size + 1) * LANES, np.float32)
    skipped = -np.int64(memory.ctypes.data // 4) % LANES
    return memory[skipped : skipped + size * LANES].reshape(size, LANES)


def kth_smallest(samples: Tensor, rank: int) -> Tensor:
    """`(G, C)`: the `rank`-th smallest of `(G, N, C)` samples, from 1."""
    groups, size, columns = samples.shape
    result = torch.empty(groups, columns)
    _kth_smallest(array(samples.flatten(0, 1)), size, rank, _network(size, rank), result.numpy())
    return result


@kernel
def _kth_smallest(samples: np.ndarray, size: int, rank: int, network: np.ndarray, result: np.ndarray) -> None:
    scratch = _scratch(size)
    for group in range(len(result)):
        for column in range(0, result.shape[1], LANES):
            for place in range(size):
                store(scratch, place, 0, load(samples, group * size + place, column))
            store(result, group, column, _select(scratch, network, rank))


def kth_of_rows(values: Tensor, rank: int) -> Tensor:
    """`(T,)`: the `rank`-th smallest in each row of `(T, N)` values, from 1."""
    result = torch.empty(1, len(values))
    _kth_of_rows(array(values), rank, _network(values.shape[1], rank), result.numpy())
    return result[0]


@kernel
def _kth_of_rows(values: np.ndarray, rank: int, network: np.ndarray, result: np.ndarray) -> None:
    scratch = _scratch(values.shape[1])
    for first in range(0, len(values), LANES):
        for lane in range(min(LANES, len(values) - first)):
            for place in range(values.shape[1]):
                scratch[place, lane] = values[first + lane, place]
        store(result, 0, first, _select(scratch, network, rank))


def window_quantiles(values: Tensor, lengths: Tensor, offsets: range, hop: int, rank: int) -> Tensor:
    """`Ragged.window_quantiles`, for sequences of these `lengths` and windows of the rows at these `offsets`."""
    windows = int(((lengths + hop - 1) // hop).sum())
    result = torch.empty(windows, values.shape[1])
    # The lanes hold a row's columns if that fills enough of them, and else a column's rows.
    run = _across_columns if values.shape[1] * hop > LANES else _across_rows
    run(array(values), array(lengths), np.array(offsets), hop, rank, _network(len(offsets), rank), result.numpy())
    return result


@inlined
def _mirrored(row: int, length: int) -> int:
    return max(min(abs(row), 2 * (length - 1) - abs(row)), 0)


@kernel
def _across_columns(
    values: np.ndarray,
    lengths: np.ndarray,
    offsets: np.ndarray,
    hop: int,
    rank: int,
    network: np.ndarray,
    result: np.ndarray,
) -> None:
    scratch = _scratch(len(offsets))
    start = window = 0
    for length in lengths:
        for centre in range(0, length, hop):
            for column in range(0, values.shape[1], LANES):
                for place in range(len(offsets)):
                    row = start + _mirrored(centre + offsets[place], length)
                    store(scratch, place, 0, load(values, row, column))
                store(result, window, column, _select(scratch, network, rank))
            window += 1
        start += length


@kernel
def _across_rows(
    values: np.ndarray,
    lengths: np.ndarray,
    offsets: np.ndarray,
    hop: int,
    rank: int,
    network: np.ndarray,
    result: np.ndarray,
) -> None:
    scratch = _scratch(len(offsets))
    reach = offsets[-1]
    padded = np.zeros((1, len(values) + 2 * reach), np.float32)
    quantiles = np.empty((1, len(values)), np.float32)
    for column in range(values.shape[1]):
        start = window = 0
        for length in lengths:
            for row in range(-reach, length + reach):
                padded[0, reach + row] = values[start + _mirrored(row, length), column]
            for first in range(0, length, LANES):
                for place in range(len(offsets)):
                    store(scratch, place, 0, load(padded, 0, reach + first + offsets[place]))
                store(quantiles, 0, first, _select(scratch, network, rank))
            for centre in range(0, length, hop):
                result[window, column] = quantiles[0, centre]
                window += 1
            start += length
