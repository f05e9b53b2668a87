"""From candidates to events: their onset, apex and offset, their kind, and what moved."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.face.regions import POINT_NAMES
from torchmes.motion.vectors import magnitude
from torchmes.signal.intervals import unclaimed
from torchmes.spotting.default.actions import Zone
from torchmes.spotting.default.candidates import Candidates
from torchmes.spotting.default.posture import Posture
from torchmes.spotting.default.ramps import Ramp, read_ramp
from torchmes.spotting.default.settings import DefaultRules
from torchmes.spotting.default.traces import Traces
from torchmes.spotting.found import END_NOT_SEEN, NO_RETURN, START_NOT_SEEN, WHOLE, Found

_ROWS_PER_BLUR = 15  # so many rows of a ramp get one row of smoothing each way, at a score of 1
# Noise draws a faint event out: on rendered video, those near the threshold are timed 0.08 s too long on average.
_FAINT_SCORE, _FAINT_SLACK_S = 2, 0.1
_TAKES_PART = 0.4  # of the largest point's movement, or the largest action's
_OWN_SHARE = 0.3  # the least weight of an event's own action in its timing


class Cores(NamedTuple):
    """Per candidate: the rows between which its action is well under way, and whether it lasts as a micro does."""

    first: Tensor
    last: Tensor
    brief: Tensor


def cores_of(traces: Traces, candidates: Candidates, rules: DefaultRules) -> Cores:
    """Enough of the timing of `candidates` to choose among them, from their zone's `traces` and the `rules`."""
    rise, fall = _ramps(traces, candidates, candidates.action)
    first, last = rise.low.round().long(), fall.low.round().long()
    duration_s = (fall.foot - rise.foot) / traces.rate_hz[first]
    brief = (duration_s <= rules.longest_micro_s) & (candidates.extent == WHOLE)
    return Cores(first, last.maximum(first), brief)


def timed_moves(traces: Traces, events: Candidates, rules: DefaultRules) -> Found:
    """Time and describe events that were found in flow. Where their faint ends overlap, they share those rows.

    Args:
        traces: Their zone's.
        events: In order of time.
        rules: They tell micro from macro.
    """
    rise, fall = _ramps(traces, events, _blend(traces, events))
    start, end = rise.foot.round().long(), fall.foot.round().long()
    border = (end[:-1] + start[1:]) // 2
    start[1:] = start[1:].maximum(border + 1)
    end[:-1] = end[:-1].minimum(border)
    end = end.maximum(start)

    rise_is_higher = traces.actions[rise.peak, events.action] >= traces.actions[fall.peak, events.action]
    peak = torch.where(rise_is_higher, rise.peak, fall.peak)
    # Where one end is not at rest, the other stands in for it.
    rest_before = torch.where(events.extent == START_NOT_SEEN, end, start)
    rest_after = torch.where((events.extent == END_NOT_SEEN) | (events.extent == NO_RETURN), start, end)
    at_rest = (traces.displacement[rest_before] + traces.displacement[rest_after]) / 2
    moved = traces.displacement[peak] - at_rest
    slack_s = _FAINT_SLACK_S * (events.score < _FAINT_SCORE)
    return _found(traces, events, start, _apex(rise, fall, start, end), end, moved, rules, slack_s)


def timed_departures(traces: Traces, posture: Posture, events: Candidates, rules: DefaultRules) -> Found:
    """Time and describe events that were found by their distance from rest. What moved is their posture at the top.

    One expression shows in several actions, so of those that overlap the one with most weight stands for it.

    Args:
        traces: Their zone's.
        posture: The same zone's.
        events: In any order.
        rules: They tell micro from macro.
    """
    rise, fall = _ramps(traces, events, events.action)
    start = rise.foot.round().long()
    end = fall.foot.round().long().maximum(start)
    moved = posture.mean_offsets(events.top_first, events.top_last)
    found = _found(traces, events, start, _apex(rise, fall, start, end), end, moved, rules)
    return found.where(unclaimed(start, end, events.weight))


def on_whole_face(zone: Zone, moved: Tensor) -> tuple[Tensor, Tensor]:
    """`Found.vectors` and `Found.named` for how the points of a `zone` `moved`, `(N, Q, 2)`."""
    vectors = moved.new_zeros(len(moved), len(POINT_NAMES), 2)
    vectors[:, zone.points] = moved
    sizes = magnitude(vectors)
    return vectors, (sizes >= _TAKES_PART * sizes.amax(1, keepdim=True)) & (sizes > 0)


def _found(
    traces: Traces,
    events: Candidates,
    start: Tensor,
    apex: Tensor,
    end: Tensor,
    moved: Tensor,
    rules: DefaultRules,
    slack_s: Tensor | float = 0,
) -> Found:
    lasting = (end - start) / traces.rate_hz[start] > rules.longest_micro_s + slack_s
    large = magnitude(moved).amax(1) > rules.largest_micro_pd
    is_macro = lasting | large | (events.extent != WHOLE)
    return Found(start, apex, end, is_macro, events.score, *on_whole_face(traces.zone, moved), events.extent)


def _apex(rise: Ramp, fall: Ramp, start: Tensor, end: Tensor) -> Tensor:
    """The middle of the top, as its highest row is a matter of noise."""
    return ((rise.high + fall.high) / 2).round().long().clamp(start, end)


def _ramps(traces: Traces, events: Candidates, action: Tensor) -> tuple[Ramp, Ramp]:
    """Each event's rise and fall along `action`. The fainter and the slower it is, the more its trace is smoothed."""

    def ramp(rest: Tensor, top: Tensor) -> Ramp:
        blur = ((top - rest).abs() / (_ROWS_PER_BLUR * events.score)).round().long()
        return read_ramp(traces, action, rest, top, blur)

    return ramp(events.before, events.top_first), ramp(events.after, events.top_last)


def _blend(traces: Traces, events: Candidates) -> Tensor:
    """`(N, A)`: all actions that take part. Their timing does not hang on which of them happened to score best."""
    top = traces.mean(events.top_first, events.top_last)
    out = top - traces.around(events.before, 1)
    back = top - traces.around(events.after, 1)
    sizes = torch.where((events.extent == WHOLE)[:, None], out.minimum(back), out + back)
    shares = sizes / sizes.amax(1, keepdim=True).clamp_min(1e-9)
    blend = (shares - _TAKES_PART).clamp_min(0)
    # A faint event is timed by its own action, as the others are mostly noise.
    clarity = (events.score[:, None] - 1).clamp(0, 1)
    return blend * clarity + _OWN_SHARE * F.one_hot(events.action, sizes.shape[1])
