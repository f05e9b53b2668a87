"""Means over ranges of rows. Whole blocks of rows are summed beforehand, which writes little to memory."""

import numpy as np
import torch
from torch import Tensor

from torchmes.signal.kernels.simd import LANES, array, filled, inlined, kernel, load, store

_BLOCK = 16  # rows; a range costs its blocks, and the rows left over at its two ends


def block_sums(values: Tensor) -> Tensor:
    """The sums of each whole block of `(T, C)` values."""
    blocks = len(values) // _BLOCK
    return values[: blocks * _BLOCK].view(blocks, _BLOCK, values.shape[1]).sum(1)


def range_means(values: Tensor, blocks: Tensor, first: Tensor, last: Tensor, column: Tensor | None) -> Tensor:
    """`RunningMean` of `values`, whose `block_sums` are `blocks`."""
    if column is None:
        means = torch.empty(len(first), values.shape[1])
        _of_all_columns(array(values), array(blocks), array(first), array(last), means.numpy())
        return means
    places = torch.broadcast_tensors(first, last, column)
    means = torch.empty(places[0].shape)
    _of_own_columns(array(values), array(blocks), *(array(part.flatten()) for part in places), means.view(-1).numpy())
    return means


@inlined
def _starts_block(row: int, last: int) -> bool:
    return row % _BLOCK == 0 and row + _BLOCK - 1 <= last


@kernel
def _of_all_columns(
    values: np.ndarray, blocks: np.ndarray, firsts: np.ndarray, lasts: np.ndarray, means: np.ndarray
) -> None:
    for index in range(len(means)):
        first, last = firsts[index], lasts[index]
        for column in range(0, values.shape[1], LANES):
            total, row = filled(0), first
            while row <= last:
                if _starts_block(row, last):
                    total += load(blocks, row // _BLOCK, column)
                    row += _BLOCK
                else:
                    total += load(values, row, column)
                    row += 1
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
        first, last, column = firsts[index], lasts[index], columns[index]
        total, row = 0.0, first
        while row <= last:
            if _starts_block(row, last):
                total += blocks[row // _BLOCK, column]
                row += _BLOCK
            else:
                total += values[row, column]
                row += 1
        means[index] = total / (last - first + 1)
