"""Events in one zone of the face."""

from functools import cached_property

import torch
from torch import Tensor

from torchmes.signal.intervals import covered, iou, pairs_between, touches
from torchmes.signal.ragged import group_reduce
from torchmes.spotting.default.candidates import find_candidates
from torchmes.spotting.default.choosing import (
    believable,
    best_disjoint,
    leaves_rest,
    on_a_held_expression,
    overshadowed,
)
from torchmes.spotting.default.departures import find_departures
from torchmes.spotting.default.posture import Posture
from torchmes.spotting.default.scales import Scales
from torchmes.spotting.default.settings import DefaultRules
from torchmes.spotting.default.timing import cores_of, timed_departures, timed_moves
from torchmes.spotting.default.traces import Traces
from torchmes.spotting.found import SAME_IOU, Found

_LIMIT_SAMPLES = 32  # rows per video; their median is good to about a tenth


class ZoneSpotter:
    """Keeps all that no setting changes, so that calling it again with other settings is quick.

    Args:
        traces: The zone's.
        posture: The same zone's.
        busy: `(T,)` bool: the rows in which the zone's quick movements are no expressions, as in speech.
    """

    def __init__(self, traces: Traces, posture: Posture, busy: Tensor) -> None:
        self.traces = traces
        self.posture = posture
        self.busy = busy

    @cached_property
    def scales(self) -> Scales:
        """The zone's traces at each time scale."""
        return Scales(self.traces)

    def __call__(self, rules: DefaultRules) -> Found:
        """The zone's events under these `rules`: large departures, faint movements between, and twitches on top."""
        traces, least_score = self.traces, 1 / rules.sensitivity
        candidates = find_candidates(self.scales, rules)
        cores = cores_of(traces, candidates, rules)
        not_busy = ~touches(cores.first, cores.last, self.busy)

        departures = find_departures(traces, self.posture, self.busy, rules)
        large = timed_departures(traces, self.posture, departures, rules)
        # Scores compare with the lowest limit there is, which is flow's.
        score_in_flow = _best_match(large.start, large.end, cores.first, cores.last, candidates.score)
        large = large._replace(score=large.score.maximum(score_in_flow))

        apart = ~touches(cores.first, cores.last, covered(large.start, large.end, len(self.busy)))
        outward = cores.brief | leaves_rest(traces, self.posture, candidates)
        faint = timed_moves(traces, best_disjoint(candidates, cores, not_busy & apart & outward), rules)
        faint = believable(traces, faint, least_score)
        faint = faint.where(~overshadowed(traces, faint, Found.joined([faint, large])))
        events = Found.joined([faint, large])

        on_top = on_a_held_expression(traces, candidates, cores, events)
        on_top &= _best_match(cores.first, cores.last, events.start, events.end, events.score) == 0
        twitches = timed_moves(traces, best_disjoint(candidates, cores, not_busy & on_top), rules)
        return Found.joined([events, believable(traces, twitches, least_score)])

    def least_pd(self, rules: DefaultRules) -> Tensor:
        """`(videos,)`: the least height of a quick pulse that counts, for the median action and row; NaN if unseen."""
        traces = self.traces
        rows, count = traces.videos.sample(traces.usable & ~self.busy, _LIMIT_SAMPLES)
        places = self.scales.finest_places(rows.flatten())
        actions = torch.arange(len(traces.zone.names), device=rows.device)
        place, action = torch.cartesian_prod(places, actions).unbind(1)
        limits = self.scales.limit(place, action).view(len(rows), -1).median(1).values
        return limits.masked_fill(count == 0, torch.nan) / rules.sensitivity


def _best_match(start: Tensor, end: Tensor, other_start: Tensor, other_end: Tensor, other_score: Tensor) -> Tensor:
    """For each interval, the highest score among the others that are the same as it; 0 if there is none."""
    own, other = pairs_between(start, end, other_start, other_end)
    same = iou(start[own], end[own], other_start[other], other_end[other]) >= SAME_IOU
    return group_reduce(other_score[other] * same, own, len(start), "amax")
