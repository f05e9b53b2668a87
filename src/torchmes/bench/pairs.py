"""Image pairs with known flow. They are warped at a finer scale, so that no solver's interpolation is favoured."""

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.flow.plain import warp

_FINER = 3
_NOISE = 1.5 / 255  # a camera's, in good light
_BORDER_PX = 8  # pixels near the border move out of the image, so no solver can know their flow
_PORTRAIT_FACE = slice(130, 330), slice(165, 365)  # rows and columns


def _smooth_noise(shape: tuple[int, int], cells: int, side: int, generator: torch.Generator) -> Tensor:
    return F.interpolate(torch.randn(*shape, cells, cells, generator=generator), (side, side), mode="bicubic")


def scenes(count: int, *, size: int = 128, seed: int = 0) -> Tensor:
    """`(count, 1, 3 size, 3 size)` textures with sharp edges, in [0, 1]. The `seed` chooses them."""
    generator = torch.Generator().manual_seed(seed)
    side = _FINER * size
    texture = sum(_smooth_noise((count, 1), cells, side, generator) / cells**0.5 for cells in (4, 10, 24, 60))
    patches = _smooth_noise((count, 1), 6, side, generator) > 0
    return (0.42 + 0.22 * texture + 0.16 * patches).clamp(0, 1)  # mid-grey, with little clipped


def portrait(count: int, *, size: int = 128) -> Tensor:
    """`(count, 1, 3 size, 3 size)`: the face of the demo's portrait, in [0, 1]."""
    from matplotlib import cbook, image

    pixels = image.imread(str(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)))
    grey = torch.tensor(pixels[_PORTRAIT_FACE]).float().mean(-1)[None, None] / 255
    return F.interpolate(grey, _FINER * size, mode="bicubic").clamp(0, 1).expand(count, -1, -1, -1)


def moved_pairs(images: Tensor, *, largest_px: float, seed: int = 0) -> tuple[Tensor, Tensor, Tensor]:
    """Noisy pairs whose flow is a smooth field with local bumps, as a head and its muscles make.

    Args:
        images: From `scenes` or `portrait`.
        largest_px: The longest vector of the first pair. That of the last is 0.3 times as long.
        seed: Chooses the flow and the noise.

    Returns:
        `a` and `b`, each `(B, 1, size, size)` uint8, and their flow `(B, 2, size, size)` in pixels.
    """
    generator = torch.Generator().manual_seed(seed)
    count, side = len(images), images.shape[-1]
    flow = _smooth_noise((count, 2), 2, side, generator) + 0.5 * _smooth_noise((count, 2), 6, side, generator)
    longest = flow.norm(dim=1, keepdim=True).amax((2, 3), keepdim=True)
    flow *= largest_px * torch.linspace(1, 0.3, count)[:, None, None, None] / longest

    def filmed(fine: Tensor) -> Tensor:
        image = F.avg_pool2d(fine, _FINER)
        noisy = image + _NOISE * torch.randn(image.shape, generator=generator)
        return noisy.mul(255).round().clamp(0, 255).byte()

    return filmed(warp(images, _FINER * flow)), filmed(images), F.avg_pool2d(flow, _FINER)


def endpoint_error(flow: Tensor, truth: Tensor) -> float:
    """The mean distance in pixels between `(B, 2, H, W)` `flow` and `truth`, away from the border."""
    inner = slice(_BORDER_PX, -_BORDER_PX)
    return (flow.cpu() - truth.cpu()).norm(dim=1)[:, inner, inner].mean().item()
