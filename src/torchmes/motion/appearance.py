"""Comparing how faces look, whatever the light."""

import torch
import torch.nn.functional as F
from torch import Tensor

_ROWS, _UPPER_ROWS = 14, 6  # of an appearance; the upper half ends below the eyes
_DARK = 8  # grey levels added before the logarithm, so that noise in a black patch is no contrast
_SURROUND = 5  # thumbnail pixels, about a third of the face
_FLAT = 1e-3  # keeps two featureless appearances from dividing by zero


def appearance(thumbnails: Tensor) -> Tensor:
    """`(N, 14, 12)`: the local contrast of `(N, 16, 16)` uint8 `thumbnails`, without the background at their edges."""
    brightness = (thumbnails[:, None].float() + _DARK).log()
    surround = F.avg_pool2d(brightness, _SURROUND, stride=1, padding=_SURROUND // 2, count_include_pad=False)
    return (brightness - surround)[:, 0, 1:-1, 2:-2]


def rows_of_halves(halves: Tensor) -> Tensor:
    """The `(..., 2)` values `halves`, for the upper and lower half, as `(..., 14, 1)` to multiply appearances by."""
    is_lower = torch.arange(_ROWS, device=halves.device) >= _UPPER_ROWS
    return halves[..., is_lower.long(), None]


def unlikeness(a: Tensor, b: Tensor) -> Tensor:
    """`(...)`: 0 where the `(..., H, W)` appearances `a` and `b` are equal, and about 1 where they are unrelated."""
    difference = (a - b).square().sum((-2, -1))
    contrast = (a.square() + b.square()).sum((-2, -1))
    return difference / (contrast + _FLAT)
