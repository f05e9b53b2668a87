"""Section 4: why a candidate is not a micro-expression."""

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

_JAW, _BROWS = matching("Jaw|LipsToward|LowerLipDepressor"), matching(".*Brow")
_EMOTION_SPECIFIC = of_units(sum(PATTERNS.values(), ())) & ~_JAW & ~_BROWS
_SIMILAR_FACTOR = 2
_SLACK_S = 5e-4  # 67 and 556 ms are whole frames, rounded


def least_amplitudes(baseline: Baseline, rules: Rules) -> Tensor:
    """`(70,)`"""
    least = (rules.least_sds * baseline.sd).maximum(rules.least_over_noise * baseline.noise)
    return least.clamp_min(max(rules.least_amplitude, 1e-4))  # below that, a constant channel's rounding


def isolation_s(log: Blendshapes, found: Movements, counted: Tensor) -> Tensor:
    """How far each movement, in order of time, is from the nearest other that is `counted`; at most a minute."""
    never = len(log) + log.samples(60)
    before = F.pad(torch.where(counted, found.end, -never), (1, 0), value=-never).cummax(0).values[:-1]
    after = F.pad(torch.where(counted, found.start, 2 * never), (0, 1), value=2 * never).flip(0).cummin(0).values
    return ((found.start - before).minimum(after.flip(0)[1:] - found.end) / log.rate_hz).clamp(0, 60)


def failures(
    log: Blendshapes, found: Movements, measures: Measures, baseline: Baseline, emotions: np.ndarray, rules: Rules
) -> dict[str, Tensor]:
    """For each reason, which candidates it rejects. A candidate is known by the first of its reasons."""
    device, layout, amplitude = log.values.device, log.layout, measures.amplitude
    seen, duration_s = observed(log.tracker).to(device), (found.end - found.start) / log.rate_hz
    blink = measures.blink_speed > rules.blink_speed_per_s
    if rules.blink_spares_above is not None:
        blink &= UPPER_FACE.to(device)[found.channel] | (amplitude < rules.blink_spares_above)
    faint = amplitude < least_amplitudes(baseline, rules)[found.channel]
    back = (rules.return_sds * baseline.sd[found.channel]).maximum(rules.return_ratio * amplitude)
    ripple = (rules.second_peak_ratio * amplitude).maximum(2 * baseline.noise[found.channel])
    return {
        "blink": blink | EYELIDS.to(device)[found.channel],
        "not directly observed": ~seen[found.channel],
        "too short": duration_s < rules.shortest_s - _SLACK_S,
        "too faint": faint,
        "too large": amplitude >= rules.macro_amplitude,
        "too long": duration_s > rules.longest_s + _SLACK_S,
        "cut off": (found.start == layout.first[found.apex]) | (found.end == layout.last[found.apex]),
        "no return to baseline": measures.left_over > back + 1e-6,
        "more than one peak": measures.second_peak > ripple,
        "incoherent channels": measures.rival > amplitude,
        "too many channels": (measures.coherent & seen & log.measured).sum(1) > rules.most_channels,
        "repetitive": _repetitive(log, found, measures, ~faint, rules),
        "not isolated": isolation_s(log, found, ~faint & seen[found.channel]) < rules.least_isolation_s,
        "FACS gate": _off_pattern(measures, emotions) & rules.facs_gate,
    }


def _repetitive(log: Blendshapes, found: Movements, measures: Measures, counted: Tensor, rules: Rules) -> Tensor:
    """Talking, chewing and brow tics: a series of like peaks in the jaw, or in the brows."""
    device, size = counted.device, measures.amplitude
    part = (_JAW.long() + 2 * _BROWS.long()).to(device)[found.channel] * counted
    members = part.nonzero()[:, 0]
    at = torch.as_tensor(log.time_s * 1000, device=device).long()[found.apex[members]]
    earlier, later = (members[side] for side in overlapping_pairs(at, at + round(rules.repeat_window_s * 1000)))
    alike = size[earlier].maximum(size[later]) <= _SIMILAR_FACTOR * size[earlier].minimum(size[later])
    alike &= part[earlier] == part[later]
    earlier, later = earlier[alike], later[alike]
    in_series = earlier.bincount(minlength=len(part)) + 1 >= rules.repeats
    in_series[later[in_series[earlier]]] = True
    return in_series & ~(measures.coherent & _EMOTION_SPECIFIC.to(device)).any(1)


def _off_pattern(measures: Measures, emotions: np.ndarray) -> Tensor:
    """The FACS gate: the dominant channel is no action unit of the label. With no label or pattern, it is open."""
    allowed = np.ones((len(emotions), len(CHANNELS)), bool)
    for emotion, units in PATTERNS.items():
        allowed[emotions == emotion] = of_units(units).numpy()
    dominant = (measures.pattern * measures.coherent).argmax(1, keepdim=True)
    return ~torch.as_tensor(allowed, device=dominant.device).gather(1, dominant)[:, 0]
