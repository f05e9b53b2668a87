"""Reading onset and offset off a trace."""

from typing import NamedTuple

import torch
from torch import Tensor

from torchmes.spotting.default.traces import Traces

_SAMPLES = 21
_LOW, _HIGH = 0.25, 0.75
_FOOT = 0.8  # from the low crossing to the start, in times the climb between crossings: 0.5 for a line, 1 for a cosine


class Ramp(NamedTuple):
    """Rows, with fractions, on the way from rest to the top."""

    foot: Tensor
    low: Tensor
    high: Tensor
    peak: Tensor


def read_ramp(traces: Traces, action: Tensor, rest: Tensor, top: Tensor, blur: Tensor) -> Ramp:
    """`action` is `(N,)` indices, or `(N, actions)` weights. Time may run either way.

    A ramp's faint foot drowns in noise, so it is extrapolated from the steep part.
    """
    places = torch.arange(_SAMPLES, device=rest.device)
    rows = rest[:, None] + ((top - rest)[:, None] * places / (_SAMPLES - 1)).round().long()
    if action.ndim == 1:
        values = traces.around(rows, blur[:, None], action[:, None])
    else:
        values = (
            traces.around(rows.flatten(), blur.repeat_interleave(_SAMPLES)).unflatten(0, rows.shape) @ action[..., None]
        )[..., 0]
    peak, peak_at = values.max(1, keepdim=True)
    base = values[:, :4].mean(1, keepdim=True).minimum(values[:, :1].lerp(peak, 0.1))
    climbed = (values - base) / (peak - base).clamp_min(1e-9)

    def crossing(level: float, before: Tensor) -> Tensor:
        both = before.clamp(0, _SAMPLES - 2) + places[:2]
        (lower, upper), (row, next_row) = climbed.gather(1, both).T, rows.gather(1, both).double().T
        return row.lerp(next_row, ((level - lower) / (upper - lower).clamp_min(1e-9)).clamp(0, 1).double())

    last_low = (((climbed < _LOW) & (places < peak_at)) * places).amax(1, keepdim=True)
    first_high = places.where((climbed >= _HIGH) & (places > last_low), _SAMPLES).amin(1, keepdim=True)
    low, high = crossing(_LOW, last_low), crossing(_HIGH, first_high - 1)
    foot = (low - _FOOT * (high - low)).clamp(rest.minimum(top), rest.maximum(top))
    return Ramp(foot, low, high, rows.gather(1, peak_at)[:, 0])
