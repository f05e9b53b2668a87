"""Means over ranges of rows. Whole blocks of rows are summed beforehand, which writes little to memory."""

import numpy as np
import torch
from torch import Tensor

from torchmes.signal.kernels.simd import LANES, array, filled, inlined, kernel, load, store

_BLOCK = 16  # rows; a range costs its blocks, and the rows left over at its two ends


def block_sums(values: Tensor) -> Tensor:
    """The sums of each whole block of `(T, C)` values."""
    if values.shape[1] == 1:
        return values[: len(values) // _BLOCK * _BLOCK].view(-1, _BLOCK) @ torch.ones(_BLOCK, 1)
    sums = torch.empty(len(values) // _BLOCK, values.shape[1])
    _block_sums(array(values), sums.numpy())
    return sums


@kernel
def _block_sums(values: np.ndarray, sums: np.ndarray) -> None:
    for block in range(len(sums)):
        for column in range(0, values.shape[1], LANES):
            total = filled(0)
            for row in range(block * _BLOCK, (block + 1) * _BLOCK):
                total += load(values, row, column)
            store(sums, block, column, total)


def range_means(values: Tensor, blocks: Tensor, first: Tensor, last: Tensor, column: Tensor | None) -> Tensor:
    """As `RunningMean` of `values`, whose `block_sums` are `blocks`."""
    if column is None:
        means = torch.empty(len(first), values.shape[1])
        _of_all_columns(array(values), array(blocks), array(first), array(last), means.numpy())
        return means
    places = torch.broadcast_tensors(first, last, column)
    means = torch.empty(places[0].shape)
    _of_own_columns(array(values), array(blocks), *(array(part.flatten()) for part in places), means.view(-1).numpy())
    return means


@inlined
def _whole_blocks(first: int, last: int) -> tuple[int, int]:
    """The first block that lies within these rows, and the one after the last."""
    first_block = (first + _BLOCK - 1) // _BLOCK
    return first_block, max((last + 1) // _BLOCK, first_block)


@kernel
def _of_all_columns(
    values: np.ndarray, blocks: np.ndarray, firsts: np.ndarray, lasts: np.ndarray, means: np.ndarray
) -> None:
    for index in range(len(means)):
        first, last = firsts[index], lasts[index]
        first_block, blocks_end = _whole_blocks(first, last)
        for column in range(0, values.shape[1], LANES):
            total = filled(0)
            for row in range(first, min(first_block * _BLOCK, last + 1)):
                total += load(values, row, column)
            for block in range(first_block, blocks_end):
                total += load(blocks, block, column)
            for row in range(blocks_end * _BLOCK, last + 1):
                total += load(values, row, column)
            store(means, index, column, total / (last - first + 1))


@kernel
def _of_own_columns(
    values: np.ndarray,
    blocks: np.ndarray,
    firsts: np.ndarray,
    lasts: np.ndarray,
    columns: np.ndarray,
    means: np.ndarray,
) -> None:
    for index in range(len(means)):
        first, last, column = firsts[index], lasts[index], np.uint64(columns[index])
        first_block, blocks_end = _whole_blocks(first, last)
        total = 0.0
        for row in range(first, min(first_block * _BLOCK, last + 1)):
            total += values[np.uint64(row), column]
        for block in range(first_block, blocks_end):
            total += blocks[np.uint64(block), column]
        for row in range(blocks_end * _BLOCK, last + 1):
            total += values[np.uint64(row), column]
        means[index] = total / (last - first + 1)
