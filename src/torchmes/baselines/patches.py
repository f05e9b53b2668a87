"""The 12 patches of SP-FD, which ABPN, AUW-GCN and our S-pattern take over."""

import torch
from torch import Tensor

from torchmes.baselines.pixels import crop_landmarks, face_crops, flows, in_main_direction, top_mean
from torchmes.face.regions import PX_PER_PD
from torchmes.spotting.video import Video

LANDMARKS = [18, 19, 20, 23, 24, 25, 28, 30, 48, 51, 54, 57]
"""The patches' centres among dlib's 68: three on each brow, two on the nose and four around the mouth."""
NOSE = slice(6, 8)
_REACH_PX = 5  # ours, for a 128 px crop
_BIN_EDGES = (30, 150, 210, 330)  # SP-FD's unequal bins, in degrees


def patches(images: Tensor, centres: Tensor, reach_px: int = _REACH_PX) -> Tensor:
    """`(B, N, pixels, C)`: the `(B, C, H, W)` `images` within `reach_px` of the `(B, N, 2)` `centres`."""
    steps = torch.arange(-reach_px, reach_px + 1, device=images.device)
    middles = centres.to(images.device).round().long()
    x, y = (middles[..., None] + steps).clamp(0, images.shape[-1] - 1).unbind(2)
    which = torch.arange(len(images), device=images.device)[:, None, None, None]
    return images[which, :, y[..., None], x[..., None, :]].flatten(2, 3)


def patch_flow(video: Video, name: str, first: Tensor, second: Tensor, share: float) -> Tensor:
    """`(T, 12, 2)` in pupil distances, at the second rows: the largest `share` of each patch's main direction.

    Args:
        video: With its frames.
        name: Tells one choice of pairs from another in the store.
        first, second: `(N,)`: the rows of each pair.
        share: Of the vectors in the main direction, once the nose's mean flow is taken off.
    """

    def compute() -> Tensor:
        crops = face_crops(video)
        result, centres = torch.zeros(len(crops), len(LANDMARKS), 2), crop_landmarks(video.motion)[:, LANDMARKS]
        for a, b, flow in flows(video, crops, first, second):
            vectors = patches(flow, centres[a])
            vectors = vectors - vectors[:, NOSE].mean((1, 2), keepdim=True)
            result[b] = top_mean(vectors, vectors.norm(dim=-1), in_main_direction(vectors, _BIN_EDGES), share).cpu()
        return result / PX_PER_PD

    return video.stored(("patch flow", name, share), compute)
