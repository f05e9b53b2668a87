"""Putting the tests together: each half of each row gets the first reason that applies."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from torchmes.face.regions import HALVES, LOWER, UPPER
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
"""Why a half of the face cannot be analysed. Stored features hold these indices, so a new reason goes last."""
assert REASONS[Seen.NO_FACE] == "no face" and REASONS[Seen.NO_PICTURE] == "no picture"
_CUT, _TOO_BRIEF, _EXCLUDED = map(REASONS.index, ("cut or jump", "too brief", "excluded"))


@dataclass(frozen=True, eq=False)
class Visibility:
    """What each of a batch's T rows shows."""

    halves: Tensor
    """`(T, 2)`: for each of `HALVES`, an index into `REASONS`, which is 0 where that half can be analysed."""
    person: Tensor
    """`(T,)`: the number of the person shown, from 1 in each video. A row without a face keeps the last number."""

    @cached_property
    def hidden(self) -> Tensor:
        """`(T,)`: an index into `REASONS` where neither half can be analysed, and otherwise 0."""
        return self.halves[:, UPPER].minimum(self.halves[:, LOWER])


def visibility(batch: Batch) -> Visibility:
    """What can be analysed in a `batch`. Each video's part depends on that video alone."""
    seen = batch.field("seen").masked_fill(batch.excluded, _EXCLUDED)
    halves = seen.repeat(len(HALVES), 1)  # (2, T)

    def mark(reason: str, where: Tensor) -> None:
        """`where` is `(T,)` for the whole face, or `(T, 2)`."""
        is_first_reason = where.view(len(batch), -1).T & (halves == 0)
        halves.masked_fill_(is_first_reason, REASONS.index(reason))

    frozen = picture.frozen(batch)
    covered = covered_halves(batch)
    cut = cuts(batch, covered)
    mark("face too small", view.too_small(batch))
    mark("too dark or noisy", picture.too_dark_or_noisy(batch, frozen))
    mark("no picture", frozen)
    mark("face turned away", view.turned_away(batch))
    mark("face partly out of view", view.out_of_view(batch))
    mark("face covered", covered)
    # Where the face comes back, the gap before it already says all.
    is_seen = (halves[UPPER] == 0) | (halves[LOWER] == 0)
    mark("cut or jump", cut & batch.layout.later(is_seen, -1))
    person = person_numbers(batch, cut, (halves == 0).T)
    return Visibility(torch.stack([_without_glimpses(batch, reasons) for reasons in halves]).T, person)


def _without_glimpses(batch: Batch, reasons: Tensor) -> Tensor:
    """One half's `(T,)` reasons, with none of its usable stretches too short for a pair of rows.

    Such a glimpse takes the reason that lies on both its sides, or on its only side. Otherwise it is "too brief".
    """
    videos = batch.layout
    stretches = Ragged.of_runs(reasons, videos.owner)
    own = reasons[stretches.starts].long()
    is_glimpse = (own == 0) & (stretches.lengths <= batch.lags[0])
    before = reasons[videos.moved(stretches.starts, -1)]
    after = reasons[videos.moved(stretches.ends, 1)]
    around = before.maximum(after)
    agreed = (before == after) | (before.minimum(after) == 0)
    spreads = (around > 0) & (around != _CUT) & (around != _EXCLUDED)
    of_glimpse = around.where(agreed & spreads, _TOO_BRIEF)
    return stretches.spread(torch.where(is_glimpse, of_glimpse, own))
