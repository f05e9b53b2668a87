"""The default spotter: signed M-patterns in displacement, judged against each video's noise. It needs no training."""

from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.motion.batch import Batch
from torchmes.signal.intervals import heaviest_disjoint
from torchmes.spotting.default.candidates import Candidates, find_candidates
from torchmes.spotting.default.ramps import Ramp, read_ramp
from torchmes.spotting.default.scales import Scale, all_scales
from torchmes.spotting.default.settings import DefaultRules
from torchmes.spotting.default.traces import trace
from torchmes.spotting.found import EXTENTS, Found

_TAKES_PART = 0.4  # of the largest region's movement
_OWN_SHARE = 0.3
_OVERSHADOWED = 0.15  # of a touching event's weight


class DefaultSpotter:
    def __init__(self, batch: Batch, hidden: Tensor) -> None:
        self._rate_hz, self.traces = batch.rate_hz, trace(batch, hidden)

    @cached_property
    def _scales(self) -> list[Scale]:
        """Kept, as no setting changes them."""
        return all_scales(self.traces)

    def _ramps(self, events: Candidates, action: Tensor) -> tuple[Ramp, Ramp]:
        """The fainter and the slower a movement, the more its trace is smoothed."""
        rise, fall = (
            read_ramp(self.traces, action, rest, top, ((top - rest).abs() / (15 * events.score)).round().long())
            for rest, top in ((events.before, events.top_first), (events.after, events.top_last))
        )
        return rise, fall

    def _blend(self, events: Candidates) -> Tensor:
        """`(N, actions)`: all that take part. Their timing does not hang on which of them happened to score best."""
        top = self.traces.mean(events.top_first, events.top_last.maximum(events.top_first))
        out, back = (top - self.traces.around(rest, 1) for rest in (events.before, events.after))
        sizes = torch.where((events.extent == 0)[:, None], out.minimum(back), out + back)
        blend = (sizes / sizes.amax(1, keepdim=True).clamp_min(1e-9) - _TAKES_PART).clamp_min(0)
        # A faint event is timed by its own action, as the others are mostly noise.
        return blend * (events.score[:, None] - 1).clamp(0, 1) + _OWN_SHARE * F.one_hot(events.action, sizes.shape[1])

    def __call__(self, rules: DefaultRules) -> Found:
        candidates = find_candidates(self._scales, rules, self._rate_hz)
        rise, fall = self._ramps(candidates, candidates.action)
        # The rest between two expressions looks like the opposite action, but explains only half as much as they do.
        chosen = candidates.where(
            heaviest_disjoint(rise.low.round().long(), fall.low.round().long(), candidates.weight)
        )
        chosen = chosen.where(~self._overshadowed(chosen))
        rise, fall = self._ramps(chosen, self._blend(chosen))
        start, end = rise.foot.round().long(), fall.foot.round().long()
        border = (end[:-1] + start[1:]) // 2
        start[1:], end[:-1] = start[1:].maximum(border + 1), end[:-1].minimum(border)
        end = end.maximum(start)
        apex = ((rise.high + fall.high) / 2).round().long().clamp(start, end)

        vectors = self._movement(chosen, start, end, rise.peak, fall.peak)
        lasting = (end - start) / self._rate_hz[start] > rules.longest_micro_s
        is_macro = lasting | (vectors.norm(dim=2).amax(1) > rules.largest_micro_pd) | (chosen.extent > 0)
        return Found(start, apex, end, is_macro, chosen.score, vectors, chosen.extent)

    def _overshadowed(self, events: Candidates) -> Tensor:
        """What touches a far larger event is its overshoot, or an error of its flow."""
        rise, fall = self._ramps(events, events.action)
        stretch = self.traces.stretches.owner[events.before]
        touching = (rise.foot[1:] - fall.foot[:-1] < self.traces.lag) & (stretch[1:] == stretch[:-1])
        beside = F.pad(events.weight[1:] * touching, (0, 1)).maximum(F.pad(events.weight[:-1] * touching, (1, 0)))
        return events.weight < _OVERSHADOWED * beside[: len(stretch)]

    def _movement(self, events: Candidates, start: Tensor, end: Tensor, *peaks: Tensor) -> Tensor:
        """`(N, R, 2)` from rest to the peak, for the regions that take part."""
        displacement, actions = self.traces.displacement, self.traces.actions
        peak = torch.where(actions[peaks[0], events.action] >= actions[peaks[1], events.action], *peaks)
        first = torch.where(events.extent == EXTENTS.index("start not seen"), end, start)
        last = torch.where(events.extent > EXTENTS.index("start not seen"), start, end)
        vectors = displacement[peak] - (displacement[first] + displacement[last]) / 2
        sizes = vectors.norm(dim=2, keepdim=True)
        return vectors * (sizes >= _TAKES_PART * sizes.amax(1, keepdim=True))
