"""Bare intervals, as models and users' spotters give them, and how they become described events."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from torchmes.spotting.found import WHOLE, Found, visible
from torchmes.spotting.halves import movements
from torchmes.spotting.stages import Stages
from torchmes.spotting.video import Video


class Proposals(NamedTuple):
    """`(N,)` each, in rows of one video. Scores that are to get a threshold run from 0 to 1."""

    start: Tensor
    apex: Tensor
    end: Tensor
    is_macro: Tensor
    score: Tensor

    @classmethod
    def of(cls, rows: Iterable[Sequence[float]]) -> "Proposals":
        """From `rows` of start, apex, end, whether it is macro, and score."""
        start, apex, end, is_macro, score = torch.tensor(list(rows), dtype=torch.float64).reshape(-1, 5).T.contiguous()
        return cls(start.long(), apex.long(), end.long(), is_macro.bool(), score.float())

    @classmethod
    def joined(cls, parts: Sequence["Proposals"]) -> "Proposals":
        """Those of all `parts`, in their order."""
        return cls(*map(torch.cat, zip(*parts, strict=True)))

    def where(self, keep: Tensor) -> "Proposals":
        """Those that the mask or the indices `keep` pick."""
        return Proposals(*(part[keep] for part in self))


def spot_each_video(stages: Stages, propose: Callable[[Video], Proposals]) -> Found:
    """`Spotter.spot` for a spotter that takes one video at a time.

    Args:
        stages: The batch's.
        propose: Gives a video's intervals. How the face moved in each is read from its displacement.
    """
    batch, parts = stages.batch, []
    for motion, first in zip(batch.motions, batch.layout.starts.tolist(), strict=True):
        own = propose(Video(motion, stages.recordings.get(motion.video), batch.device))
        parts.append(own._replace(start=own.start + first, apex=own.apex + first, end=own.end + first))
    start, apex, end, is_macro, score = (column.to(batch.device) for column in Proposals.joined(parts))
    moved = movements(stages, start, apex, end)
    found = Found(start, apex, end, is_macro, score, moved.vectors, moved.named, torch.full_like(start, WHOLE))
    return visible([found.where(moved.seen)], stages.visibility)
