"""Main directional mean optical flow (the paper's Eq. 7), for intersecting and disjoint bins at once."""

import math

import torch
from torch import Tensor

BINNINGS = ("intersecting", "disjoint")
"""Bin b points at 45 b degrees, clockwise from the picture's right. It is 90 or 45 degrees wide."""
_SECTORS = 16


def mdmo(dx: Tensor, dy: Tensor, counted: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """The mean of the vectors in the fullest bin.

    Args:
        dx, dy: `(..., P)` flow vectors.
        counted: `(..., P)` bool, False for vectors to leave out.

    Returns:
        Vectors `(..., 2, 2)` and bin counts `(..., 2, 8)`, each first by binning.

    >>> vectors, counts = mdmo(torch.tensor([1.0, 3.0, -5.0]), torch.tensor([0.1, 0.1, 0.0]))
    >>> vectors[1].tolist(), counts[1].tolist()
    ([2.0, 0.10000000149011612], [2, 0, 0, 0, 1, 0, 0, 0])
    """
    sector = (torch.atan2(dy, dx) * (_SECTORS / math.tau)).floor().long() & (_SECTORS - 1)
    if counted is not None:
        sector = sector.masked_fill(~counted, _SECTORS)
    empty = dx.new_zeros(*dx.shape[:-1], _SECTORS + 1)
    sums = torch.stack([empty.scatter_add(-1, sector, part) for part in (dx, dy, torch.ones_like(dx))], dim=-2)
    bins = (sums @ _membership(dx.device)).unflatten(-1, (2, 8))
    counts = bins[..., 2, :, :]
    main = bins.take_along_dim(counts.argmax(-1, keepdim=True).unsqueeze(-3), dim=-1)[..., 0]
    return (main[..., :2, :] / main[..., 2:, :].clamp_min(1)).transpose(-1, -2), counts.short()


def _membership(device: torch.device) -> Tensor:
    """`(17, 16)`: which bins each half-sector lies in. The last row, for vectors left out, is zero."""
    sector, bins = torch.arange(_SECTORS + 1, device=device)[:, None], torch.arange(8, device=device)
    inside = [((sector - 2 * bins + half) % _SECTORS < 2 * half) & (sector < _SECTORS) for half in (2, 1)]
    return torch.cat(inside, dim=1).float()
