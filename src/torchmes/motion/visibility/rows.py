"""What the tests share: reading rows, and tidying stretches of marked rows. No stretch crosses into another video."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from torchmes.face.regions import HALF_OF_REGION, LOWER, UPPER
from torchmes.motion.batch import Batch
from torchmes.motion.record import Motion
from torchmes.signal.ragged import Ragged, RunningMean

REGIONS_OF_HALVES = tuple(np.flatnonzero(half == HALF_OF_REGION).tolist() for half in (UPPER, LOWER))
"""For each of `HALVES`, its indices into `REGIONS`."""


def optional_field(batch: Batch, name: str) -> Tensor:
    """A float field of `Motion` for all rows. It is NaN for videos whose files lack it."""

    def pick(motion: Motion) -> Tensor:
        values = getattr(motion, name)
        shape = (len(motion), *Motion.row_shapes(len(motion.lags))[name])
        return motion.change.new_full(shape, math.nan) if values is None else values

    return batch.joined(pick)


def field_at(batch: Batch, pick: Callable[[Motion], Tensor], rows: Tensor) -> Tensor:
    """`batch.joined(pick)[rows]`, without reading the other rows."""
    wanted, places = rows.unique(return_inverse=True)
    per_video = batch.layout.owner[wanted].bincount(minlength=len(batch.layout)).tolist()
    own_rows = batch.layout.position[wanted].split(per_video)
    parts = [pick(motion)[own.to(motion.frame.device)] for motion, own in zip(batch.motions, own_rows, strict=True)]
    return torch.cat(parts).to(batch.device)[places]


def stretches_of(batch: Batch, marked: Tensor) -> Ragged:
    """The runs of marked rows, and of the others."""
    return Ragged.of_runs(marked, batch.layout.owner)


def duration_s(batch: Batch, stretches: Ragged) -> Tensor:
    """`(T,)`: how long each row's stretch lasts."""
    return stretches.lengths[stretches.owner] / batch.rate_hz


def share_of_stretch(stretches: Ragged, marked: Tensor) -> Tensor:
    """`(T,)`: the share of marked rows in each row's stretch."""
    return (stretches.sum(marked.float()) / stretches.lengths)[stretches.owner]


def bridged(batch: Batch, marked: Tensor, longest_gap_s: float) -> Tensor:
    """`(T,)` marks, with the short gaps between them marked too."""
    stretches = stretches_of(batch, marked)
    between_marks = (stretches.first > batch.layout.first) & (stretches.last < batch.layout.last)
    return marked | (between_marks & (duration_s(batch, stretches) <= longest_gap_s))


def mostly(batch: Batch, marked: Tensor, counted: Tensor, window_s: float) -> Tensor:
    """`(T,)`: whether most `counted` rows in the window around each row are marked."""
    reach = (batch.rate_hz * window_s / 2).round().long()
    shares = RunningMean(torch.stack((marked & counted, counted), dim=1).float())
    marked_share, counted_share = shares(batch.layout.shifted(-reach), batch.layout.shifted(reach)).unbind(1)
    return 2 * marked_share > counted_share
