"""Main directional mean optical flow (the paper's Eq. 7), for intersecting and disjoint bins at once."""

import math
from typing import Literal, NamedTuple

import torch
from torch import Tensor

BINNINGS = ("intersecting", "disjoint")
"""Bin b points at 45 b degrees, clockwise from the picture's right. It is 90 or 45 degrees wide."""
BINS = 8
SECTORS = 16
"""Sector s starts at 22.5 s degrees, so that every bin of either binning is made of whole sectors."""
_REACH = {"intersecting": 2, "disjoint": 1}  # sectors on each side of a bin's middle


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
    flow = flow.to(torch.promote_types(flow.dtype, torch.float32))
    dx, dy = flow.unbind(-3)
    sectors = (torch.atan2(dy, dx) * (SECTORS / math.tau)).floor().long() & (SECTORS - 1)
    if mask is not None:
        sectors = sectors.where(mask, SECTORS)  # one more sector, which lies in no bin
    sectors = sectors.flatten(-2)  # (..., N)
    vectors = flow.flatten(-2)  # (..., 2, N)

    # Only whole numbers are scattered, as floats would be summed in a different order each time on CUDA.
    per_sector = sectors.new_zeros(*sectors.shape[:-1], SECTORS + 1)
    per_sector.scatter_add_(-1, sectors, sectors.new_ones(()).expand_as(sectors))
    if binning != "both":
        return _main_direction(vectors, sectors, per_sector, binning)
    results = [_main_direction(vectors, sectors, per_sector, one) for one in BINNINGS]
    return Mdmo(*(torch.stack(parts, dim=-2) for parts in zip(*results, strict=True)))


def _main_direction(vectors: Tensor, sectors: Tensor, per_sector: Tensor, binning: str) -> Mdmo:
    """`mdmo` of `(..., 2, N)` `vectors`, given their `(..., N)` `sectors` and the `(..., 17)` counts of those."""
    members = bin_sectors(binning, vectors.device)
    counts = (per_sector[..., None, :] * members).sum(-1)
    fullest = counts.argmax(-1, keepdim=True)
    main_sectors = members.index_select(0, fullest.flatten()).view(per_sector.shape)
    is_in_main = main_sectors.gather(-1, sectors)
    total = vectors.where(is_in_main[..., None, :], 0).sum(-1)
    return Mdmo(total / counts.gather(-1, fullest).clamp_min(1), counts)


def bin_sectors(binning: str, device: torch.device) -> Tensor:
    """`(8, 17)` bool on `device`: the sectors that make up each bin of a `binning`. The last is for masked vectors."""
    sectors = torch.arange(SECTORS + 1, device=device)
    middles = torch.arange(0, SECTORS, SECTORS // BINS, device=device)[:, None]
    reach = _REACH[binning]
    return ((sectors - middles + reach) % SECTORS < 2 * reach) & (sectors < SECTORS)


def _check(flow: Tensor, mask: Tensor | None, binning: str) -> None:
    if flow.ndim < 3 or flow.shape[-3] != 2 or not flow.is_floating_point():
        raise ValueError(f"expected float flow of shape (..., 2, H, W), got {flow.dtype} {tuple(flow.shape)}")
    if mask is not None and (mask.dtype != torch.bool or mask.shape[-2:] != flow.shape[-2:]):
        expected = f"(..., {flow.shape[-2]}, {flow.shape[-1]})"
        raise ValueError(f"expected a bool mask of shape {expected}, got {mask.dtype} {tuple(mask.shape)}")
    if mask is not None:
        sizes = zip(reversed(mask.shape[:-2]), reversed(flow.shape[:-3]), strict=False)
        if any(1 not in pair and pair[0] != pair[1] for pair in sizes):
            expected = f"{(*flow.shape[:-3], *flow.shape[-2:])}"
            raise ValueError(f"expected a mask that broadcasts with {expected}, got {tuple(mask.shape)}")
    if binning not in (*BINNINGS, "both"):
        raise ValueError(f"expected a binning of {', '.join(BINNINGS)} or both, got {binning!r}")
