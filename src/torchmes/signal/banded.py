"""Banded linear systems, solved in logarithmic depth."""

import torch
import torch.nn.functional as F
from torch import Tensor


def solve_block_tridiagonal(diagonal: Tensor, below: Tensor, right: Tensor) -> Tensor:
    """Solve a symmetric positive definite system by cyclic reduction.

    Args:
        diagonal: `(N, K, K)`.
        below: `(N, K, K)`; block i couples the rows of i to the columns of i - 1, and block 0 is zero.
        right: `(N, K, C)`: C right-hand sides. The solutions have this shape too.
    """
    count, size = diagonal.shape[:2]
    if count == 1:
        return torch.linalg.solve(diagonal, right)
    if count % 2:
        diagonal = torch.cat((diagonal, torch.eye(size).to(diagonal)[None]))
        below = _padded(below, 0, 1)
        right = _padded(right, 0, 1)

    # Each odd block's unknowns, in terms of its two even neighbours'.
    inverse = torch.linalg.inv_ex(diagonal[1::2]).inverse
    to_earlier = below[1::2]
    from_later = _padded(below[2::2], 0, 1)
    by_earlier = inverse @ to_earlier
    by_later = inverse @ from_later.mT
    alone = inverse @ right[1::2]

    # Putting those in leaves a system of the same kind, and half the size.
    even_diagonal = diagonal[::2] - to_earlier.mT @ by_earlier - _padded(from_later @ by_later, 1, -1)
    even_below = -_padded(from_later @ by_earlier, 1, -1)
    even_right = right[::2] - to_earlier.mT @ alone - _padded(from_later @ alone, 1, -1)
    even = solve_block_tridiagonal(even_diagonal, even_below, even_right)
    odd = alone - by_earlier @ even - by_later @ _padded(even, -1, 1)
    return torch.stack((even, odd), dim=1).flatten(0, 1)[:count]


def _padded(blocks: Tensor, before: int, after: int) -> Tensor:
    """With blocks of zeros added at each end. A negative count takes blocks away."""
    return F.pad(blocks, (0, 0, 0, 0, before, after))


def solve_banded(band: Tensor, right: Tensor) -> Tensor:
    """Solve a symmetric positive definite system whose entries lie near its diagonal.

    Args:
        band: `(T, K)`, where `band[i, j]` is the entry at (i, i - j).
        right: `(T, C)`: C right-hand sides. The solutions have this shape too.
    """
    length, size = band.shape
    spare = -length % size
    rows = F.pad(band, (0, 0, 0, spare))
    rows[length:, 0] = 1  # the rows that fill the last block are the identity's
    by_block = rows.flip(1).unflatten(0, (-1, size))
    # Rows of 2 K + 1 entries, read back as rows of 2 K, each move one further right: into place in a block row.
    sheared = F.pad(by_block, (1, size)).flatten(1)[:, : 2 * size * size]
    below, lower = sheared.unflatten(1, (size, 2 * size)).split(size, dim=2)
    diagonal = lower + lower.tril(-1).mT
    right_blocks = F.pad(right, (0, 0, 0, spare)).unflatten(0, (-1, size))
    return solve_block_tridiagonal(diagonal, below, right_blocks).flatten(0, 1)[:length]
