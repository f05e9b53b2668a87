"""The rows in which one half of the face can be followed. Its zones share them."""

from functools import cached_property

import torch
from torch import Tensor

from torchmes.motion.batch import Batch
from torchmes.signal.ragged import Ragged

_FROZEN_PD = 5e-5  # of `Motion.head_error`: below this, pictures repeat, and say nothing about noise


class SeenRows:
    """One half of the face in a batch.

    Args:
        batch: The videos.
        usable: `(T,)` bool: the rows in which that half can be seen.
    """

    def __init__(self, batch: Batch, usable: Tensor) -> None:
        self.batch = batch
        self.usable = usable
        self.stretches = Ragged.of_runs(usable, batch.layout.owner)
        """Runs of rows that are all usable, or all not."""
        position = self.stretches.position
        paired = [batch.paired[:, place] & usable & (position >= lag) for place, lag in enumerate(batch.lags)]
        self.paired = torch.stack(paired, dim=1)
        """`(T, L)`: the pairs that lie within one usable stretch."""
        self.head_error = batch.field("head_error")[:, 0] * paired[0]
        """`(T,)`: `Motion.head_error` of the short ones among them."""
        self.live = self.head_error > _FROZEN_PD
        """`(T,)`: whether the picture changes, so that the row tells of noise."""

    @cached_property
    def usual_head_error(self) -> Tensor:
        """`(videos,)`: the median of `head_error`, in pupil distances."""
        return self.batch.layout.median(self.head_error[:, None], self.live)[:, 0]
