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
    duration_s,
    field_at,
    optional_field,
    share_of_stretch,
    stretches_of,
)
from torchmes.signal import intervals

_LONGEST_LAPSE_S = 0.5  # between two covered stretches; a hand does not leave and return sooner
_LEAST_SURE_SHARE = 0.1  # so that one odd frame cannot condemn a long, doubtful stretch
_PLAIN_LOGIT = 2.0  # painted beards and clear glasses reach 1, and the least plain covers 2 to 3
_STROKE_FACTOR = 2  # a moving hand changes each row about alike
_FOREIGN_MISMATCH = 0.3  # in one region. Skin that merely moves stays under 0.1.
_LOST_HEAD_PD = 0.015  # of `Motion.head_error`: as large as a micro-expression
_LOST_SHARE, _LOST_S = 0.15, 1.0  # more than a hand that only comes, rests and goes
_FLAT_SHARE = 0.1  # of the other half's contrast. A bare mouth keeps 0.19 or more in the real test clips.
_EYES_PX, _MOUTH_PX = (slice(3, 7), slice(3, 13)), (slice(10, 14), slice(6, 10))  # in a thumbnail, down and across


def covered_halves(batch: Batch) -> Tensor:
    """`(T, 2)` bool: for each of `HALVES`, the rows of a `batch` in which something hides it."""
    logits = optional_field(batch, "cover")
    has_face = batch.field("seen") == Seen.FACE
    unjudged = (logits[:, 0].isnan() & has_face).nonzero()[:, 0]
    if len(unjudged):
        logits[unjudged] = _logits_without_mesh(batch, unjudged)
    suspected = logits > 0
    if not suspected.any():
        return suspected
    upper, lower = (_covered(batch, logits[:, half], half) for half in range(len(HALVES)))
    head_is_lost = _carries_the_head(batch, upper | lower)
    return torch.stack((upper | head_is_lost, lower | head_is_lost), dim=1)


def _covered(batch: Batch, logits: Tensor, half: int) -> Tensor:
    """`(T,)`: a stretch is covered if that is likely throughout, and sure in a part or plain in most."""
    likely = bridged(batch, logits > 0, _LONGEST_LAPSE_S)
    stretches = stretches_of(batch, likely)
    partly_sure = share_of_stretch(stretches, logits > SURE_LOGIT) >= _LEAST_SURE_SHARE
    mostly_plain = share_of_stretch(stretches, logits > _PLAIN_LOGIT) > 0.5
    lasts = duration_s(batch, stretches) > _LONGEST_LAPSE_S
    covered = likely & stretches.spread(partly_sure | (mostly_plain & lasts))
    return _with_coming_and_going(batch, covered, half)


def _carries_the_head(batch: Batch, covered: Tensor) -> Tensor:
    """`(T,)`: the `covered` stretches in which the cover keeps moving over so much of the face that the head is lost.

    Every region's movement is measured against the head's, so then nothing can be told of the other half either.
    """
    lost = batch.field("head_error")[:, 0] > _LOST_HEAD_PD
    stretches = stretches_of(batch, covered)
    share = share_of_stretch(stretches, lost)
    lost_s = share * duration_s(batch, stretches)
    return covered & stretches.spread((share > _LOST_SHARE) & (lost_s > _LOST_S))


def _logits_without_mesh(batch: Batch, rows: Tensor) -> Tensor:
    """`(N, 2)` for rows that the mesh network never saw: a half without contrast is covered."""

    def contrast(part: tuple[slice, slice]) -> Tensor:
        pixels = batch.joined(lambda motion: motion.thumbnail[:, *part])[rows]
        return pixels.float().diff(dim=1).abs().mean((1, 2))

    contrasts = torch.stack((contrast(_EYES_PX), contrast(_MOUTH_PX)), dim=1)
    flat = contrasts < _FLAT_SHARE * contrasts.flip(1)
    return torch.where(flat, 2 * SURE_LOGIT, -2 * SURE_LOGIT)


def _with_coming_and_going(batch: Batch, covered: Tensor, half: int) -> Tensor:
    """`(T,)` covered rows, and a lag more at each end where the cover moves over the skin, and is not just switched."""
    if not covered.any():
        return covered
    videos, lag = batch.layout, batch.lags[0]
    edges = (covered != videos.later(covered, -1)).nonzero()[:, 0]
    comes = covered[edges]
    first = torch.where(comes, videos.moved(edges, -lag), edges)
    last = torch.where(comes, edges - 1, videos.moved(edges, lag - 1))

    # The last pair of rows before the cover, or the first after it.
    pair_ends = torch.where(comes, edges - 1, videos.moved(edges, lag))
    mismatch = batch.short_mismatch[pair_ends][:, REGIONS_OF_HALVES[half]]
    moves = (mismatch.amax(1) > _FOREIGN_MISMATCH) | ~_at_a_stroke(batch, edges)
    return covered | intervals.covered(first[moves], last[moves], len(batch))


def _at_a_stroke(batch: Batch, rows: Tensor) -> Tensor:
    """`(N,)`: whether the face changes far more into each of these rows than into the rows beside it."""
    around = torch.stack([batch.layout.moved(rows, by) for by in (-2, -1, 0, 1)], dim=1)
    thumbnails = field_at(batch, lambda motion: motion.thumbnail, around).float()
    changes = thumbnails.diff(dim=1).abs().mean((2, 3))
    before, own, after = changes.unbind(1)
    return own > _STROKE_FACTOR * before.maximum(after)
