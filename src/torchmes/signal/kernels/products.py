"""Long, narrow tables times small matrices, at which BLAS is slow."""

import numpy as np
import torch
from torch import Tensor

from torchmes.signal.kernels.simd import (
    LANES,
    array,
    filled,
    kernel,
    load,
    read,
    scratch,
    store,
)


def products(values: Tensor, matrices: Tensor, lengths: Tensor, add_to: Tensor | None) -> Tensor:
    """As `Ragged.products`, for sequences of these `lengths`."""
    count, inner, columns = matrices.shape
    padded = scratch(count * inner, columns)
    padded[:, :columns] = matrices.flatten(0, 1).numpy()
    result = torch.empty(len(values), columns) if add_to is None else add_to
    _products(array(values), padded, array(lengths), add_to is not None, result.numpy())
    return result


@kernel
def _products(values: np.ndarray, matrices: np.ndarray, lengths: np.ndarray, adds: bool, result: np.ndarray) -> None:
    inner = values.shape[1]
    start = 0
    for sequence, length in enumerate(lengths):
        first = sequence * inner
        for column in range(0, result.shape[1], LANES):
            for row in range(start, start + length):
                # Two sums, so that each addition need not wait for the one before.
                even = load(result, row, column) if adds else filled(0)
                odd = filled(0)
                for term in range(0, inner - 1, 2):
                    even += values[np.uint64(row), np.uint64(term)] * read(matrices, first + term, column)
                    odd += values[np.uint64(row), np.uint64(term + 1)] * read(matrices, first + term + 1, column)
                if inner % 2:
                    even += values[row, inner - 1] * read(matrices, first + inner - 1, column)
                store(result, row, column, even + odd)
        start += length
