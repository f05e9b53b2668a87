"""How bright parts of the face are, from `Motion.thumbnail`."""

from collections.abc import Sequence

import torch
from torch import Tensor

from torchmes.motion.batch import Batch
from torchmes.signal.dispatch import use_kernel


def summed_levels(batch: Batch, parts: Sequence[tuple[slice, slice]]) -> Tensor:
    """`(parts, T)` floats: the sum of the grey levels in each part of each row's thumbnail.

    Args:
        batch: The videos.
        parts: The pixels of each, down and across.
    """
    if use_kernel(batch.device, len(batch)):
        from torchmes.motion.kernels import brightness

        return brightness.summed_levels(batch, parts)
    thumbnails = batch.field("thumbnail")
    return torch.stack([thumbnails[:, down, across].sum((1, 2), dtype=torch.float32) for down, across in parts])
