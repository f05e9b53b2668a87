"""Events of different zones that start and end together are one expression."""

import torch
from torch import Tensor

from torchmes.signal.intervals import iou, pairs_between
from torchmes.signal.ragged import group_reduce
from torchmes.spotting.found import SAME_IOU, Found

_TOGETHER = 1 / 3  # of their span, by which two onsets or offsets may differ: a faint one is timed no better


def join(ours: Found, theirs: Found) -> Found:
    """The events of two zones. Two that are each other's best match become one, with the times of the larger."""
    a, b = pairs_between(ours.start, ours.end, theirs.start, theirs.end)
    match = iou(ours.start[a], ours.end[a], theirs.start[b], theirs.end[b])
    rank = match.argsort(stable=True).argsort()  # no ties, so that no event is joined twice
    best_of_ours = rank == group_reduce(rank, a, len(ours.start), "amax")[a]
    best_of_theirs = rank == group_reduce(rank, b, len(theirs.start), "amax")[b]
    apart = (ours.start[a] - theirs.start[b]).abs().maximum((ours.end[a] - theirs.end[b]).abs())
    span = ours.end[a].maximum(theirs.end[b]) - ours.start[a].minimum(theirs.start[b]) + 1
    together = best_of_ours & best_of_theirs & (match >= SAME_IOU) & (apart <= _TOGETHER * span)
    a, b = a[together], b[together]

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


def _without(found: Found, indices: Tensor) -> Found:
    return found.where(torch.bincount(indices, minlength=len(found.start)) == 0)
