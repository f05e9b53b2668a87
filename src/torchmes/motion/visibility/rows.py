"""What the tests share: reading rows, and tidying stretches of marked rows. No stretch crosses into another video."""

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from torchmes.face.regions import HALF_OF_REGION, LOWER, UPPER
from torchmes.motion.batch import Batch
from torchmes.motion.record import Motion
from torchmes.signal.intervals import share_marked
from torchmes.signal.ragged import Ragged

REGIONS_OF_HALVES = tuple(np.flatnonzero(half == HALF_OF_REGION).tolist() for half in (UPPER, LOWER))
"""For each of `HALVES`, its indices into `REGIONS`."""


def optional_field(batch: Batch, name: str) -> Tensor:
    """The float field of `Motion` with this `name`, for all rows of a `batch`. It is NaN where a file lacks it."""

    def pick(motion: Motion) -> Tensor:
        values = getattr(motion, name)
        if values is not None:
            return values
        row_shape = Motion.row_shapes(len(motion.lags))[name]
        return motion.change.new_full((len(motion), *row_shape), math.nan)

    return batch.joined(pick)


def field_at(batch: Batch, pick: Callable[[Motion], Tensor], rows: Tensor) -> Tensor:
    """`batch.joined(pick)[rows]`, without reading the other rows."""
    wanted, places = rows.unique(return_inverse=True)
    per_video = batch.layout.owner[wanted].bincount(minlength=len(batch.layout)).tolist()
    own_rows = batch.layout.position[wanted].split(per_video)
    parts = [pick(motion)[own.to(motion.frame.device)] for motion, own in zip(batch.motions, own_rows, strict=True)]
    return torch.cat(parts).to(batch.device)[places]


def stretches_of(batch: Batch, marked: Tensor) -> Ragged:
    """The runs of the `(T,)` `marked` rows of a `batch`, and of the others."""
    return Ragged.of_runs(marked, batch.layout.owner)


def duration_s(batch: Batch, stretches: Ragged) -> Tensor:
    """`(stretches,)`: how long each of the `stretches` of a `batch` lasts."""
    return stretches.lengths / batch.rate_hz[stretches.starts]


def share_of_stretch(stretches: Ragged, marked: Tensor) -> Tensor:
    """`(stretches,)`: the share of each of `stretches` that lies in the `(T,)` `marked` rows."""
    return share_marked(stretches.starts, stretches.ends, marked)


def bridged(batch: Batch, marked: Tensor, longest_gap_s: float) -> Tensor:
    """`(T,)`: the `marked` rows of a `batch`, and the gaps between them of up to `longest_gap_s`."""
    stretches = stretches_of(batch, marked)
    follows_one = stretches.starts > batch.layout.first[stretches.starts]
    precedes_one = stretches.ends < batch.layout.last[stretches.ends]
    is_short = duration_s(batch, stretches) <= longest_gap_s
    return marked | stretches.spread(follows_one & precedes_one & is_short)


def mostly(batch: Batch, marked: Tensor, counted: Tensor, window_s: float) -> Tensor:
    """`(T,)`: whether most `counted` rows of a `batch`, in the `window_s` around each row, are `marked`."""
    marked = marked & counted
    if not marked.any():
        return marked
    reach = (batch.rate_hz * window_s / 2).round().long()
    first, last = batch.layout.shifted(-reach), batch.layout.shifted(reach)
    return 2 * share_marked(first, last, marked) > share_marked(first, last, counted)
