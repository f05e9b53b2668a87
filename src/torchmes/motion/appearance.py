"""Comparing how faces look, whatever the light."""

import torch.nn.functional as F
from torch import Tensor


def appearance(thumbnails: Tensor) -> Tensor:
    """The local contrast of `(N, 16, 16)` thumbnails, without their background."""
    brightness = (thumbnails[:, None].float() + 8).log()
    return (brightness - F.avg_pool2d(brightness, 5, 1, 2, count_include_pad=False))[:, 0, 1:-1, 2:-2]


def unlikeness(a: Tensor, b: Tensor) -> Tensor:
    """0 for equal appearances, and about 1 for unrelated ones."""
    return (a - b).square().sum((-2, -1)) / ((a.square() + b.square()).sum((-2, -1)) + 1e-3)
