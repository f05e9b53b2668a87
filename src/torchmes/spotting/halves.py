"""Which half of the face an interval belongs to. Neither labels nor a model's proposals say so."""

from typing import NamedTuple

import torch
from torch import Tensor

from torchmes.face.regions import LOWER, UPPER
from torchmes.signal.intervals import share_marked, touches
from torchmes.signal.means import RunningMean
from torchmes.spotting.default.departures import SHORTEST_IN_SPEECH_S
from torchmes.spotting.default.timing import on_whole_face
from torchmes.spotting.default.zone_spotter import ZoneSpotter
from torchmes.spotting.stages import Stages

_ONE_WAY = 0.3  # the weight of a movement whose return is not seen, as at a clip's end
_TAKES_PART = 0.5  # of the clearer half's clarity
_CLEAR = 1.0  # as far as the default spotter asks for
_UNSEEN_CLARITY = 0.7  # a seen half that moves less than this is no better a guess than the unseen one


class Movements(NamedTuple):
    """For N intervals."""

    vectors: Tensor
    named: Tensor
    """Both as in `Found`."""
    halves: Tensor
    """`(N, 2)` bool: which of `HALVES` take part. At least one does."""
    seen: Tensor
    """`(N,)` bool: whether all of those could be analysed."""


def movements(stages: Stages, start: Tensor, apex: Tensor, end: Tensor) -> Movements:
    """How the face moved in some intervals.

    Args:
        stages: Of the batch.
        start: `(N,)`: each interval's first row in that batch.
        apex: `(N,)`: the row of its top.
        end: `(N,)`: its last row.
    """
    zones = stages.default.halves
    # The top is the quarter of the way from the apex to either end.
    top = (start + 3 * apex) // 4, (end + 3 * apex) // 4
    unseen = torch.stack([touches(start, end, ~zone.traces.usable) for zone in zones], dim=1)
    clarity = torch.stack([_clarity(zone, start, top, end) for zone in zones], dim=1)
    clarity = clarity.masked_fill(unseen, _UNSEEN_CLARITY)
    best = clarity.amax(1, keepdim=True)
    halves = (clarity == best) | (clarity >= (_TAKES_PART * best).clamp_min(_CLEAR))

    def described(half: int) -> tuple[Tensor, Tensor]:
        traces = zones[half].traces
        at_top = RunningMean(traces.displacement.flatten(1))(*top).unflatten(1, (-1, 2))
        at_rest = (traces.displacement[start] + traces.displacement[end]) / 2
        return on_whole_face(traces.zone, (at_top - at_rest) * halves[:, half, None, None])

    upper, upper_named = described(UPPER)
    lower, lower_named = described(LOWER)
    return Movements(upper + lower, upper_named | lower_named, halves, seen=~(halves & unseen).any(1))


def _clarity(zone: ZoneSpotter, start: Tensor, top: tuple[Tensor, Tensor], end: Tensor) -> Tensor:
    """`(N,)`: how far a zone's clearest action goes, over the least that counts. A syllable's is zero."""
    traces = zone.traces
    at_top = traces.mean(*top)
    out, back = at_top - traces.actions[start], at_top - traces.actions[end]
    heights = out.minimum(back).maximum(_ONE_WAY * out.maximum(back))
    limits = zone.scales.usual_limit[traces.videos.owner[start]]  # the finest scale's
    is_brief = (end - start) / traces.rate_hz[start] < SHORTEST_IN_SPEECH_S
    is_syllable = is_brief & (share_marked(start, end, zone.busy) > 0.5)
    return (heights / limits).amax(1) * ~is_syllable
