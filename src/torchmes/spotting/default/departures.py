"""Large expressions, found by how far the face is from rest. They may last any time, and waver."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.signal.intervals import share_marked
from torchmes.signal.ragged import Ragged, group_reduce, rows_at
from torchmes.spotting.default.candidates import Candidates
from torchmes.spotting.default.posture import Posture
from torchmes.spotting.default.settings import DefaultRules
from torchmes.spotting.default.traces import Traces
from torchmes.spotting.found import END_NOT_SEEN, NO_RETURN, START_NOT_SEEN, WHOLE, picked

_STILL_ON = 0.5  # of a large action: below this, the face is back at rest
_OF_PEAK = 0.4  # an expression lasts while it keeps this share of its peak
_LONGEST_DIP_S = 0.25  # between two expressions the face stays at rest for longer
_RAMP_LAGS = 3  # how far a ramp reaches from where it passes that share of the peak: about 0.7 s
_CONFIRMED = 0.7  # of a large action: flow must have seen this much come or go, or the mesh has merely slipped
_LENGTH_POWER = 0.25  # in a weight: a clearer action wins, unless the other lasts far longer
SHORTEST_IN_SPEECH_S = 1.0  # a few syllables may spread the lips, but not for this long


class _Runs(NamedTuple):
    """The rows at which actions are above some level, by action and then by time, in runs."""

    action: Tensor
    row: Tensor
    level: Tensor
    layout: Ragged

    def peaks(self) -> Tensor:
        """Each run's highest level."""
        return group_reduce(self.level, self.layout.owner, len(self.layout), "amax")


def find_departures(traces: Traces, posture: Posture, busy: Tensor, rules: DefaultRules) -> Candidates:
    """Each stretch in which an action is far from rest. Those of different actions may overlap.

    Args:
        traces: One zone's.
        posture: The same zone's.
        busy: `(T,)` bool: the rows with speech.
        rules: The settings.
    """
    levels, stretches = posture.lasting_levels, traces.stretches
    large_pd = traces.zone.large_pd.to(levels)
    runs = _far_from_rest(traces, levels, _STILL_ON * large_pd / rules.sensitivity)
    action = runs.action[runs.layout.starts]
    first, last = runs.row[runs.layout.starts], runs.row[runs.layout.ends]
    doubt = runs.layout.sum(rows_at(posture.doubt, runs.row)) / runs.layout.lengths
    score = runs.peaks() / torch.hypot(large_pd[action], doubt)
    before, top_first = _ramp(traces, levels, action, first, last, outward=-1)
    after, top_last = _ramp(traces, levels, action, last, first, outward=1)

    start_seen = first > stretches.first[first]
    end_seen = last < stretches.last[last]
    came = (traces.actions[top_first, action] - traces.actions[before, action]) * start_seen
    went = (traces.actions[top_last, action] - traces.actions[after, action]) * end_seen
    confirmed = came.maximum(went) >= _CONFIRMED * large_pd[action] / rules.sensitivity

    held_s = (last - first) / traces.rate_hz[first]
    syllable = (held_s < SHORTEST_IN_SPEECH_S) & (share_marked(first, last, busy) > 0.5)
    # Of one that is held for too long, only the rise is given.
    too_long = held_s > torch.where(start_seen & end_seen, rules.longest_hold_s, rules.longest_cut_off_s)
    extent = torch.where(start_seen, torch.where(end_seen, WHOLE, END_NOT_SEEN), START_NOT_SEEN)
    top_first = top_first.where(start_seen, first)
    top_last = top_last.where(end_seen, last).maximum(top_first)
    candidates = Candidates(
        action=action,
        before=before,
        top_first=top_first,
        top_last=top_last.where(~too_long, top_first),
        after=after.where(~too_long, top_first),
        score=score,
        weight=score * (last - first + 1) ** _LENGTH_POWER,
        extent=extent.masked_fill(too_long, NO_RETURN),
    )
    can_be_timed = start_seen | ~too_long
    return candidates.where((score >= 1 / rules.sensitivity) & confirmed & ~syllable & can_be_timed)


def _far_from_rest(traces: Traces, levels: Tensor, least: Tensor) -> _Runs:
    """Where `(T, A)` `levels` are above each action's `least`, and keep a share of their peak."""
    action, row = (levels > least).T.nonzero().unbind(1)
    away = _runs(traces, action, row, levels[row, action])
    strong = away.level >= _OF_PEAK * away.layout.spread(away.peaks())
    return _runs(traces, *picked((away.action, away.row, away.level), strong))


def _runs(traces: Traces, action: Tensor, row: Tensor, level: Tensor) -> _Runs:
    after_rest = (row.diff() - 1) / rows_at(traces.rate_hz, row[1:]) > _LONGEST_DIP_S
    rests_so_far = F.pad(after_rest.cumsum(0), (1, 0))[: len(row)]
    stretch = rows_at(traces.stretches.owner, row)
    return _Runs(action, row, level, Ragged.of_runs(action, rests_so_far, stretch))


def _ramp(
    traces: Traces, levels: Tensor, action: Tensor, edge: Tensor, far_edge: Tensor, *, outward: int
) -> tuple[Tensor, Tensor]:
    """The row at rest outside one `edge` of each run, and the row inside it by which the top is reached."""
    steps = outward * torch.arange(_RAMP_LAGS * traces.lag + 1, device=edge.device)
    edge, far_edge = edge[:, None], far_edge[:, None]
    outside = traces.stretches.moved(edge, steps)
    inside = (edge - steps).clamp(edge.minimum(far_edge), edge.maximum(far_edge))
    lowest = levels[outside, action[:, None]].clamp_min(0).argmin(1, keepdim=True)
    highest = levels[inside, action[:, None]].argmax(1, keepdim=True)
    return outside.gather(1, lowest)[:, 0], inside.gather(1, highest)[:, 0]
