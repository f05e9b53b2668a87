"""Where something hides a half of the face."""

import torch
from torch import Tensor

from torchmes.face.covers import SURE_LOGIT
from torchmes.face.regions import HALVES
from torchmes.motion.batch import Batch
from torchmes.motion.record import Seen
from torchmes.motion.visibility.rows import (
    REGIONS_OF_HALVES,
    bridged,
    field_at,
    optional_field,
    share_of_stretch,
    stretches_of,
)

_LONGEST_LAPSE_S = 0.5  # between two covered stretches; a hand does not leave and return sooner
_LEAST_SURE_SHARE = 0.1  # so that one odd frame cannot condemn a long, doubtful stretch
_FOREIGN_MISMATCH = 0.3  # in one region. Skin that merely moves stays under 0.1.
_FLAT_SHARE = 0.1  # of the other half's contrast. A bare mouth keeps 0.19 or more in the real test clips.
_EYES_PX, _MOUTH_PX = (slice(3, 7), slice(3, 13)), (slice(10, 14), slice(6, 10))  # in a thumbnail, down and across


def covered_halves(batch: Batch) -> Tensor:
    """`(T, 2)` bool. A stretch is covered if that is likely throughout, and sure in a part of it."""
    logits = optional_field(batch, "cover")
    has_face = batch.joined(lambda motion: motion.seen) == Seen.FACE
    (unjudged,) = (logits[:, 0].isnan() & has_face).nonzero(as_tuple=True)
    if len(unjudged):
        logits[unjudged] = _logits_without_mesh(batch, unjudged)
    halves = []
    for half in range(len(HALVES)):
        likely = bridged(batch, logits[:, half] > 0, _LONGEST_LAPSE_S)
        sure_share = share_of_stretch(stretches_of(batch, likely), logits[:, half] > SURE_LOGIT)
        covered = likely & (sure_share >= _LEAST_SURE_SHARE)
        halves.append(_with_coming_and_going(batch, covered, half))
    return torch.stack(halves, dim=1)


def _logits_without_mesh(batch: Batch, rows: Tensor) -> Tensor:
    """`(N, 2)` for rows that the mesh network never saw: a half without contrast is covered."""

    def contrast(part: tuple[slice, slice]) -> Tensor:
        pixels = batch.joined(lambda motion: motion.thumbnail[:, *part])[rows]
        return pixels.float().diff(dim=1).abs().mean((1, 2))

    contrasts = torch.stack((contrast(_EYES_PX), contrast(_MOUTH_PX)), dim=1)
    flat = contrasts < _FLAT_SHARE * contrasts.flip(1)
    return torch.where(flat, 2 * SURE_LOGIT, -2 * SURE_LOGIT)


def _with_coming_and_going(batch: Batch, covered: Tensor, half: int) -> Tensor:
    """`(T,)` covered rows, and up to a lag on each side if the cover moves over the half's skin there."""
    if not covered.any():
        return covered
    videos, lag = batch.layout, batch.lags[0]
    stretches = stretches_of(batch, covered)
    comes = ~covered & covered[videos.shifted(1)[stretches.last]]
    goes = ~covered & covered[videos.shifted(-1)[stretches.first]]
    rows_left = stretches.last - stretches.first - stretches.position
    before, after = comes & (rows_left < lag), goes & (stretches.position < lag)

    # The last pair before the cover, and the first after it, tell whether it moves in and out or is switched.
    (near,) = (before | after).nonzero(as_tuple=True)
    pair_ends = torch.where(before, stretches.last, videos.shifted(lag)[stretches.first])[near]
    mismatch = field_at(batch, lambda motion: motion.mismatch[:, 0], pair_ends)[:, REGIONS_OF_HALVES[half]]
    return covered.index_fill(0, near[mismatch.amax(1) > _FOREIGN_MISMATCH], True)
