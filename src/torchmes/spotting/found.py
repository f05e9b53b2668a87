"""What a spotter finds on a batch's rows."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from torchmes.events import KINDS
from torchmes.face.regions import HALF_POINTS, HALVES
from torchmes.motion.batch import Batch
from torchmes.motion.vectors import magnitude
from torchmes.motion.visibility import Visibility
from torchmes.signal.intervals import touches

EXTENTS = ("whole", "start not seen", "end not seen", "no return")
"""How much of an event was seen."""
WHOLE, START_NOT_SEEN, END_NOT_SEEN, NO_RETURN = range(len(EXTENTS))
SAME_IOU = 0.5
"""The field's own measure of two intervals being the same."""


def picked(columns: Sequence[Tensor], keep: Tensor) -> list[Tensor]:
    """Each of `columns` at the mask or the indices `keep`. The host waits for a device once, and not per column."""
    places = keep.nonzero()[:, 0] if keep.dtype == torch.bool else keep
    return [column.index_select(0, places) for column in columns]


class Found(NamedTuple):
    """N events, `(N,)` in each field unless it says otherwise. Times are rows of a batch, with inclusive ends."""

    start: Tensor
    apex: Tensor
    end: Tensor
    is_macro: Tensor
    score: Tensor
    vectors: Tensor
    """`(N, P, 2)`: how each of `POINT_NAMES` moved, in pupil distances; zero in a zone that took no part."""
    named: Tensor
    """`(N, P)` bool: the points that moved enough to be named."""
    extent: Tensor
    """An index into `EXTENTS`."""

    def where(self, keep: Tensor) -> "Found":
        """Those that the mask or the indices `keep` pick."""
        return Found(*picked(self, keep))

    @classmethod
    def joined(cls, parts: Sequence["Found"]) -> "Found":
        """All of `parts`, in their order."""
        return cls(*map(torch.cat, zip(*parts, strict=True)))

    @property
    def size_pd(self) -> Tensor:
        """`(N,)`: the largest point's movement."""
        return magnitude(self.vectors).amax(1)

    def in_half(self, half: int) -> Tensor:
        """`(N,)` bool: whether a point in that `half` of `HALVES` is named."""
        return self.named[:, HALF_POINTS[half]].any(1)


def visible(parts: Sequence[Found], seen: Visibility) -> Found:
    """All events of `parts`, less those that touch a row in which their half of the face was not `seen`."""
    found = Found.joined(parts)
    unseen = touches(found.start, found.end, seen.hidden > 0)
    for half in range(len(HALVES)):
        unseen |= found.in_half(half) & touches(found.start, found.end, seen.halves[:, half] > 0)
    return found.where(~unseen)


def placed(batch: Batch, **rows: Tensor) -> dict[str, np.ndarray]:
    """Columns for `(N,)` `rows` of a `batch`: the first one's video, and under each name its frame and its time."""
    names = np.array([motion.video for motion in batch.motions], dtype=object)
    first = next(iter(rows.values()))
    columns = {"video": names[batch.layout.owner[first].cpu().numpy()]}
    for name, at in rows.items():
        columns[name] = batch.field("frame")[at].long().cpu().numpy()
        columns[f"{name}_s"] = batch.field("time_s")[at].cpu().numpy().round(4)
    return columns


def interval_columns(batch: Batch, found: Found) -> dict[str, np.ndarray]:
    """The video, kind, frames and times of what was `found` in a `batch`."""
    kinds = np.array(KINDS, dtype=object)[found.is_macro.long().cpu().numpy()]
    return placed(batch, onset=found.start, apex=found.apex, offset=found.end) | {"kind": kinds}


def intervals_table(batch: Batch, found: Found) -> pd.DataFrame:
    """Only what scoring needs of what was `found` in a `batch`."""
    return pd.DataFrame(interval_columns(batch, found)).astype({"video": "str", "kind": "str"})
