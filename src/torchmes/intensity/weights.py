"""Ranking the points by how well they follow the approximation (Section 2.3)."""

import torch
from torch import Tensor


def oriented(scaled: Tensor, approximation: Tensor, real: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Eq. 3 and 4: `(S, N, T)` responses or their mirror images, `(S, N)` distances, and which were mirrored."""
    mask = real[..., None].to(scaled)
    straight, mirror = (
        ((scaled - target[:, None]).square_() @ mask).sqrt_() for target in (approximation, 1 - approximation)
    )
    mirrored = straight >= mirror
    return (scaled - mirrored.to(scaled)).abs_(), torch.minimum(straight, mirror)[..., 0], mirrored[..., 0]


def point_weights(distances: Tensor, moving: Tensor) -> Tensor:
    """Eq. 5, among the points that move at all: a constant would be near any short expression's box."""
    low = distances.where(moving, torch.inf).amin(1, keepdim=True)
    high = distances.where(moving, 0).amax(1, keepdim=True)
    return (1 - (distances - low) / (high - low).clamp_min(1e-3)).where(moving, 0)


def strongest(weights: Tensor, share: float) -> Tensor:
    """All but the highest `share` of the weights become 0.

    >>> strongest(torch.tensor([[0.2, 1, 0.5, 0]]), 0.5)
    tensor([[0.0000, 1.0000, 0.5000, 0.0000]])
    """
    top = weights.topk(max(1, round(share * weights.shape[1])), dim=1)
    return torch.zeros_like(weights).scatter_(1, top.indices, top.values)
