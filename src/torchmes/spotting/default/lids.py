"""Events of the eyelids. Blinks and gaze move the lids further than expressions do, and far more often."""

from dataclasses import replace

import torch
from torch import Tensor

from torchmes.spotting.default.actions import LID_ZONE
from torchmes.spotting.default.departures import find_departures
from torchmes.spotting.default.posture import Posture
from torchmes.spotting.default.settings import DefaultRules
from torchmes.spotting.default.timing import timed_departures
from torchmes.spotting.default.traces import Traces
from torchmes.spotting.found import WHOLE, Found

# In an upward glance the lower lid rises by at least this share of the upper one's way; in a blink it may too.
_LOWER_FOLLOWS, _LOWER_IN_BLINK = 0.15, 0.7
# A lower lid's rise counts almost sevenfold against widening, so this much of it, one row's noise in flow, is let go.
_LOWER_NOISE_PD = 0.001
_LOWERED_PD = 0.02  # a blink or a downward glance lowers the lids by 0.03 to 0.1
_CONFIRMED = 0.7  # of a large action: this much must come and go, as the lids' rest shifts with every glance


def lid_events(traces: Traces, posture: Posture, rules: DefaultRules) -> Found:
    """Eyes that widen or narrow, from the lid zone's `traces` and `posture`, under these `rules`."""
    posture = replace(posture, lasting_levels=_beyond_gaze(posture.levels))
    candidates = find_departures(traces, posture, torch.zeros_like(traces.usable), rules)
    # A little further out, so that all of a glance lies between.
    before = traces.stretches.moved(candidates.before, -(traces.lag // 2))
    after = traces.stretches.moved(candidates.after, traces.lag // 2)

    top = posture.mean_levels(candidates.top_first, candidates.top_last)
    came = _beyond_gaze(top - posture.levels[before], _LOWER_NOISE_PD)
    went = _beyond_gaze(top - posture.levels[after], _LOWER_NOISE_PD)
    both_ways = came.minimum(went).gather(1, candidates.action[:, None])[:, 0]
    least = _CONFIRMED * LID_ZONE.large_pd.to(top)[candidates.action] / rules.sensitivity
    least += posture.more_doubt(before, candidates.top_first, after)
    # Lids overshoot when they open, so an event starts and ends with the eyes as open as at rest.
    lowest = posture.levels[before].minimum(posture.levels[after]).amin(1)
    confirmed = (both_ways >= least) & (lowest > -_LOWERED_PD) & (candidates.extent == WHOLE)
    found = timed_departures(traces, posture, candidates.where(confirmed), rules)
    # Anything briefer is flow that has lost its way in a blink.
    return found.where(found.end - found.start >= traces.lag)


def _beyond_gaze(levels: Tensor, lower_noise_pd: float = 0) -> Tensor:
    """`(N, A)` levels of the lid zone, less what a glance or a blink would explain. Both move the two lids at once."""
    upper, lower = levels.T.contiguous().chunk(2)  # time goes last, so that each small reduction is one long vector
    either_closes = (-upper).amax(0).clamp_min(0)
    widened = upper - (lower - lower_noise_pd).clamp_min(0) / _LOWER_FOLLOWS - either_closes
    carried_along = torch.maximum(upper, -_LOWER_IN_BLINK * upper).amax(0)
    return torch.cat((widened, lower - carried_along)).T
