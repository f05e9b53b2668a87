"""The Butterworth band-pass, run forward and back. Away from the ends it equals SciPy's `sosfiltfilt`."""

import math

import torch
from torch import Tensor

_SETTLING_PERIODS = 4  # of the slowest ringing, per order: the zeros after the end that keep it from wrapping round
_SIZE_BITS = 4  # a transform's length has only this many leading bits, so its prime factors are small


def bandpass(values: Tensor, low_hz: float, high_hz: float, *, rate_hz: float, order: int = 2) -> Tensor:
    """Filter along the last axis, taking what lies beyond the ends as zero.

    Args:
        values: `(..., T)`
        low_hz: The band's lower edge.
        high_hz: Its upper edge. One at or above the Nyquist frequency leaves a high-pass.
        rate_hz: Samples per second.
        order: Of the filter's low-pass prototype, as in SciPy's `butter`.
    """
    if not 0 < low_hz < min(high_hz, rate_hz / 2):
        raise ValueError(f"expected 0 < low_hz < {min(high_hz, rate_hz / 2)}, got {low_hz}")
    # The two passes multiply the spectrum by the squared gain, so no sample waits for the one before it.
    settling = math.ceil(_SETTLING_PERIODS * order * rate_hz / min(low_hz, high_hz - low_hz))
    needed = values.shape[-1] + settling
    step = 2 ** max(needed.bit_length() - _SIZE_BITS, 0)
    size = math.ceil(needed / step) * step

    # The bilinear transform takes each frequency to one of the analogue prototype, whose gain is known.
    warped = torch.tan(torch.pi * torch.fft.rfftfreq(size, dtype=torch.float64, device=values.device))
    low = math.tan(math.pi * low_hz / rate_hz)
    if high_hz < rate_hz / 2:
        high = math.tan(math.pi * high_hz / rate_hz)
        prototype = (warped - low * high / warped) / (high - low)
    else:
        prototype = low / warped
    gain = (1 / (1 + prototype ** (2 * order))).to(values.dtype)
    spectrum = torch.fft.rfft(values, size)
    return torch.fft.irfft(spectrum * gain, size)[..., : values.shape[-1]]
