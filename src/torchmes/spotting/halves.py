"""Which half of the face an interval belongs to. Neither labels nor a model's proposals say so."""

from typing import NamedTuple

import torch
from torch import Tensor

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
    """How the face moved in `(N,)` intervals of the rows of `stages`' batch."""
    zones = stages.default.halves
    moved, clarities = zip(*(_moved(zone, start, apex, end) for zone in zones), strict=True)
    unseen = torch.stack([touches(start, end, ~zone.traces.usable) for zone in zones], dim=1)
    clarity = torch.stack(clarities, dim=1).masked_fill(unseen, _UNSEEN_CLARITY)
    best = clarity.amax(1, keepdim=True)
    halves = (clarity == best) | (clarity >= (_TAKES_PART * best).clamp_min(_CLEAR))
    (upper, upper_named), (lower, lower_named) = (
        on_whole_face(zone.traces.zone, own * takes_part[:, None, None])
        for zone, own, takes_part in zip(zones, moved, halves.T, strict=True)
    )
    return Movements(upper + lower, upper_named | lower_named, halves, ~(halves & unseen).any(1))


def _moved(zone: ZoneSpotter, start: Tensor, apex: Tensor, end: Tensor) -> tuple[Tensor, Tensor]:
    """A zone's `(N, Q, 2)` movement, and its clarity: how far its clearest action goes, over the least that counts."""
    traces = zone.traces
    top = (start + 3 * apex) // 4, (end + 3 * apex) // 4
    out, back = (traces.mean(*top) - traces.actions[rest] for rest in (start, end))
    heights = out.minimum(back).maximum(_ONE_WAY * out.maximum(back))
    clarity = (heights / zone.scales[0].usual_limit[traces.videos.owner[apex]]).amax(1)
    syllable = ((end - start) / traces.rate_hz[start] < SHORTEST_IN_SPEECH_S) & (
        share_marked(start, end, zone.busy) > 0.5
    )

    at_top = RunningMean(traces.displacement.flatten(1))(*top).unflatten(1, (-1, 2))
    return at_top - (traces.displacement[start] + traces.displacement[end]) / 2, clarity * ~syllable
