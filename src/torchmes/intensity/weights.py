"""Ranking the points by how well they follow the approximation (Section 2.3)."""

import torch
from torch import Tensor

TOP_QUARTER = 0.25
"""The share of the weights that the paper keeps for action units, and shows in its figures."""
_LEAST_SPREAD = 1e-3  # distances that differ by less are equal but for rounding


def oriented(scaled: Tensor, approximation: Tensor, real: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Eq. 3 and 4: a principal component has no sign, so turn each response over if that fits better.

    Args:
        scaled: `(S, N, T)` responses from 0 to 1.
        approximation: `(S, T)`: the expected course, from 0 to 1.
        real: `(S, T)` bool.

    Returns:
        The `(S, N, T)` responses, their `(S, N)` distances from the approximation, and which were turned over.
    """
    mask = real[..., None].to(scaled)

    def distance_to(course: Tensor) -> Tensor:
        return ((scaled - course[:, None]).square_() @ mask).sqrt_()

    straight = distance_to(approximation)
    mirror = distance_to(1 - approximation)
    is_mirrored = straight >= mirror
    facing = (scaled - is_mirrored.to(scaled)).abs_()  # 1 - x where mirrored
    return facing, straight.minimum(mirror)[..., 0], is_mirrored[..., 0]


def point_weights(distances: Tensor, moving: Tensor) -> Tensor:
    """Eq. 5: `(S, N)` weights, from 1 for the point nearest to the approximation to 0 for the furthest.

    Args:
        distances: `(S, N)`, from `oriented`.
        moving: `(S, N)` bool. A point that stands still gets 0, as a constant is near any short expression's box.
    """
    nearest = distances.where(moving, torch.inf).amin(1, keepdim=True)
    furthest = distances.where(moving, 0).amax(1, keepdim=True)
    weights = 1 - (distances - nearest) / (furthest - nearest).clamp_min(_LEAST_SPREAD)
    return weights.where(moving, 0)


def strongest(weights: Tensor, share: float) -> Tensor:
    """The `(S, N)` `weights`, with all but the highest `share` of them set to 0.

    >>> strongest(torch.tensor([[0.2, 1, 0.5, 0]]), 0.5)
    tensor([[0.0000, 1.0000, 0.5000, 0.0000]])
    """
    count = max(1, round(share * weights.shape[1]))
    top = weights.topk(count, dim=1)
    return torch.zeros_like(weights).scatter_(1, top.indices, top.values)
