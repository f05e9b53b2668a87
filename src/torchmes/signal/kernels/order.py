"""Order statistics by a sorting network, which sorts 32 columns at once and never branches."""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from torchmes.signal.kernels.simd import (
    LANES,
    Vector,
    array,
    inlined,
    kernel,
    load,
    maximum,
    minimum,
    read,
    scratch,
    store,
    write,
)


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
    return np.array(kept[::-1], np.uint16).reshape(-1, 2)


@inlined
def _select(window: np.ndarray, network: np.ndarray, rank: int) -> Vector:
    for pair in range(len(network)):
        low, high = network[pair, 0], network[pair, 1]
        a, b = read(window, low, 0), read(window, high, 0)
        write(window, low, 0, minimum(a, b))
        write(window, high, 0, maximum(a, b))
    return read(window, rank - 1, 0)


def kth_smallest(samples: Tensor, rank: int) -> Tensor:
    """`(G, C)`: the `rank`-th smallest of `(G, N, C)` samples, from 1."""
    groups, size, columns = samples.shape
    result = torch.empty(groups, columns)
    _kth_smallest(array(samples.flatten(0, 1)), scratch(size), _network(size, rank), rank, result.numpy())
    return result


@kernel
def _kth_smallest(samples: np.ndarray, window: np.ndarray, network: np.ndarray, rank: int, result: np.ndarray) -> None:
    for group in range(len(result)):
        for column in range(0, result.shape[1], LANES):
            for place in range(len(window)):
                write(window, place, 0, load(samples, group * len(window) + place, column))
            store(result, group, column, _select(window, network, rank))


def kth_of_rows(values: Tensor, rank: int) -> Tensor:
    """`(T,)`: the `rank`-th smallest in each row of `(T, N)` values, from 1."""
    size = values.shape[1]
    result = torch.empty(1, len(values))
    _kth_of_rows(array(values), scratch(size), _network(size, rank), rank, result.numpy())
    return result[0]


@kernel
def _kth_of_rows(values: np.ndarray, window: np.ndarray, network: np.ndarray, rank: int, result: np.ndarray) -> None:
    for first in range(0, len(values), LANES):
        for lane in range(min(LANES, len(values) - first)):
            for place in range(len(window)):
                window[place, lane] = values[np.uint64(first + lane), place]
        store(result, 0, first, _select(window, network, rank))


def window_quantiles(values: Tensor, lengths: Tensor, counts: Tensor, offsets: range, hop: int, rank: int) -> Tensor:
    """As `signal.quantiles.window_quantiles`, for sequences of these `lengths`, each with its `counts` of windows."""
    result = torch.empty(int(counts.sum()), values.shape[1])
    selection = scratch(len(offsets)), _network(len(offsets), rank), rank
    inputs = array(values), array(lengths), np.array(offsets), hop
    # The lanes hold a row's columns if that fills enough of them, and else a column's rows.
    if values.shape[1] * hop > LANES:
        _across_columns(*inputs, *selection, result.numpy())
    else:
        line = scratch(2, int(lengths.max()) + 2 * offsets[-1] + LANES)
        _across_rows(*inputs, *selection, line, result.numpy())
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
    window: np.ndarray,
    network: np.ndarray,
    rank: int,
    result: np.ndarray,
) -> None:
    start = done = 0
    for length in lengths:
        for centre in range(0, length, hop):
            for column in range(0, values.shape[1], LANES):
                for place in range(len(offsets)):
                    row = start + _mirrored(centre + offsets[place], length)
                    write(window, place, 0, load(values, row, column))
                store(result, done, column, _select(window, network, rank))
            done += 1
        start += length


@kernel
def _across_rows(
    values: np.ndarray,
    lengths: np.ndarray,
    offsets: np.ndarray,
    hop: int,
    window: np.ndarray,
    network: np.ndarray,
    rank: int,
    line: np.ndarray,
    result: np.ndarray,
) -> None:
    """The first row of `line` takes one column of one sequence, mirrored at its ends, and the second its quantiles."""
    reach = offsets[-1]
    for column in range(values.shape[1]):
        start = done = 0
        for length in lengths:
            for place in range(length + 2 * reach):
                line[0, place] = values[np.uint64(start + _mirrored(place - reach, length)), column]
            for first in range(0, length, LANES):
                for place in range(len(offsets)):
                    write(window, place, 0, read(line, 0, reach + first + offsets[place]))
                write(line, 1, first, _select(window, network, rank))
            for centre in range(0, length, hop):
                result[done, column] = line[1, centre]
                done += 1
            start += length
