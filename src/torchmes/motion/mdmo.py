"""Main directional mean optical flow (the paper's Eq. 7), for intersecting and disjoint bins at once."""

import math
from typing import Literal, NamedTuple

import torch
from torch import Tensor

BINNINGS = ("intersecting", "disjoint")
"""Bin b points at 45 b degrees, clockwise from the picture's right. It is 90 or 45 degrees wide."""
_BINS = 8
_SECTORS = 16  # every bin of either binning is made of whole sectors


class Mdmo(NamedTuple):
    """What `mdmo` returns."""

    vectors: Tensor
    """`(..., 2)`: dx and dy, in the flow's unit. Zero where no vector was counted."""
    counts: Tensor
    """`(..., 8)`: how many vectors lie in each bin."""


def mdmo(
    flow: Tensor, mask: Tensor | None = None, *, binning: Literal["intersecting", "disjoint", "both"] = "intersecting"
) -> Mdmo:
    """Main directional mean optical flow: sort vectors into eight directions, and average those of the commonest.

    Args:
        flow: `(..., 2, H, W)` floats, dx then dy: one patch of flow for each leading index.
        mask: `(..., H, W)` bool, False for vectors to leave out. It broadcasts, so `flow[:, None]` with `(R, H, W)`
            masks gives R regions of each picture.
        binning: The paper's `intersecting` bins are 90 degrees wide, and `disjoint` ones 45. With `both`, the results
            gain an axis of these two before their last.

    >>> flow = torch.tensor([[[1.0, 3.0, -5.0]], [[0.0, 0.0, 0.0]]])
    >>> vectors, counts = mdmo(flow, binning="disjoint")
    >>> vectors.tolist(), counts.tolist()
    ([2.0, 0.0], [2, 0, 0, 0, 1, 0, 0, 0])
    """
    _check(flow, mask, binning)
    dx, dy = flow.to(torch.promote_types(flow.dtype, torch.float32)).unbind(-3)
    sector = (torch.atan2(dy, dx) * (_SECTORS / math.tau)).floor().long() & (_SECTORS - 1)
    if mask is not None:
        sector = sector.where(mask, _SECTORS)
    dx, dy, sector = (part.flatten(-2) for part in torch.broadcast_tensors(dx, dy, sector))

    empty = dx.new_zeros(*dx.shape[:-1], _SECTORS + 1)
    by_sector = torch.stack([empty.scatter_add(-1, sector, part) for part in (dx, dy, torch.ones_like(dx))], dim=-2)
    by_bin = (by_sector[..., :_SECTORS] @ _membership(dx)).unflatten(-1, (len(BINNINGS), _BINS))  # (..., 3, 2, 8)
    counts = by_bin[..., 2, :, :]
    fullest = counts.argmax(-1, keepdim=True).unsqueeze(-3)
    main = by_bin.take_along_dim(fullest, dim=-1)[..., 0]
    vectors = (main[..., :2, :] / main[..., 2:, :].clamp_min(1)).transpose(-1, -2)

    wanted = slice(None) if binning == "both" else BINNINGS.index(binning)
    return Mdmo(vectors[..., wanted, :], counts[..., wanted, :].long())


def _check(flow: Tensor, mask: Tensor | None, binning: str) -> None:
    if flow.ndim < 3 or flow.shape[-3] != 2 or not flow.is_floating_point():
        raise ValueError(f"expected float flow of shape (..., 2, H, W), got {flow.dtype} {tuple(flow.shape)}")
    if mask is not None and (mask.dtype != torch.bool or mask.shape[-2:] != flow.shape[-2:]):
        expected = f"(..., {flow.shape[-2]}, {flow.shape[-1]})"
        raise ValueError(f"expected a bool mask of shape {expected}, got {mask.dtype} {tuple(mask.shape)}")
    if binning not in (*BINNINGS, "both"):
        raise ValueError(f"expected a binning of {', '.join(BINNINGS)} or both, got {binning!r}")


def _membership(like: Tensor) -> Tensor:
    """`(sectors, 16)`: which of both binnings' bins each sector lies in."""
    sector = torch.arange(_SECTORS, device=like.device)[:, None]
    middles = torch.arange(0, _SECTORS, _SECTORS // _BINS, device=like.device)
    inside = [(sector - middles + reach) % _SECTORS < 2 * reach for reach in (2, 1)]
    return torch.cat(inside, dim=1).to(like.dtype)
