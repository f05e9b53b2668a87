"""Comparing how faces look, whatever the light."""

import torch
import torch.nn.functional as F
from torch import Tensor

_ROWS, _UPPER_ROWS = 14, 6  # of an appearance; the upper half ends below the eyes


def appearance(thumbnails: Tensor) -> Tensor:
    """The local contrast of `(N, 16, 16)` thumbnails, without their background."""
    brightness = (thumbnails[:, None].float() + 8).log()
    return (brightness - F.avg_pool2d(brightness, 5, 1, 2, count_include_pad=False))[:, 0, 1:-1, 2:-2]


def rows_of_halves(halves: Tensor) -> Tensor:
    """`(..., 2)` values for the upper and lower half as `(..., 14, 1)`, to multiply appearances by."""
    is_lower = torch.arange(_ROWS, device=halves.device) >= _UPPER_ROWS
    return halves[..., is_lower.long(), None]


def unlikeness(a: Tensor, b: Tensor) -> Tensor:
    """0 for equal appearances, and about 1 for unrelated ones."""
    return (a - b).square().sum((-2, -1)) / ((a.square() + b.square()).sum((-2, -1)) + 1e-3)
