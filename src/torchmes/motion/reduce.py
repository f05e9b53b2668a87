"""From dense flow to the few numbers per pair that `Motion` keeps."""

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.face.regions import CROP_PX, EYES, PAPER_REGIONS, PATCH_PD, PX_PER_PD, REGIONS
from torchmes.motion.head import fit_head, head_flow
from torchmes.motion.mdmo import mdmo

_LATTICE = 7
_BLOCK_STEP_PX = 2
_BLOCK_SAMPLES = (20, 16)  # down and across
BLOCK_SIZE_PX = tuple(_BLOCK_STEP_PX * samples for samples in _BLOCK_SAMPLES)
BLOCKS_CORNER_PX = tuple((CROP_PX - 3 * size) // 2 for size in BLOCK_SIZE_PX)
_CONTRAST = 4
_FLAT_CONTRAST = 0.04
# From an eye region's centre, on the template: each strip starts at the lid's edge and keeps off the iris.
_UPPER_LID_PD, _LOWER_LID_PD = -0.06, 0.13
_LID_HALF_SIZE_PD = 0.08, 0.025  # across and down


def even_light(crops: Tensor) -> Tensor:
    """`(B, 1, H, W)` uint8 crops over their local brightness, in [0, 1]. Faint skin texture is stretched."""
    crops = crops.float()
    coarse = F.avg_pool2d(F.pad(F.avg_pool2d(crops, 4), (3, 3, 3, 3), mode="replicate"), 4, stride=1)
    brightness = F.interpolate(F.avg_pool2d(coarse, 4, stride=1) + 1, crops.shape[2:], mode="bilinear")
    return (crops + 1).div_(brightness).log_().mul_(_CONTRAST).sigmoid_()


def _sample(images: Tensor, points: Tensor) -> Tensor:
    """`(B, C, H, W)` at `(B, M, N, 2)` pixels: `(B, C, M, N)`."""
    return F.grid_sample(images, points * (2 / (CROP_PX - 1)) - 1, padding_mode="border", align_corners=True)


def reduce_flow(flow: Tensor, first: Tensor, second: Tensor, points: Tensor, in_view: Tensor) -> dict[str, Tensor]:
    """`Motion`'s fields per pair.

    Args:
        flow: `(B, 2, H, W)` in pixels, between the `(B, 1, H, W)` crops `first` and `second`, floats in [0, 1].
        points, in_view: `(B, P, 3)` and `(B, P)` for the first crop, as in `Chunk`.
    """
    regions = len(REGIONS)
    lattice = _lattice(points[:, :regions])
    in_regions = _sample(flow, lattice)
    region_mdmo, _ = _mdmo_of(in_regions)
    block_mdmo, block_counts = _mdmo_of(_in_blocks(flow), _outside_regions(points[:, PAPER_REGIONS, :2]))

    on_face = _from_crop_centre(points)
    steady = _sample(flow, points[:, regions:, None, :2])[..., 0].transpose(1, 2) / PX_PER_PD
    head = fit_head(on_face[:, regions:], steady, in_view[:, regions:].float())
    explained = head_flow(on_face, head)
    unexplained = (steady - explained[:, regions:]).norm(dim=-1)

    before = _sample(first, lattice)[:, 0]
    after = _sample(second, lattice + in_regions.permute(0, 2, 3, 1))[:, 0]
    return {
        "region_mdmo": region_mdmo,
        "block_mdmo": block_mdmo,
        "block_counts": block_counts,
        "head": head,
        "head_error": unexplained.kthvalue(unexplained.shape[1] // 2).values,
        "local": _mean_pd(in_regions) - explained[:, :regions],
        "mismatch": _variance(after - before) / (_variance(before) + _variance(after) + _FLAT_CONTRAST**2),
        "lids": _lid_flow(flow, points[:, EYES, :2]) - explained[:, EYES].repeat(1, 2, 1),
    }


def reduce_own(flow: Tensor, points: Tensor, head: Tensor) -> dict[str, Tensor]:
    """`Motion`'s fields for the user's added regions.

    Args:
        flow: `(B, 2, H, W)` in pixels.
        points: `(B, K, 3)`: the regions' centres in the first crop.
        head: `(B, 4, 2)`, from `reduce_flow`.
    """
    in_regions = _sample(flow, _lattice(points))
    explained = head_flow(_from_crop_centre(points), head)
    return {"own_local": _mean_pd(in_regions) - explained, "own_mdmo": _mdmo_of(in_regions)[0]}


def _lattice(centres: Tensor) -> Tensor:
    """`(B, R, samples, 2)`: where the regions around `(B, R, 3)` centres are sampled, in pixels."""
    steps = torch.linspace(-0.5, 0.5, _LATTICE, device=centres.device) * PATCH_PD * PX_PER_PD
    return centres[:, :, None, :2] + torch.cartesian_prod(steps, steps)


def _from_crop_centre(points: Tensor) -> Tensor:
    """`(..., 3)` crop pixels with depth, as pupil distances from the crop's middle."""
    return torch.cat((points[..., :2] - CROP_PX / 2, points[..., 2:]), dim=-1) / PX_PER_PD


def _mean_pd(samples: Tensor) -> Tensor:
    """`(B, 2, R, samples)` pixels to `(B, R, 2)` pupil distances."""
    return samples.mean(-1).transpose(1, 2) / PX_PER_PD


def _mdmo_of(samples: Tensor, counted: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """Of `(B, 2, R, samples)` pixels: `(B, binnings, R, 2)` pupil distances and `(B, binnings, R, 8)` counts."""
    as_pictures = samples.transpose(1, 2)[..., None, :]
    vectors, counts = mdmo(as_pictures, None if counted is None else counted[..., None, :], binning="both")
    return vectors.transpose(1, 2) / PX_PER_PD, counts.transpose(1, 2).short()


def _lid_flow(flow: Tensor, eyes: Tensor) -> Tensor:
    """`(B, 4, 2)`: the mean `flow` of each of `LID_NAMES` in pupil distances, for `eyes` `(B, 2, 2)` in pixels."""
    across, down = (torch.linspace(-half, half, 3, device=flow.device) for half in _LID_HALF_SIZE_PD)
    strips = [torch.cartesian_prod(across, down + height) * PX_PER_PD for height in (_UPPER_LID_PD, _LOWER_LID_PD)]
    samples = torch.cat([eyes[:, :, None] + strip for strip in strips], dim=1)
    return _mean_pd(_sample(flow, samples))


def _variance(values: Tensor) -> Tensor:
    return (values - values.mean(-1, keepdim=True)).square().mean(-1)


def _in_blocks(images: Tensor) -> Tensor:
    """`(..., H, W)` to `(..., 9, samples)`, row by row."""
    (top, left), (down, across) = BLOCKS_CORNER_PX, _BLOCK_SAMPLES
    sampled = images[..., top::_BLOCK_STEP_PX, left::_BLOCK_STEP_PX][..., : 3 * down, : 3 * across]
    return sampled.unflatten(-1, (3, across)).unflatten(-3, (3, down)).transpose(-2, -3).flatten(-4, -3).flatten(-2)


def _outside_regions(centres: Tensor) -> Tensor:
    """The paper's mask, per block sample. It is wider than a region, as movement spreads past it."""
    pixels = torch.arange(CROP_PX, device=centres.device)
    near_x, near_y = ((pixels - centres[..., axis, None]).abs() <= PATCH_PD * PX_PER_PD for axis in (0, 1))
    return _in_blocks(near_y.transpose(1, 2).float() @ near_x.float()) == 0


def block_of(centres: Tensor) -> Tensor:
    """The block that each of `(..., 2)` crop pixels lies in, or is nearest to."""
    row, column = (
        ((centres[..., axis] - corner) / size).long().clamp(0, 2)
        for axis, corner, size in zip((1, 0), BLOCKS_CORNER_PX, BLOCK_SIZE_PX, strict=True)
    )
    return 3 * row + column
