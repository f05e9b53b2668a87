"""The input of SOFTNet and TSMSNet: flow and optical strain of the brows and the mouth, as one small picture."""

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.baselines.patches import patches
from torchmes.baselines.pixels import crop_landmarks, face_crops, flows, pairs
from torchmes.spotting.video import Video

SIDE_PX = 42
_NOSE = [28]
_EYES, _EYE_MARGIN_PX = (slice(36, 42), slice(42, 48)), 4
_BANDS, _BAND_MARGIN_PX = ([*range(17, 27), *range(36, 48)], list(range(48, 60))), 12


def optical_strain(flow: Tensor) -> Tensor:
    """`(B, 1, H, W)`: the size of the symmetric part of the flow's gradient."""
    (ux, vx), (uy, vy) = (part.unbind(1) for part in torch.gradient(flow, dim=(3, 2)))
    return (ux.square() + vy.square() + (uy + vx).square() / 2).sqrt()[:, None]


def _maps(flow: Tensor, points: Tensor) -> Tensor:
    size = flow.shape[-1]
    fields = torch.cat((flow, optical_strain(flow)), 1)
    fields = fields - patches(fields, points[:, _NOSE]).mean((1, 2))[..., None, None]
    fields[:, :2].abs_()
    line = torch.arange(size, device=flow.device)
    for eye in _EYES:
        low, high = points[:, eye].aminmax(dim=1)
        x, y = ((line >= low[..., None] - _EYE_MARGIN_PX) & (line <= high[..., None] + _EYE_MARGIN_PX)).unbind(1)
        fields *= ~(y[:, None, :, None] & x[:, None, None, :])
    grids = []
    for band in _BANDS:
        low, high = points[:, band].aminmax(dim=1)
        zoom, centre = (high - low + 2 * _BAND_MARGIN_PX) / size, (low + high + 1) / size - 1
        placing = torch.cat((zoom.diag_embed(), centre[..., None]), 2)
        grids.append(F.affine_grid(placing, [len(flow), 3, SIDE_PX // 2, SIDE_PX], align_corners=False))
    maps = F.grid_sample(fields, torch.cat(grids, 1), padding_mode="border", align_corners=False)
    maps = maps - maps.amin((2, 3), keepdim=True)
    return (255 * maps / maps.amax((2, 3), keepdim=True).clamp_min(1e-9)).round().byte()


def strain_maps(video: Video, skip_s: float) -> Tensor:
    """`(T, 3, 42, 42)` uint8, each channel scaled to its own range. A pair is kept at its middle row."""
    skip = video.rows(skip_s)

    def compute() -> Tensor:
        crops = face_crops(video)
        maps, points = torch.zeros(len(crops), 3, SIDE_PX, SIDE_PX, dtype=torch.uint8), crop_landmarks(video.motion)
        for first, _, flow in flows(video, crops, *pairs(video.motion, skip)):
            maps[first + skip // 2] = _maps(flow, points[first].to(flow.device)).cpu()
        return maps

    return video.stored(("strain maps", skip), compute)
