"""What a spotter finds on a batch's rows, and how that becomes `Events`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from torchmes.events import EVENT_COLUMNS, KINDS, UNUSABLE_COLUMNS, Events
from torchmes.face.regions import REGION_NAMES
from torchmes.motion.batch import Batch
from torchmes.motion.visibility import REASONS
from torchmes.signal.intervals import touches
from torchmes.signal.ragged import Ragged
from torchmes.spotting.words import movement_in_words

EXTENTS = ("whole", "start not seen", "end not seen", "no return")


class Found(NamedTuple):
    """`(N,)` each, in rows of a batch."""

    start: Tensor
    apex: Tensor
    end: Tensor
    is_macro: Tensor
    score: Tensor
    vectors: Tensor
    """`(N, R, 2)`: how the first R regions moved, in pupil distances; zero for those that took no part."""
    extent: Tensor
    """An index into `EXTENTS`."""

    def where(self, keep: Tensor) -> "Found":
        return Found(*(part[keep] for part in self))


def visible(parts: Sequence[Found], hidden: Tensor) -> Found:
    """All that was found, less what touches a row that could not be analysed."""
    found = Found(*map(torch.cat, zip(*parts, strict=True)))
    return found.where(~touches(found.start, found.end, hidden > 0))


def _placed(batch: Batch, **rows: Tensor) -> dict[str, np.ndarray]:
    """The video of the first of `rows`, and each one's source frames and times."""
    frames, times = batch.joined(lambda motion: motion.frame), batch.joined(lambda motion: motion.time_s)
    names = np.array([motion.video for motion in batch.motions], dtype=object)
    columns = {"video": names[batch.layout.owner[next(iter(rows.values()))].cpu().numpy()]}
    for name, at in rows.items():
        columns |= {name: frames[at].cpu().numpy(), f"{name}_s": times[at].cpu().numpy().round(4)}
    return columns


def intervals_table(batch: Batch, found: Found) -> pd.DataFrame:
    """Only what scoring needs."""
    kinds = np.array(KINDS)[found.is_macro.long().cpu().numpy()]
    return pd.DataFrame(_placed(batch, onset=found.start, apex=found.apex, offset=found.end) | {"kind": kinds})


def to_events(batch: Batch, found: Found, hidden: Tensor) -> Events:
    """`hidden` is `(T,)`, as `visibility.hidden_rows` gives it."""
    vectors = found.vectors.cpu().numpy() @ (1, 1j)
    moved = [
        {name: way for name, way in sorted(zip(REGION_NAMES, row, strict=False), key=lambda pair: -abs(pair[1])) if way}
        for row in vectors.tolist()
    ]
    table = intervals_table(batch, found).assign(
        score=found.score.cpu().double().numpy().round(2),
        regions=[" ".join(regions) for regions in moved],
        size_pd=np.abs(vectors).max(1).round(4),
        movement=[movement_in_words(regions) for regions in moved],
        extent=np.array(EXTENTS)[found.extent.cpu().numpy()],
    )
    runs = Ragged.of_runs(hidden, batch.layout.owner)
    start, end = (rows[hidden[runs.starts] > 0] for rows in (runs.starts, runs.ends))
    unusable = pd.DataFrame(
        _placed(batch, onset=start, offset=end) | {"reason": np.array(REASONS)[hidden[start].cpu().numpy()]}
    )
    return Events(
        table[list(EVENT_COLUMNS)].astype(EVENT_COLUMNS), unusable[list(UNUSABLE_COLUMNS)].astype(UNUSABLE_COLUMNS)
    )
