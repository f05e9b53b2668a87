"""The paper's section 4: why a candidate is not a micro-expression."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.blendshapes.baseline import Baseline
from torchmes.blendshapes.channels import CHANNELS, EYELIDS, UPPER_FACE, matching, observed, of_units
from torchmes.blendshapes.emotions import PATTERNS
from torchmes.blendshapes.growth import Movements
from torchmes.blendshapes.measures import Measures
from torchmes.blendshapes.record import Blendshapes
from torchmes.blendshapes.settings import Rules
from torchmes.signal.intervals import overlapping_pairs

_JAW = matching("Jaw|LipsToward|LowerLipDepressor")
_BROWS = matching(".*Brow")
_EMOTION_SPECIFIC = of_units(sum(PATTERNS.values(), ())) & ~_JAW & ~_BROWS
_SIMILAR_FACTOR = 2  # peaks of a series are within this factor of each other; our reading of the paper's "similar"
_NOISE_RIPPLE_SDS = 2  # a turn by no more than this many SDs of the noise is no second peak
_SLACK_S = 5e-4  # the paper's 67 and 556 ms are whole frames, rounded
_SLACK = 1e-6  # in weights, for float32's rounding
_SMALLEST_AMPLITUDE = 1e-4  # below it lies the rounding of a constant channel
_MOST_ISOLATION_S = 60  # stands for any longer time, so that the table holds no infinity


def least_amplitudes(baseline: Baseline, rules: Rules) -> Tensor:
    """`(70,)`: how far each channel must move to count, under `rules`, in a log with this `baseline`."""
    least = (rules.least_sds * baseline.sd).maximum(rules.least_over_noise * baseline.noise)
    return least.clamp_min(max(rules.least_amplitude, _SMALLEST_AMPLITUDE))


def isolation_s(log: Blendshapes, found: Movements, counted: Tensor) -> Tensor:
    """`(N,)`: the seconds between each movement and the nearest other one, and at most a minute.

    Args:
        log: For its length and rate.
        found: In order of time.
        counted: `(N,)` bool: only these count as a neighbour.
    """
    far = len(log) + log.samples(_MOST_ISOLATION_S)
    ends = F.pad(found.end.where(counted, -far), (1, 0), value=-far)
    starts = F.pad(found.start.where(counted, 2 * far), (0, 1), value=2 * far)
    previous_end = ends.cummax(0).values[:-1]
    next_start = starts.flip(0).cummin(0).values.flip(0)[1:]
    gap = (found.start - previous_end).minimum(next_start - found.end)
    return (gap / log.rate_hz).clamp(0, _MOST_ISOLATION_S)


def failures(
    log: Blendshapes, found: Movements, measures: Measures, baseline: Baseline, emotions: np.ndarray, rules: Rules
) -> dict[str, Tensor]:
    """For each reason, `(N,)` bool: which candidates it rejects. A candidate is known by the first of its reasons.

    Args:
        log: The smoothed log.
        found: The candidates, in order of time.
        measures: Theirs.
        baseline: The log's.
        emotions: `(N,)`: each one's label from the stimuli, or a blank.
        rules: The spotter's.
    """
    amplitude = measures.amplitude
    is_observed = observed(log.tracker).to(amplitude.device)
    duration_s = (found.end - found.start) / log.rate_hz
    is_faint = amplitude < least_amplitudes(baseline, rules)[found.channel]
    start_unseen, end_unseen = found.cut_off(log.layout)
    near_rest = (rules.return_sds * baseline.sd[found.channel]).maximum(rules.return_ratio * amplitude)
    ripple = (rules.second_peak_ratio * amplitude).maximum(_NOISE_RIPPLE_SDS * baseline.noise[found.channel])
    channel_count = (measures.coherent & is_observed & log.measured).sum(1)
    apart_s = isolation_s(log, found, ~is_faint & is_observed[found.channel])
    return {
        "blink": _blinks(found, measures, rules),
        "not directly observed": ~is_observed[found.channel],
        "too short": duration_s < rules.shortest_s - _SLACK_S,
        "too faint": is_faint,
        "too large": amplitude >= rules.macro_amplitude,
        "too long": duration_s > rules.longest_s + _SLACK_S,
        "cut off": start_unseen | end_unseen,
        "no return to baseline": measures.left_over > near_rest + _SLACK,
        "more than one peak": measures.second_peak > ripple,
        "incoherent channels": measures.rival > amplitude,
        "too many channels": channel_count > rules.most_channels,
        "repetitive": _repetitive(log, found, measures, ~is_faint, rules),
        "not isolated": apart_s < rules.least_isolation_s,
        "FACS gate": _off_pattern(measures, emotions) & rules.facs_gate,
    }


def _blinks(found: Movements, measures: Measures, rules: Rules) -> Tensor:
    """The lids' own movements, and those that a blink may have caused."""
    device = found.channel.device
    during_blink = measures.blink_speed > rules.blink_speed_per_s
    if rules.blink_spares_above is not None:
        during_blink &= UPPER_FACE.to(device)[found.channel] | (measures.amplitude < rules.blink_spares_above)
    return during_blink | EYELIDS.to(device)[found.channel]


def _repetitive(log: Blendshapes, found: Movements, measures: Measures, counted: Tensor, rules: Rules) -> Tensor:
    """Talking, chewing and brow tics: a series of like peaks in the jaw, or in the brows."""
    device = counted.device
    size = measures.amplitude
    is_jaw = _JAW.to(device)[found.channel]
    is_brow = _BROWS.to(device)[found.channel]
    members = (counted & (is_jaw | is_brow)).nonzero()[:, 0]
    apex_ms = torch.as_tensor(log.time_s * 1000, device=device).long()[found.apex[members]]
    one, other = overlapping_pairs(apex_ms, apex_ms + round(rules.repeat_window_s * 1000))
    earlier, later = members[one], members[other]

    is_like_size = size[earlier].maximum(size[later]) <= _SIMILAR_FACTOR * size[earlier].minimum(size[later])
    is_alike = is_like_size & (is_jaw[earlier] == is_jaw[later])
    earlier, later = earlier[is_alike], later[is_alike]
    opens_series = earlier.bincount(minlength=len(size)) + 1 >= rules.repeats
    in_series = opens_series.index_fill(0, later[opens_series[earlier]], True)
    shows_emotion = (measures.coherent & _EMOTION_SPECIFIC.to(device)).any(1)
    return in_series & ~shows_emotion


def _off_pattern(measures: Measures, emotions: np.ndarray) -> Tensor:
    """The FACS gate: the dominant channel is no action unit of the label. With no label or pattern, it is open."""
    allowed = np.ones((len(emotions), len(CHANNELS)), bool)
    for emotion, units in PATTERNS.items():
        allowed[emotions == emotion] = of_units(units).numpy()
    dominant = (measures.pattern * measures.coherent).argmax(1, keepdim=True)
    return ~torch.as_tensor(allowed, device=dominant.device).gather(1, dominant)[:, 0]
