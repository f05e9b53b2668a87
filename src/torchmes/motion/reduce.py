"""From dense flow to the few numbers per pair that `Motion` keeps, in plain torch. `reduce_kernel` is its fast twin."""

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.face.regions import CROP_PX, EYES, PAPER_REGIONS, PATCH_PD, PX_PER_PD, REGIONS
from torchmes.motion.head import fit_head, head_flow
from torchmes.motion.mdmo import mdmo

PATCH_PX = PATCH_PD * PX_PER_PD
_LATTICE = 7  # samples along a region's side, which is about 9 pixels

# The paper's 3x3 blocks lie in the middle of the crop. Pairs of numbers are down and across.
BLOCK_STEP_PX = 2
BLOCK_SAMPLES = (20, 16)
BLOCK_SIZE_PX = tuple(BLOCK_STEP_PX * samples for samples in BLOCK_SAMPLES)
BLOCKS_CORNER_PX = tuple((CROP_PX - 3 * size) // 2 for size in BLOCK_SIZE_PX)

FLAT_CONTRAST = 0.04
"""A region whose brightness varies less than this, out of 1, is too flat for its mismatch to mean much."""
# From an eye region's centre, on the template: each strip starts at the lid's edge and keeps off the iris.
_UPPER_LID_PD, _LOWER_LID_PD = -0.06, 0.13
_LID_HALF_SIZE_PD = 0.08, 0.025  # across and down


def reduce_flow(flow: Tensor, first: Tensor, second: Tensor, points: Tensor, in_view: Tensor) -> dict[str, Tensor]:
    """`Motion`'s fields per pair.

    Args:
        flow: `(B, 2, H, W)` in pixels, between the `(B, 1, H, W)` crops `first` and `second`, floats in [0, 1].
        points, in_view: `(B, P, 3)` and `(B, P)` for the first crop, as in `Chunk`.
    """
    regions, steady = slice(len(REGIONS)), slice(len(REGIONS), None)
    lattice = points[:, regions, None, :2] + region_offsets(flow.device)
    in_regions = _sample(flow, lattice)
    region_mdmo, _ = _mdmo_of(in_regions)
    block_mdmo, block_counts = _mdmo_of(_in_blocks(flow), _outside_regions(points[:, PAPER_REGIONS, :2]))

    on_face = _from_crop_centre(points)
    steady_flow = _mean_pd(_sample(flow, points[:, steady, None, :2]))
    head = fit_head(on_face[:, steady], steady_flow, in_view[:, steady].float())
    explained = head_flow(on_face, head)
    unexplained = (steady_flow - explained[:, steady]).norm(dim=-1)

    lid_samples = points[:, None, EYES, None, :2] + lid_offsets(flow.device)[:, None]  # (B, lid, eye, samples, 2)
    lid_flow = _mean_pd(_sample(flow, lid_samples.flatten(1, 2)))

    before = _sample(first, lattice)[:, 0]
    after = _sample(second, lattice + in_regions.permute(0, 2, 3, 1))[:, 0]
    contrast = _variance(before) + _variance(after) + FLAT_CONTRAST**2
    return {
        "region_mdmo": region_mdmo,
        "block_mdmo": block_mdmo,
        "block_counts": block_counts,
        "head": head,
        "head_error": unexplained.kthvalue(unexplained.shape[1] // 2).values,
        "local": _mean_pd(in_regions) - explained[:, regions],
        "mismatch": _variance(after - before) / contrast,
        "lids": lid_flow - explained[:, EYES].repeat(1, 2, 1),
    }


def reduce_own(flow: Tensor, points: Tensor, head: Tensor) -> dict[str, Tensor]:
    """`Motion`'s fields for the user's added regions.

    Args:
        flow: `(B, 2, H, W)` in pixels.
        points: `(B, K, 3)`: the regions' centres in the first crop.
        head: `(B, 4, 2)`, from `reduce_flow`.
    """
    in_regions = _sample(flow, points[:, :, None, :2] + region_offsets(flow.device))
    explained = head_flow(_from_crop_centre(points), head)
    return {"own_local": _mean_pd(in_regions) - explained, "own_mdmo": _mdmo_of(in_regions)[0]}


def region_offsets(device: torch.device) -> Tensor:
    """`(samples, 2)` on `device`: where a region is sampled, in pixels from its centre."""
    steps = torch.linspace(-0.5, 0.5, _LATTICE, dtype=torch.float32, device=device) * PATCH_PX
    return torch.cartesian_prod(steps, steps)


def lid_offsets(device: torch.device) -> Tensor:
    """`(2, samples, 2)` on `device`: where the upper and lower lid are sampled, in pixels from their eye's centre."""
    across, down = (torch.linspace(-half, half, 3, dtype=torch.float32, device=device) for half in _LID_HALF_SIZE_PD)
    strips = [torch.cartesian_prod(across, down + height) for height in (_UPPER_LID_PD, _LOWER_LID_PD)]
    return torch.stack(strips) * PX_PER_PD


def block_of(centres: Tensor) -> Tensor:
    """The block that each of the `(..., 2)` `centres` in crop pixels lies in, or is nearest to: 0 to 8, row by row."""
    top, left = BLOCKS_CORNER_PX
    height, width = BLOCK_SIZE_PX
    row = ((centres[..., 1] - top) / height).long().clamp(0, 2)
    column = ((centres[..., 0] - left) / width).long().clamp(0, 2)
    return 3 * row + column


def _sample(images: Tensor, points: Tensor) -> Tensor:
    """`(B, C, H, W)` at `(B, M, N, 2)` pixels: `(B, C, M, N)`."""
    return F.grid_sample(images, points * (2 / (CROP_PX - 1)) - 1, padding_mode="border", align_corners=True)


def _from_crop_centre(points: Tensor) -> Tensor:
    """`(..., 3)` crop pixels with depth, as pupil distances from the crop's middle."""
    return torch.cat((points[..., :2] - CROP_PX / 2, points[..., 2:]), dim=-1) / PX_PER_PD


def _mean_pd(samples: Tensor) -> Tensor:
    """`(B, 2, R, samples)` pixels to `(B, R, 2)` pupil distances."""
    return samples.mean(-1).transpose(1, 2) / PX_PER_PD


def _mdmo_of(samples: Tensor, counted: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """Of `(B, 2, R, samples)` pixels: `(B, binnings, R, 2)` pupil distances and `(B, binnings, R, 8)` counts."""
    as_pictures = samples.transpose(1, 2)[..., None, :]
    mask = None if counted is None else counted[..., None, :]
    vectors, counts = mdmo(as_pictures, mask, binning="both")
    return vectors.transpose(1, 2) / PX_PER_PD, counts.transpose(1, 2).short()


def _variance(values: Tensor) -> Tensor:
    return (values - values.mean(-1, keepdim=True)).square().mean(-1)


def _in_blocks(images: Tensor) -> Tensor:
    """`(..., H, W)` to `(..., 9, samples)`, row by row."""
    top, left = BLOCKS_CORNER_PX
    down, across = BLOCK_SAMPLES
    sampled = images[..., top::BLOCK_STEP_PX, left::BLOCK_STEP_PX][..., : 3 * down, : 3 * across]
    blocks = sampled.unflatten(-1, (3, across)).unflatten(-3, (3, down)).transpose(-2, -3)  # (..., 3, 3, down, across)
    return blocks.flatten(-4, -3).flatten(-2)


def _outside_regions(centres: Tensor) -> Tensor:
    """The paper's mask, per block sample. It is twice as wide as a region, as movement spreads past one."""
    pixels = torch.arange(CROP_PX, device=centres.device)
    near_x = (pixels - centres[..., 0, None]).abs() <= PATCH_PX
    near_y = (pixels - centres[..., 1, None]).abs() <= PATCH_PX
    regions_near = near_y.transpose(1, 2).float() @ near_x.float()  # (B, H, W)
    return _in_blocks(regions_near) == 0
