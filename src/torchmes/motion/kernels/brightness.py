"""Sums over parts of each video's thumbnails, where they lie."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from torchmes.motion.batch import Batch
from torchmes.motion.record import THUMBNAIL_PX
from torchmes.signal.kernels.simd import array, kernel


def summed_levels(batch: Batch, parts: Sequence[tuple[slice, slice]]) -> Tensor:
    """As `motion.brightness.summed_levels`."""
    sums = torch.empty(len(parts), len(batch))
    masks = np.zeros((len(parts), THUMBNAIL_PX, THUMBNAIL_PX), np.uint8)
    for mask, part in zip(masks, parts, strict=True):
        mask[part] = 255
    for motion, *own_sums in batch.by_video(*sums):
        pixels = array(motion.thumbnail.flatten(1))
        for mask, own in zip(masks, own_sums, strict=True):
            _masked_sums(pixels, mask.ravel(), own.numpy())
    return sums


@kernel
def _masked_sums(pixels: np.ndarray, mask: np.ndarray, sums: np.ndarray) -> None:
    for row in range(len(pixels)):
        total = np.uint16(0)  # it holds 256 pixels of 255, and narrow numbers fill a vector best
        for pixel in range(len(mask)):
            total = np.uint16(total + (pixels[row, pixel] & mask[pixel]))
        sums[row] = total
