"""Displacement from skip-k flow, which is d(t) - d(t - k): the curve of the paper's Figure 3."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.signal.banded import solve_banded

_STILLNESS = 0.1  # weight of the prior that a region does not move, against the weakest short pair over that step


def velocity(flows: Tensor, weights: Tensor, lags: Sequence[int]) -> Tensor:
    """The steps d(t) - d(t - 1) that fit all lags best, by least squares.

    Args:
        flows: `(T, L, C)`, from row t - lag to row t.
        weights: `(T, L)`, zero where there is no pair. Videos laid end to end do not affect each other.
    """
    length, width = len(flows), max(lags)
    band, right = flows.new_zeros(length, width), torch.zeros_like(flows[:, 0])
    for place, lag in enumerate(lags):
        # Steps i and i - j both lie in the pairs that end at rows i to i - j + lag - 1.
        ahead = F.pad(weights[:, place], (0, lag - 1)).unfold(0, lag, 1)
        band[:, :lag] += ahead.cumsum(1).flip(1)
        if place == 0:
            band[:, 0] += _STILLNESS * ahead.where(ahead > 0, 1).amin(1)
        right += window_sums(flows[:, place] * weights[:, place, None], lag)
    return solve_banded(band, right)


def window_sums(values: Tensor, width: int) -> Tensor:
    """Sums over rows t to t + width - 1, by doubling, so that rounding does not grow with the length."""
    power, total, done = F.pad(values, (0, 0, 0, width)), torch.zeros_like(values), 0
    for bit in range(width.bit_length()):
        if width >> bit & 1:
            total += power[done : done + len(values)]
            done += 1 << bit
        power = power[: -(1 << bit)] + power[1 << bit :]
    return total
