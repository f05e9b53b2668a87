"""Displacement from skip-k flow, which is d(t) - d(t - k): the curve of the paper's Figure 3."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.signal.banded import solve_banded
from torchmes.signal.dispatch import use_kernel
from torchmes.signal.ragged import Ragged

_STILLNESS = 0.1  # weight of the prior that a region does not move, against the weakest short pair over that step


def displacements(flows: Sequence[Tensor], weights: Tensor, lags: Sequence[int], stretches: Ragged) -> list[Tensor]:
    """For each of `flows`, the `(T, C)` displacement from the start of each row's stretch.

    Args:
        flows: Each `(T, L, C)`, from row t - lag to row t, with a C of its own.
        weights: `(T, L)`: each pair's. It must be zero for a pair that reaches into another stretch.
        lags: The L lags in rows, the shortest first.
        stretches: The runs of rows that belong together.
    """
    if use_kernel(weights.device, len(weights), sum(flow.shape[2] for flow in flows)):
        from torchmes.motion.kernels import displacement

        return displacement.displacements(flows, weights, lags, stretches, _STILLNESS)
    # In single precision, the solver's error would reach the size of an expression at the lags of 200 frames/s.
    steps = velocity(torch.cat(list(flows), dim=2).double(), weights.double(), lags)
    totals = steps.cumsum(0)
    moved = (totals - totals.index_select(0, stretches.first)).float()
    return [part.contiguous() for part in moved.split([flow.shape[2] for flow in flows], dim=1)]


def velocity(flows: Tensor, weights: Tensor, lags: Sequence[int]) -> Tensor:
    """`(T, C)`: the steps d(t) - d(t - 1) that fit all lags best, by least squares.

    Args:
        flows: `(T, L, C)`, from row t - lag to row t.
        weights: `(T, L)`, zero where there is no pair. Videos laid end to end do not affect each other.
        lags: The L lags in rows, the shortest first.
    """
    # The normal equations: `band[i, j]` couples steps i and i - j.
    band = flows.new_zeros(len(flows), max(lags))
    right = torch.zeros_like(flows[:, 0])
    for place, lag in enumerate(lags):
        # Steps i and i - j both lie in the pairs that end at rows i to i - j + lag - 1.
        weights_ahead = F.pad(weights[:, place], (0, lag - 1)).unfold(0, lag, 1)
        band[:, :lag] += weights_ahead.cumsum(1).flip(1)
        if place == 0:
            weakest = weights_ahead.where(weights_ahead > 0, 1).amin(1)
            band[:, 0] += _STILLNESS * weakest
        right += _window_sums(flows[:, place] * weights[:, place, None], lag)
    return solve_banded(band, right)


def _window_sums(values: Tensor, width: int) -> Tensor:
    """Sums over rows t to t + width - 1, by doubling, so that rounding does not grow with the length."""
    partial_sums = F.pad(values, (0, 0, 0, width))  # over 1 row, then 2, 4 and so on
    total = torch.zeros_like(values)
    done = 0
    for bit in range(width.bit_length()):
        span = 1 << bit
        if width & span:
            total += partial_sums[done : done + len(values)]
            done += span
        partial_sums = partial_sums[:-span] + partial_sums[span:]
    return total
