"""TRM (Temporal Residual Microactivation): where a channel's band-passed velocity has unusual energy."""

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.blendshapes.baseline import lower_quantile
from torchmes.blendshapes.settings import Rules
from torchmes.signal.butterworth import bandpass
from torchmes.signal.ragged import Ragged

_QUARTILE_SAMPLES = 8192


def energy(values: Tensor, layout: Ragged, rate_hz: float, rules: Rules) -> Tensor:
    """Steps 1 to 4, `(C, T)` to `(C, T)`, per second. Step 1's constant baseline drops out of the velocity."""
    velocity = F.pad(values.diff(dim=1), (1, 0)) * rate_hz
    velocity[:, layout.starts] = 0  # a jump across a gap is no movement
    passed = bandpass(
        velocity, min(rules.low_hz, rate_hz / 4), rules.high_hz, rate_hz=rate_hz, order=rules.filter_order
    )
    half = round(rules.energy_window_s * rate_hz) // 2
    padded, total = F.pad(passed.square(), (half, half)), torch.zeros_like(values)
    for tap in range(2 * half + 1):
        total += padded[:, tap : tap + values.shape[1]]
    return total.div_(2 * half + 1).sqrt_()


def threshold(energies: Tensor, rules: Rules) -> Tensor:
    """Step 5: `(C, T)` to `(C,)`."""
    level = energies.mean(1) + rules.energy_sds * energies.std(1)
    if rules.quiet_factor is not None:
        sample = energies[:, :: 1 + energies.shape[1] // _QUARTILE_SAMPLES]
        level = level.minimum(rules.quiet_factor * lower_quantile(sample, 0.1))
    return level.clamp_min(rules.least_energy_per_s)
