"""TRM (Temporal Residual Microactivation): where a channel's band-passed velocity has unusual energy."""

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.blendshapes.baseline import lower_quantile
from torchmes.blendshapes.settings import Rules
from torchmes.signal.butterworth import bandpass
from torchmes.signal.ragged import Ragged

_QUIET_QUANTILE = 0.1  # the energy of a channel at rest, even in a lively log
_QUANTILE_SAMPLES = 8192  # enough to estimate that from


def energy(values: Tensor, layout: Ragged, rate_hz: float, rules: Rules) -> Tensor:
    """TRM's steps 1 to 4: `(C, T)`, the running RMS of the band-passed velocity, in weights per second.

    Step 1 subtracts a constant baseline, which drops out of the velocity.

    Args:
        values: `(C, T)` weights of C channels.
        layout: The log's stretches.
        rate_hz: Samples per second.
        rules: The band and the window.
    """
    velocity = F.pad(values.diff(dim=1), (1, 0)) * rate_hz
    velocity[:, layout.starts] = 0  # a jump across a gap is no movement
    low_hz = min(rules.low_hz, rate_hz / 4)  # a slow tracker must still have a band below its Nyquist frequency
    passed = bandpass(velocity, low_hz, rules.high_hz, rate_hz=rate_hz, order=rules.filter_order)

    reach = round(rules.energy_window_s * rate_hz) // 2
    window = 2 * reach + 1
    squares = F.pad(passed.square(), (reach, reach))
    total = torch.zeros_like(values)
    for tap in range(window):
        total += squares[:, tap : tap + values.shape[1]]
    return total.div_(window).sqrt_()


def threshold(energies: Tensor, rules: Rules) -> Tensor:
    """TRM's step 5: `(C,)`, the level above which each channel of the `(C, T)` `energies` is active under `rules`."""
    level = energies.mean(1) + rules.energy_sds * energies.std(1)
    if rules.quiet_factor is not None:
        step = 1 + energies.shape[1] // _QUANTILE_SAMPLES
        quiet = lower_quantile(energies[:, ::step], _QUIET_QUANTILE)
        level = level.minimum(rules.quiet_factor * quiet)
    return level.clamp_min(rules.least_energy_per_s)
