"""Which rows cannot be analysed, and why."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from torchmes.face.regions import BROWS, CHEEKS, CHIN, CROP_PD, NOSE_TIP
from torchmes.motion.appearance import appearance, unlikeness
from torchmes.motion.batch import Batch
from torchmes.motion.record import Seen
from torchmes.signal.intervals import covered
from torchmes.signal.ragged import Ragged, group_reduce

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
)
assert REASONS[Seen.NO_FACE] == "no face" and REASONS[Seen.NO_PICTURE] == "no picture"

_SMALLEST_PD_PX = 14
_LARGEST_YAW = math.radians(55)
_LEAST_IN_VIEW = 0.6
_LARGEST_GRAIN = 0.3
_CUT_CHANGE, _CUT_ISOLATION = 0.15, 3
_SLIGHT_CUT_CHANGE, _CUT_HEAD_ERROR_PD = 0.03, 0.008
_FOREIGN_MISMATCH = 0.6  # a quick, wide smile reaches 0.4
_JAW_DROP_PD = 0.1
_LONGEST_COVER_S = 30
_COVERED_UNLIKENESS = 0.12
_EYE_CORNERS, _INNER_LIPS = [36, 45], [62, 66]


@dataclass(frozen=True, eq=False)
class Visibility:
    """What each of a batch's T rows shows."""

    halves: Tensor
    """`(T, 2)`: for each of `HALVES`, an index into `REASONS`, which is 0 where that half can be analysed."""
    person: Tensor
    """`(T,)`: the number of the person shown, from 1 in each video."""

    @property
    def hidden(self) -> Tensor:
        """`(T,)`: an index into `REASONS` where neither half can be analysed, and otherwise 0."""
        return self.halves.amin(1)


def visibility(batch: Batch) -> Visibility:
    hidden = _hidden_rows(batch)
    return Visibility(torch.stack((hidden, hidden), dim=1), torch.ones_like(hidden))


def _hidden_rows(batch: Batch) -> Tensor:
    """`(T,)`: an index into `REASONS`, which is 0 for a row that can be analysed."""
    hidden = batch.joined(lambda motion: motion.seen).long()

    def mark(reason: str, rows: Tensor) -> None:
        hidden.masked_fill_(rows & (hidden == 0), REASONS.index(reason))

    pupil_distance = batch.joined(lambda motion: motion.box[:, 2]) / CROP_PD
    across, opening = (
        batch.joined(lambda motion: motion.landmarks[:, _EYE_CORNERS + _INNER_LIPS]).diff(dim=1)[:, ::2].unbind(1)
    )
    mark("face too small", pupil_distance < _SMALLEST_PD_PX)
    mark("too dark or noisy", (batch.grain.mean(1) > _LARGEST_GRAIN)[batch.layout.owner])
    mark("face turned away", across[:, 2].abs() > math.sin(_LARGEST_YAW) * across.norm(dim=1))
    mark("face partly out of view", batch.joined(lambda motion: motion.in_view).float().mean(1) < _LEAST_IN_VIEW)
    mark("cut or jump", _cuts(batch, hidden == 0))
    mark("face covered", _covered(batch, hidden == 0, opening.norm(dim=1) / pupil_distance))
    stretches = Ragged.of_runs(hidden, batch.layout.owner)
    mark("too brief", (stretches.lengths <= batch.lags[0])[stretches.owner])
    # A hand makes the tracker jump, which is no reason of its own.
    disturbed = hidden >= REASONS.index("cut or jump")
    runs, by_cover = Ragged.of_runs(disturbed, batch.layout.owner), REASONS.index("face covered")
    return hidden.masked_fill((runs.sum((hidden == by_cover).float()) > 0)[runs.owner], by_cover)


def _cuts(batch: Batch, usable: Tensor) -> Tensor:
    """The first row after the face changes its looks or its place at a stroke."""
    before, after = batch.layout.shifted(-1), batch.layout.shifted(1)
    track, change = batch.joined(lambda motion: motion.track), batch.joined(lambda motion: motion.change)
    change = change * usable * usable[before]
    error = batch.joined(lambda motion: motion.head_error[:, 0])
    # A like face in a like place changes little, but nothing in it moves as a head does.
    reshaped = (
        (change > _SLIGHT_CUT_CHANGE) & (error > _CUT_HEAD_ERROR_PD) & (error > _CUT_ISOLATION**2 * error[before])
    )
    sudden = ((change > _CUT_CHANGE) | (reshaped & batch.paired[before, 0])) & (
        change > _CUT_ISOLATION * change[before].minimum(change[after])
    )
    return usable[before] & (sudden | (track != track[before]))


def _covered(batch: Batch, usable: Tensor, mouth_opening: Tensor) -> Tensor:
    """Rows where something passes before the face, and the rows between its coming and its going.

    Flow cannot explain such a change. The lips and eyes are not asked, as they open by themselves.
    """
    lag, shots = batch.lags[0], Ragged.of_runs(usable, batch.layout.owner)
    limit = (_FOREIGN_MISMATCH + 2 * batch.grain)[batch.layout.owner]
    mismatch = batch.joined(lambda motion: motion.mismatch[:, 0] * motion.in_view) > limit
    jaw_moves = (mouth_opening - mouth_opening[shots.shifted(-lag)]).abs() > _JAW_DROP_PD
    foreign = mismatch[:, NOSE_TIP] | (mismatch[:, BROWS].sum(1) > 1) | mismatch[:, CHEEKS].any(1)
    ends = ((foreign | (mismatch[:, CHIN] & ~jaw_moves)) & usable & (shots.position >= lag)).nonzero()[:, 0]
    passing = covered(ends - lag, ends, len(batch))
    return passing | _resting_cover(batch, passing, shots) if len(ends) else passing


def _resting_cover(batch: Batch, passing: Tensor, shots: Ragged) -> Tensor:
    """Stretches between two passings that look unlike their shot's first, last and longest stretch."""
    parts = Ragged.of_runs(passing, shots.owner)
    shot, clear = shots.owner[parts.starts], ~passing[parts.starts]
    rows, _ = parts.sample(torch.ones_like(passing), 9)
    thumbnails = batch.joined(lambda motion: motion.thumbnail)[rows.flatten()]
    looks = appearance(thumbnails).unflatten(0, rows.shape).mean(1)

    index = torch.arange(len(parts), device=rows.device)
    longest = group_reduce(parts.lengths * clear * len(parts) + index, shot, len(shots), "amax") % len(parts)
    references = torch.stack((parts.owner[shots.starts], parts.owner[shots.ends], longest), dim=1)[shot]
    own_longest = (references == index[:, None]) & (torch.arange(3, device=rows.device) == 2)
    alike = (unlikeness(looks[:, None], looks[references]) < _COVERED_UNLIKENESS) & ~own_longest
    brief = parts.lengths < _LONGEST_COVER_S * batch.rate_hz[parts.starts]
    return (brief & ~alike.any(1))[parts.owner]
