"""Which candidates are expressions of their own, and which are part of another, or the rest between two."""

import torch.nn.functional as F
from torch import Tensor

from torchmes.signal.intervals import heaviest_disjoint, pairs_between
from torchmes.signal.ragged import group_reduce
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
    """The `(N,)` `allowed` `candidates` whose `cores` share no row and that explain most movement, in order of time.

    The rest between two expressions looks like the opposite action, but explains only half as much as they do.
    """
    places = allowed.nonzero()[:, 0]
    chosen = heaviest_disjoint(cores.first[places], cores.last[places], candidates.weight[places])
    return candidates.where(places[chosen])


def believable(traces: Traces, found: Found, least_score: float) -> Found:
    """Lower the score of events that move in a way that no muscle does, or more quickly than one can.

    Args:
        traces: Their zone's.
        found: The events.
        least_score: Those that then score less are dropped.
    """
    patterns = F.normalize(traces.zone.patterns.flatten(1).to(found.vectors), dim=1)
    directions = F.normalize(found.vectors[:, traces.zone.points].flatten(1), dim=1)
    likeness = (directions @ patterns.T).amax(1)
    belief_in_shape = (likeness / _LIKE_AN_ACTION).clamp(_LEAST_BELIEF, 1)
    belief_in_speed = ((found.end - found.start) / traces.lag).clamp(_LEAST_BELIEF, 1)
    score = found.score * belief_in_shape * belief_in_speed
    return found._replace(score=score).where(score >= least_score)


def leaves_rest(traces: Traces, posture: Posture, candidates: Candidates) -> Tensor:
    """`(N,)` bool: whether each top is further from rest than its foot. If not, it is another action that relaxes.

    Args:
        traces: The zone's.
        posture: The same zone's.
        candidates: Those to judge.
    """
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
    """`(N,)` bool: those of `faint` that touch a far larger one of `others`, in the zone of these `traces`.

    They are its overshoot, or its flow's error.
    """
    reach = traces.lag - 1
    one, other = pairs_between(faint.start - reach, faint.end + reach, others.start, others.end)
    same_stretch = traces.stretches.owner[faint.start[one]] == traces.stretches.owner[others.start[other]]
    beaten = same_stretch & (faint.size_pd[one] < _OVERSHADOWED * others.size_pd[other])
    return group_reduce(beaten.long(), one, len(faint.start), "amax") > 0


def on_a_held_expression(traces: Traces, candidates: Candidates, cores: Cores, hosts: Found) -> Tensor:
    """`(N,)` bool: the brief candidates that lie on the top of a longer event, and are more than its wavering.

    Args:
        traces: The zone's.
        candidates: Those to judge.
        cores: Theirs.
        hosts: The zone's events so far.
    """
    brief = cores.brief.nonzero()[:, 0]
    which, host = pairs_between(cores.first[brief], cores.last[brief], hosts.start, hosts.end)
    twitches = candidates.where(brief[which])
    start, end = hosts.start[host], hosts.end[host]
    inside = (twitches.before > start + traces.lag) & (twitches.after < end - traces.lag)
    much_shorter = end - start >= _HOST_LENGTHS * (twitches.after - twitches.before)
    patterns = F.normalize(traces.zone.patterns.flatten(1).to(hosts.vectors), dim=1)[twitches.action]
    host_directions = F.normalize(hosts.vectors[:, traces.zone.points].flatten(1), dim=1)
    adds_to_it = (patterns * host_directions[host]).sum(1) > _OPPOSED
    stands_out = _heights(traces, twitches) >= _TWITCH_OF_HOST * hosts.size_pd[host]
    counts = inside & much_shorter & adds_to_it & stands_out & ~_is_only_a_peak(traces, twitches)
    return group_reduce(counts.long(), brief[which], len(cores.brief), "amax") > 0


def _is_only_a_peak(traces: Traces, twitches: Candidates) -> Tensor:
    """Beyond a twitch the trace is level, but on both sides of an expression's own peak it goes on falling."""
    top, action = twitches.top_first, twitches.action

    def height(widths: int) -> Tensor:
        first = traces.stretches.moved(top, widths * (twitches.before - top))
        last = traces.stretches.moved(top, widths * (twitches.after - top))
        return traces.actions[top, action] - (traces.actions[first, action] + traces.actions[last, action]) / 2

    return height(2) > _PEAK_GROWTH * height(1)


def _heights(traces: Traces, candidates: Candidates) -> Tensor:
    """How far each one's top lies above the lower of its two feet."""
    action = candidates.action
    foot = traces.actions[candidates.before, action].minimum(traces.actions[candidates.after, action])
    return traces.mean(candidates.top_first, candidates.top_last, action) - foot
