"""Banded linear systems, solved in logarithmic depth."""

import torch
import torch.nn.functional as F
from torch import Tensor


def solve_block_tridiagonal(diagonal: Tensor, below: Tensor, right: Tensor) -> Tensor:
    """Solve a symmetric positive definite system by cyclic reduction.

    Args:
        diagonal: `(N, K, K)`.
        below: `(N, K, K)`; block i couples the rows of i to the columns of i - 1, and block 0 is zero.
        right: `(N, K, C)`.
    """
    count, size = diagonal.shape[:2]
    if count == 1:
        return torch.linalg.solve(diagonal, right)
    if count % 2:
        diagonal = torch.cat((diagonal, torch.eye(size).to(diagonal)[None]))
        below, right = _padded(below, 0, 1), _padded(right, 0, 1)
    inverse = torch.linalg.inv_ex(diagonal[1::2]).inverse
    to_earlier, from_later = below[1::2], _padded(below[2::2], 0, 1)
    by_earlier, by_later, alone = inverse @ to_earlier, inverse @ from_later.mT, inverse @ right[1::2]
    even = solve_block_tridiagonal(
        diagonal[::2] - to_earlier.mT @ by_earlier - _padded(from_later @ by_later, 1, -1),
        -_padded(from_later @ by_earlier, 1, -1),
        right[::2] - to_earlier.mT @ alone - _padded(from_later @ alone, 1, -1),
    )
    odd = alone - by_earlier @ even - by_later @ _padded(even, -1, 1)
    return torch.stack((even, odd), dim=1).flatten(0, 1)[:count]


def _padded(blocks: Tensor, before: int, after: int) -> Tensor:
    return F.pad(blocks, (0, 0, 0, 0, before, after))


def solve_banded(band: Tensor, right: Tensor) -> Tensor:
    """Solve a symmetric positive definite system, where `band[i, j]` of `(T, K)` is the entry at (i, i - j)."""
    length, size = band.shape
    spare = -length % size
    rows = F.pad(band, (0, 0, 0, spare))
    rows[length:, 0] = 1
    # Shearing each block's rows by one puts the band in its place in a block row.
    sheared = F.pad(rows.flip(1).unflatten(0, (-1, size)), (1, size)).flatten(1)[:, : 2 * size * size]
    below, lower = sheared.unflatten(1, (size, 2 * size)).split(size, dim=2)
    blocks = F.pad(right, (0, 0, 0, spare)).unflatten(0, (-1, size))
    return solve_block_tridiagonal(lower + lower.tril(-1).mT, below, blocks).flatten(0, 1)[:length]
