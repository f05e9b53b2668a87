"""Events in one zone of the face."""

from functools import cached_property

import torch
from torch import Tensor

from torchmes.signal.intervals import covered, iou, pairs_between, touches
from torchmes.signal.ragged import group_reduce
from torchmes.spotting.default.candidates import Candidates, find_candidates
from torchmes.spotting.default.choosing import (
    believable,
    best_disjoint,
    leaves_rest,
    on_a_held_expression,
    overshadowed,
)
from torchmes.spotting.default.departures import find_departures
from torchmes.spotting.default.posture import Posture
from torchmes.spotting.default.scales import Scale, all_scales
from torchmes.spotting.default.settings import DefaultRules
from torchmes.spotting.default.timing import Cores, cores_of, timed_departures, timed_moves
from torchmes.spotting.default.traces import Traces
from torchmes.spotting.found import SAME_IOU, Found

_LIMIT_SAMPLES = 32


class ZoneSpotter:
    """Keeps all that no setting changes, so that calling it again with other settings is quick.

    Args:
        traces: The zone's.
        posture: The same zone's.
        busy: `(T,)` bool: the rows in which the zone's quick movements are no expressions, as in speech.
    """

    def __init__(self, traces: Traces, posture: Posture, busy: Tensor) -> None:
        self.traces, self.posture, self.busy = traces, posture, busy

    @cached_property
    def scales(self) -> list[Scale]:
        return all_scales(self.traces)

    def __call__(self, rules: DefaultRules) -> Found:
        """Large departures from rest, then fainter movements between them, then twitches on top of either."""
        traces = self.traces
        candidates = find_candidates(self.scales, rules, traces.rate_hz)
        cores = cores_of(traces, candidates, rules)
        not_busy = ~touches(cores.first, cores.last, self.busy)

        large = timed_departures(traces, self.posture, find_departures(traces, self.posture, self.busy, rules), rules)
        large = large._replace(score=large.score.maximum(_best_score(large, candidates, cores)))

        apart = ~touches(cores.first, cores.last, covered(large.start, large.end, len(self.busy)))
        outward = cores.brief | leaves_rest(traces, self.posture, candidates)
        faint = timed_moves(traces, best_disjoint(candidates, cores, not_busy & apart & outward), rules)
        faint = believable(traces, faint, 1 / rules.sensitivity)
        faint = faint.where(~overshadowed(traces, faint, Found.joined([faint, large])))
        events = Found.joined([faint, large])

        on_top = on_a_held_expression(traces, candidates, cores, events)
        twitches = timed_moves(traces, best_disjoint(candidates, cores, not_busy & on_top), rules)
        return Found.joined([events, believable(traces, twitches, 1 / rules.sensitivity)])

    def least_pd(self, rules: DefaultRules) -> Tensor:
        """`(videos,)`: the least height of a quick pulse that counts, for the median action and row; NaN if unseen."""
        traces, finest = self.traces, self.scales[0]
        rows, count = traces.videos.sample(traces.usable & ~self.busy, _LIMIT_SAMPLES)
        places = torch.searchsorted(finest.rows, rows.flatten())
        index, action = torch.cartesian_prod(places, torch.arange(len(traces.zone.names), device=rows.device)).unbind(1)
        limits = finest.limit(index, action).view(len(rows), -1).median(1).values
        return limits.masked_fill(count == 0, torch.nan) / rules.sensitivity


def _best_score(large: Found, candidates: Candidates, cores: Cores) -> Tensor:
    """The score that each large event has in flow alone, where the limit is lower."""
    event, same = pairs_between(large.start, large.end, cores.first, cores.last)
    matches = iou(large.start[event], large.end[event], cores.first[same], cores.last[same]) >= SAME_IOU
    return group_reduce(torch.where(matches, candidates.score[same], 0), event, len(large.start), "amax")
