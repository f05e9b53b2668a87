"""The input of SOFTNet and TSMSNet: flow and optical strain of the brows and the mouth, as one small picture."""

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.baselines.patches import patches
from torchmes.baselines.pixels import crop_landmarks, face_crops, flows, pairs
from torchmes.spotting.video import Video

# As in SOFTNet's paper, with its margins scaled to our crop. Points are dlib's.
SIDE_PX = 42
_NOSE = [28]
_EYES, _EYE_MARGIN_PX = (slice(36, 42), slice(42, 48)), 4
_BANDS, _BAND_MARGIN_PX = ([*range(17, 27), *range(36, 48)], list(range(48, 60))), 12


def optical_strain(flow: Tensor) -> Tensor:
    """`(B, 1, H, W)`: the size of the symmetric part of the flow's gradient."""
    (ux, vx), (uy, vy) = (part.unbind(1) for part in torch.gradient(flow, dim=(3, 2)))
    return (ux.square() + vy.square() + (uy + vx).square() / 2).sqrt()[:, None]


def _maps(flow: Tensor, points: Tensor) -> Tensor:
    fields = torch.cat((flow, optical_strain(flow)), 1)
    at_nose = patches(fields, points[:, _NOSE]).mean((1, 2))
    fields = fields - at_nose[..., None, None]
    fields[:, :2].abs_()
    for eye in _EYES:
        fields *= ~_in_box(points[:, eye], flow.shape[-1])
    grid = torch.cat([_band_grid(points[:, band], flow.shape[-1]) for band in _BANDS], 1)
    maps = F.grid_sample(fields, grid, padding_mode="border", align_corners=False)
    maps = maps - maps.amin((2, 3), keepdim=True)
    return (255 * maps / maps.amax((2, 3), keepdim=True).clamp_min(1e-9)).round().byte()


def _in_box(points: Tensor, size: int) -> Tensor:
    """`(B, 1, size, size)` bool: the box around an eye's `(B, N, 2)` points."""
    low, high = points.aminmax(dim=1)
    line = torch.arange(size, device=points.device)
    x, y = ((line >= low[..., None] - _EYE_MARGIN_PX) & (line <= high[..., None] + _EYE_MARGIN_PX)).unbind(1)
    return y[:, None, :, None] & x[:, None, None, :]


def _band_grid(points: Tensor, size: int) -> Tensor:
    """Where `grid_sample` reads the box around `(B, N, 2)` points, to fill half of a map."""
    low, high = points.aminmax(dim=1)
    zoom = (high - low + 2 * _BAND_MARGIN_PX) / size
    centre = (low + high + 1) / size - 1
    placing = torch.cat((zoom.diag_embed(), centre[..., None]), 2)
    return F.affine_grid(placing, [len(points), 3, SIDE_PX // 2, SIDE_PX], align_corners=False)


def strain_maps(video: Video, skip_s: float) -> Tensor:
    """`(T, 3, 42, 42)` uint8 for frames `skip_s` apart, at their middle row. Each channel fills its own range."""
    skip = video.rows(skip_s)

    def compute() -> Tensor:
        crops = face_crops(video)
        maps, points = torch.zeros(len(crops), 3, SIDE_PX, SIDE_PX, dtype=torch.uint8), crop_landmarks(video.motion)
        for first, _, flow in flows(video, crops, *pairs(video.motion, skip)):
            maps[first + skip // 2] = _maps(flow, points[first].to(flow.device)).cpu()
        return maps

    return video.stored(("strain maps", skip), compute)
