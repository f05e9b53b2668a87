"""What a spotter finds on a batch's rows, and how that becomes `Events`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from torchmes.events import KINDS, WHOLE_FACE, Events
from torchmes.face.regions import HALF_POINTS, HALVES, POINT_NAMES, region_of
from torchmes.motion.batch import Batch
from torchmes.motion.vectors import magnitude
from torchmes.motion.visibility import REASONS, Visibility
from torchmes.signal.intervals import touches
from torchmes.signal.ragged import Ragged
from torchmes.spotting.units import action_units_of
from torchmes.spotting.words import movement_in_words

EXTENTS = ("whole", "start not seen", "end not seen", "no return")
WHOLE, START_NOT_SEEN, END_NOT_SEEN, NO_RETURN = range(len(EXTENTS))
SAME_IOU = 0.5
"""The field's own measure of two intervals being the same."""


def picked(columns: Sequence[Tensor], keep: Tensor) -> list[Tensor]:
    """Each of `columns` at the mask or the indices `keep`. The host waits for a device once, and not per column."""
    places = keep.nonzero()[:, 0] if keep.dtype == torch.bool else keep
    return [column.index_select(0, places) for column in columns]


class Found(NamedTuple):
    """`(N,)` each, in rows of a batch."""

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
        return cls(*map(torch.cat, zip(*parts, strict=True)))

    @property
    def size_pd(self) -> Tensor:
        """`(N,)`: the largest point's movement."""
        return magnitude(self.vectors).amax(1)

    def in_half(self, half: int) -> Tensor:
        """`(N,)` bool: whether a point in that one of `HALVES` is named."""
        return self.named[:, HALF_POINTS[half]].any(1)


def visible(parts: Sequence[Found], seen: Visibility) -> Found:
    """All that was found, less what touches a row in which its half of the face could not be analysed."""
    found = Found.joined(parts)
    unseen = touches(found.start, found.end, seen.hidden > 0)
    for half in range(len(HALVES)):
        unseen |= found.in_half(half) & touches(found.start, found.end, seen.halves[:, half] > 0)
    return found.where(~unseen)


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


def to_events(batch: Batch, found: Found, seen: Visibility, speaking: Tensor) -> Events:
    """The tables that users get, in order of video and time.

    Args:
        batch: The videos.
        found: Their events.
        seen: What could be analysed, and who is shown.
        speaking: `(T,)` bool: the rows with speech.
    """
    vectors = (found.vectors * found.named[..., None]).cpu().numpy() @ (1, 1j)
    face = _face_numbers(batch, seen)
    moved = [_largest_first(row) for row in vectors.tolist()]
    table = intervals_table(batch, found).assign(
        score=found.score.cpu().double().numpy().round(2),
        regions=[" ".join(dict.fromkeys(map(region_of, points))) for points in moved],
        size_pd=found.size_pd.cpu().double().numpy().round(4),
        movement=[movement_in_words(points) for points in moved],
        extent=np.array(EXTENTS)[found.extent.cpu().numpy()],
        action_units=action_units_of(found.vectors),
        face=face[found.apex].cpu().numpy(),
    )
    speech, _ = _stretches(batch, speaking, face)
    return Events.joined([Events(table, _unusable_table(batch, seen, face), speech)])


def _face_numbers(batch: Batch, seen: Visibility) -> Tensor:
    """`(T,)`: the `face` column. It is a motion's own number if that is one of several people, else who is shown."""
    own = [getattr(motion, "person", None) or 0 for motion in batch.motions]
    given = torch.tensor(own, device=batch.device)[batch.layout.owner]
    return given.where(given > 0, seen.person)


def _largest_first(vectors: Sequence[complex]) -> dict[str, complex]:
    moved = [(name, vector) for name, vector in zip(POINT_NAMES, vectors, strict=True) if vector]
    return dict(sorted(moved, key=lambda pair: -abs(pair[1])))


def _stretches(batch: Batch, codes: Tensor, person: Tensor) -> tuple[pd.DataFrame, np.ndarray]:
    """A line for each run of one of the `(T,)` `codes` other than 0, and those codes."""
    runs = Ragged.of_runs(codes, person, batch.layout.owner)
    marked = codes[runs.starts] > 0
    start, end = runs.starts[marked], runs.ends[marked]
    columns = _placed(batch, onset=start, offset=end) | {"face": person[start].cpu().numpy()}
    return pd.DataFrame(columns), codes[start].cpu().numpy()


def _unusable_table(batch: Batch, seen: Visibility, face: Tensor) -> pd.DataFrame:
    """Where both halves are unseen, the stretch is the whole face's."""
    by_part = {WHOLE_FACE: seen.hidden}
    by_part |= {name: seen.halves[:, half] * (seen.hidden == 0) for half, name in enumerate(HALVES)}
    tables = []
    for part, codes in by_part.items():
        table, reasons = _stretches(batch, codes, face)
        tables.append(table.assign(reason=np.array(REASONS)[reasons], part=part))
    return pd.concat(tables, ignore_index=True)
