"""Which candidates are expressions of their own, and which are part of another, or the rest between two."""

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.signal.intervals import heaviest_disjoint, pairs_between
from torchmes.spotting.default.candidates import Candidates
from torchmes.spotting.default.posture import Posture
from torchmes.spotting.default.timing import Cores
from torchmes.spotting.default.traces import Traces
from torchmes.spotting.found import WHOLE, Found

_REST_WANDERS_PD = 0.01  # a real face's rest is not the same from one minute to the next
_LIKE_AN_ACTION = 0.9  # the cosine that real movements reach with their best action; noise stays near 0.7
_LEAST_BELIEF = 0.7  # of a score, so that a clear movement counts however it looks
_OVERSHADOWED = 0.4  # of a touching event's size
_HOST_LENGTHS = 3  # a shorter expression's own peak would pass for a twitch on it
_TWITCH_OF_HOST = 0.08  # a held expression wavers by less, as a share of its size
_PEAK_GROWTH = 1.5  # of a height, when taken twice as wide: a twitch's stays, and a pointed peak's doubles
_OPPOSED = -0.3  # the cosine of a movement that undoes part of an expression


def best_disjoint(candidates: Candidates, cores: Cores, allowed: Tensor) -> Candidates:
    """Of those that are `allowed`, the ones that share no row and explain most movement, in order of time.

    The rest between two expressions looks like the opposite action, but explains only half as much as they do.
    """
    chosen = heaviest_disjoint(cores.first[allowed], cores.last[allowed], candidates.weight[allowed])
    return candidates.where(allowed).where(chosen)


def believable(traces: Traces, found: Found, least_score: float) -> Found:
    """Lower the score of what moves no way a muscle does, or more quickly; keep what still has `least_score`."""
    patterns = F.normalize(traces.zone.patterns.flatten(1).to(found.vectors), dim=1)
    likeness = (F.normalize(found.vectors[:, traces.zone.points].flatten(1), dim=1) @ patterns.T).amax(1)
    lags = (found.end - found.start) / traces.lag
    score = found.score * (likeness / _LIKE_AN_ACTION).clamp(_LEAST_BELIEF, 1) * lags.clamp(_LEAST_BELIEF, 1)
    return found._replace(score=score).where(score >= least_score)


def leaves_rest(traces: Traces, posture: Posture, candidates: Candidates) -> Tensor:
    """`(N,)` bool: whether its top is further from rest than its foot. If not, it is another action that relaxes."""
    heights = _heights(traces, candidates)
    more_doubt = posture.more_doubt(candidates.before, candidates.top_first, candidates.after)
    # What goes out and comes back needs less help from the mesh.
    is_whole = candidates.extent == WHOLE
    slack = _REST_WANDERS_PD * is_whole
    # A lone move may be undone at once, as a first syllable is, and then has no height to go by.
    heights = heights.where(is_whole, heights.clamp_min(_REST_WANDERS_PD))
    level = posture.mean_levels(candidates.top_first, candidates.top_last, candidates.action)
    return level > (heights / 2 - slack + more_doubt).minimum(heights)


def overshadowed(traces: Traces, faint: Found, others: Found) -> Tensor:
    """`(N,)` bool: those of `faint` that touch a far larger one of `others`, as its overshoot or its flow's error."""
    one, other = pairs_between(faint.start - traces.lag + 1, faint.end + traces.lag - 1, others.start, others.end)
    same_stretch = traces.stretches.owner[faint.start[one]] == traces.stretches.owner[others.start[other]]
    beaten = same_stretch & (faint.size_pd[one] < _OVERSHADOWED * others.size_pd[other])
    return torch.bincount(one[beaten], minlength=len(faint.start)) > 0


def on_a_held_expression(traces: Traces, candidates: Candidates, cores: Cores, hosts: Found) -> Tensor:
    """`(N,)` bool: the brief candidates that lie on the top of one of `hosts`, and are more than its wavering."""
    brief = cores.brief.nonzero()[:, 0]
    which, host = pairs_between(cores.first[brief], cores.last[brief], hosts.start, hosts.end)
    twitches, held = candidates.where(brief[which]), hosts.where(host)
    inside = (twitches.before > held.start + traces.lag) & (twitches.after < held.end - traces.lag)
    much_shorter = held.end - held.start >= _HOST_LENGTHS * (twitches.after - twitches.before)
    patterns = traces.zone.patterns.to(held.vectors)[twitches.action]
    adds_to_it = F.cosine_similarity(patterns.flatten(1), held.vectors[:, traces.zone.points].flatten(1)) > _OPPOSED
    stands_out = _heights(traces, twitches) >= _TWITCH_OF_HOST * held.size_pd
    counts = inside & much_shorter & adds_to_it & stands_out & ~_is_only_a_peak(traces, twitches)
    return torch.bincount(brief[which[counts]], minlength=len(cores.brief)) > 0


def _is_only_a_peak(traces: Traces, twitches: Candidates) -> Tensor:
    """Beyond a twitch the trace is level, but on both sides of an expression's own peak it goes on falling."""
    top, action = twitches.top_first, twitches.action

    def height(widths: int) -> Tensor:
        sides = [top + widths * (side - top) for side in (twitches.before, twitches.after)]
        first, last = (side.clamp(traces.stretches.first[top], traces.stretches.last[top]) for side in sides)
        return traces.actions[top, action] - (traces.actions[first, action] + traces.actions[last, action]) / 2

    return height(2) > _PEAK_GROWTH * height(1)


def _heights(traces: Traces, candidates: Candidates) -> Tensor:
    action = candidates.action
    foot = traces.actions[candidates.before, action].minimum(traces.actions[candidates.after, action])
    return traces.mean(candidates.top_first, candidates.top_last, action) - foot
