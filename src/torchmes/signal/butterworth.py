"""The Butterworth band-pass, run forward and back. Away from the ends it equals SciPy's `sosfiltfilt`."""

import math

import torch
from torch import Tensor

_SETTLING_PERIODS = 4


def bandpass(values: Tensor, low_hz: float, high_hz: float, *, rate_hz: float, order: int = 2) -> Tensor:
    """Filter along the last axis, taking what lies beyond the ends as zero.

    A `high_hz` at or above the Nyquist frequency leaves a high-pass.
    """
    if not 0 < low_hz < min(high_hz, rate_hz / 2):
        raise ValueError(f"expected 0 < low_hz < {min(high_hz, rate_hz / 2)}, got {low_hz}")
    # The two passes multiply the spectrum by the squared gain, so no sample waits for the one before it.
    needed = values.shape[-1] + math.ceil(_SETTLING_PERIODS * order * rate_hz / min(low_hz, high_hz - low_hz))
    step = 2 ** max(needed.bit_length() - 4, 0)
    size = -(-needed // step) * step
    warped = torch.tan(torch.pi * torch.fft.rfftfreq(size, dtype=torch.float64, device=values.device))
    low = math.tan(math.pi * low_hz / rate_hz)
    if high_hz < rate_hz / 2:
        high = math.tan(math.pi * high_hz / rate_hz)
        prototype = (warped - low * high / warped) / (high - low)
    else:
        prototype = low / warped
    gain = (1 / (1 + prototype ** (2 * order))).to(values.dtype)
    return torch.fft.irfft(torch.fft.rfft(values, size) * gain, size)[..., : values.shape[-1]]
