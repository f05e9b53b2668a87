"""Image pairs with known flow. They are warped at a finer scale, so that no solver's interpolation is favoured."""

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.flow.plain import warp

_FINER = 3
_NOISE = 1.5 / 255


def _smooth_noise(shape: tuple[int, int], cells: int, side: int, generator: torch.Generator) -> Tensor:
    return F.interpolate(torch.randn(*shape, cells, cells, generator=generator), (side, side), mode="bicubic")


def scenes(count: int, *, size: int = 128, seed: int = 0) -> Tensor:
    """`(count, 1, 3 size, 3 size)` textures with sharp edges."""
    generator, side = torch.Generator().manual_seed(seed), _FINER * size
    texture = sum(_smooth_noise((count, 1), cells, side, generator) / cells**0.5 for cells in (4, 10, 24, 60))
    return (0.42 + 0.22 * texture + 0.16 * (_smooth_noise((count, 1), 6, side, generator) > 0)).clamp(0, 1)


def portrait(count: int, *, size: int = 128) -> Tensor:
    """The face of the demo's portrait, like `scenes`."""
    from matplotlib import cbook, image

    pixels = image.imread(str(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)))[130:330, 165:365]
    grey = torch.tensor(pixels).float().mean(-1)[None, None] / 255
    return F.interpolate(grey, _FINER * size, mode="bicubic").clamp(0, 1).expand(count, -1, -1, -1)


def moved_pairs(images: Tensor, *, largest_px: float, seed: int = 0) -> tuple[Tensor, Tensor, Tensor]:
    """Noisy uint8 `a` and `b`, and their flow: a smooth field with local bumps, as a head and its muscles make."""
    generator, count, side = torch.Generator().manual_seed(seed), len(images), images.shape[-1]
    flow = _smooth_noise((count, 2), 2, side, generator) + 0.5 * _smooth_noise((count, 2), 6, side, generator)
    flow *= (
        largest_px
        * torch.linspace(1, 0.3, count)[:, None, None, None]
        / flow.norm(dim=1, keepdim=True).amax((2, 3), True)
    )
    a, b = (F.avg_pool2d(image, _FINER) for image in (warp(images, _FINER * flow), images))
    a, b = (
        (image + _NOISE * torch.randn(a.shape, generator=generator)).mul(255).round().clamp(0, 255).byte()
        for image in (a, b)
    )
    return a, b, F.avg_pool2d(flow, _FINER)


def endpoint_error(flow: Tensor, truth: Tensor) -> float:
    """The mean, 8 px in from the border."""
    return (flow.cpu() - truth.cpu()).norm(dim=1)[:, 8:-8, 8:-8].mean().item()
