"""Events of different zones that start and end together are one expression."""

import torch
from torch import Tensor

from torchmes.signal.intervals import iou, pairs_between
from torchmes.signal.ragged import group_reduce
from torchmes.spotting.found import SAME_IOU, Found

_TOGETHER = 1 / 3  # of their span, by which two onsets or offsets may differ: a faint one is timed no better


def join(ours: Found, theirs: Found) -> Found:
    """The events of two zones, `ours` and `theirs`. Two that go together become one, with the times of the larger."""
    a, b = _partners(ours, theirs)
    one, other = ours.where(a), theirs.where(b)
    leads = one.size_pd >= other.size_pd
    both = Found(
        start=one.start.where(leads, other.start),
        apex=one.apex.where(leads, other.apex),
        end=one.end.where(leads, other.end),
        is_macro=one.is_macro.where(leads, other.is_macro),
        score=one.score.maximum(other.score),
        vectors=one.vectors + other.vectors,
        named=one.named | other.named,
        extent=one.extent.where(leads, other.extent),
    )
    return Found.joined([both, _without(ours, a), _without(theirs, b)])


def _partners(ours: Found, theirs: Found) -> tuple[Tensor, Tensor]:
    """The indices of each two events that are each other's best match, and start and end together."""
    a, b = pairs_between(ours.start, ours.end, theirs.start, theirs.end)
    start, end = ours.start[a], ours.end[a]
    other_start, other_end = theirs.start[b], theirs.end[b]
    match = iou(start, end, other_start, other_end)
    rank = match.argsort(stable=True).argsort()  # no ties, so that no event is joined twice
    best_of_ours = rank == group_reduce(rank, a, len(ours.start), "amax")[a]
    best_of_theirs = rank == group_reduce(rank, b, len(theirs.start), "amax")[b]
    apart = (start - other_start).abs().maximum((end - other_end).abs())
    span = end.maximum(other_end) - start.minimum(other_start) + 1
    together = best_of_ours & best_of_theirs & (match >= SAME_IOU) & (apart <= _TOGETHER * span)
    places = together.nonzero()[:, 0]
    return a[places], b[places]


def _without(found: Found, indices: Tensor) -> Found:
    return found.where(torch.ones_like(found.is_macro).index_fill_(0, indices, False))
