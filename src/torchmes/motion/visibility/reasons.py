"""Putting the tests together: each half of each row gets the first reason that applies."""

from dataclasses import dataclass

import torch
from torch import Tensor

from torchmes.face.regions import HALVES
from torchmes.motion.batch import Batch
from torchmes.motion.record import Seen
from torchmes.motion.visibility import picture, view
from torchmes.motion.visibility.covers import covered_halves
from torchmes.motion.visibility.cuts import cuts
from torchmes.motion.visibility.people import person_numbers
from torchmes.signal.ragged import Ragged

REASONS = (
    "",
    "no face",
    "no picture",
    "face too small",
    "too dark or noisy",
    "face turned away",
    "face partly out of view",
    "cut or jump",
    "face covered",
    "too brief",
    "excluded",
)
assert REASONS[Seen.NO_FACE] == "no face" and REASONS[Seen.NO_PICTURE] == "no picture"


@dataclass(frozen=True, eq=False)
class Visibility:
    """What each of a batch's T rows shows."""

    halves: Tensor
    """`(T, 2)`: for each of `HALVES`, an index into `REASONS`, which is 0 where that half can be analysed."""
    person: Tensor
    """`(T,)`: the number of the person shown, from 1 in each video. A row without a face keeps the last number."""

    @property
    def hidden(self) -> Tensor:
        """`(T,)`: an index into `REASONS` where neither half can be analysed, and otherwise 0."""
        return self.halves.amin(1)


def visibility(batch: Batch) -> Visibility:
    """What can be analysed in a batch. Each video's part depends on that video alone."""
    seen = batch.joined(lambda motion: motion.seen).long()
    halves = seen[:, None].repeat(1, len(HALVES))

    def mark(reason: str, where: Tensor) -> None:
        """`where` is `(T,)` for the whole face, or `(T, 2)`."""
        halves.masked_fill_(where.view(len(batch), -1) & (halves == 0), REASONS.index(reason))

    halves.masked_fill_(batch.excluded[:, None], REASONS.index("excluded"))
    frozen, covered = picture.frozen(batch), covered_halves(batch)
    cut = cuts(batch, covered)
    mark("face too small", view.too_small(batch))
    mark("too dark or noisy", picture.too_dark_or_noisy(batch, frozen))
    mark("no picture", frozen)
    mark("face turned away", view.turned_away(batch))
    mark("face partly out of view", view.out_of_view(batch))
    mark("face covered", covered)
    # Where the face comes back, the gap before it already says all.
    follows_seen_row = (halves == 0).any(1)[batch.layout.shifted(-1)]
    mark("cut or jump", cut & follows_seen_row)
    person = person_numbers(batch, cut, halves == 0)
    halves = torch.stack([_without_glimpses(batch, reasons) for reasons in halves.unbind(1)], dim=1)
    return Visibility(halves, person)


def _without_glimpses(batch: Batch, reasons: Tensor) -> Tensor:
    """One half's `(T,)` reasons, with none of its usable stretches too short for a pair of rows.

    Such a glimpse takes the reason that lies on both its sides, or on its only side. Otherwise it is "too brief".
    """
    videos = batch.layout
    stretches = Ragged.of_runs(reasons, videos.owner)
    glimpse = (reasons == 0) & (stretches.lengths <= batch.lags[0])[stretches.owner]
    before = reasons[(stretches.first - 1).maximum(videos.first)]
    after = reasons[(stretches.last + 1).minimum(videos.last)]
    around = before.maximum(after)
    agreed = (before == after) | (before.minimum(after) == 0)
    lasting = (around > 0) & (around != REASONS.index("cut or jump")) & (around != REASONS.index("excluded"))
    return torch.where(glimpse, around.where(agreed & lasting, REASONS.index("too brief")), reasons)
