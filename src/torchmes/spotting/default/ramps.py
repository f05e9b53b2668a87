"""Reading onset and offset off a trace."""

from typing import NamedTuple

import torch
from torch import Tensor

from torchmes.spotting.default.traces import Traces

_SAMPLES = 21  # along a ramp, so that each is a twentieth of the way
_BASE_SAMPLES = 4  # the first ones, whose mean is the level at rest
_HIGHEST_BASE = 0.1  # of the way from the first sample to the peak, in case the climb starts within those
_LOW, _HIGH = 0.25, 0.75  # the shares of its height between which a ramp is steep enough to be timed
_FOOT = 0.8  # from the low crossing to the start, in times the climb between crossings: 0.5 for a line, 1 for a cosine


class Ramp(NamedTuple):
    """`(N,)` rows on the way from rest to the top. All but the peak have fractions."""

    foot: Tensor
    """Where the movement starts. That drowns in noise, so it is extrapolated from the steep part."""
    low: Tensor
    """Where it passes a quarter of its height."""
    high: Tensor
    """Where it passes three quarters."""
    peak: Tensor


def read_ramp(traces: Traces, action: Tensor, rest: Tensor, top: Tensor, blur: Tensor) -> Ramp:
    """Time N ramps. Time may run either way.

    Args:
        traces: One zone's.
        action: `(N,)`: each ramp's action; or `(N, A)`: the weights of a blend of actions.
        rest: `(N,)`: a row at rest.
        top: `(N,)`: a row at the top.
        blur: `(N,)`: over how many rows each way the trace is averaged.
    """
    if traces.has_kernels:
        from torchmes.spotting.default.kernels import ramps

        rules = _SAMPLES, _BASE_SAMPLES, _HIGHEST_BASE, _LOW, _HIGH, _FOOT
        return Ramp(*ramps.read_ramp(traces, action, rest, top, blur, rules))
    places = torch.arange(_SAMPLES, device=rest.device)
    rows = rest[:, None] + ((top - rest)[:, None] * places / (_SAMPLES - 1)).round().long()
    values = _sampled(traces, action, rows, blur)
    peak, peak_at = values.max(1, keepdim=True)
    base = values[:, :_BASE_SAMPLES].mean(1, keepdim=True).minimum(values[:, :1].lerp(peak, _HIGHEST_BASE))
    climbed = (values - base) / (peak - base).clamp_min(1e-9)

    def crossing(level: float, before: Tensor) -> Tensor:
        """The row at which `level` is passed, between the sample `before` and the next."""
        both = before.clamp(0, _SAMPLES - 2) + places[:2]
        lower, upper = climbed.gather(1, both).T
        row, next_row = rows.gather(1, both).double().T
        share = (level - lower) / (upper - lower).clamp_min(1e-9)
        return row.lerp(next_row, share.clamp(0, 1).double())

    last_low = places.where((climbed < _LOW) & (places < peak_at), 0).amax(1, keepdim=True)
    first_high = places.where((climbed >= _HIGH) & (places > last_low), _SAMPLES).amin(1, keepdim=True)
    low = crossing(_LOW, last_low)
    high = crossing(_HIGH, first_high - 1)
    foot = (low - _FOOT * (high - low)).clamp(rest.minimum(top), rest.maximum(top))
    return Ramp(foot, low, high, rows.gather(1, peak_at)[:, 0])


def _sampled(traces: Traces, action: Tensor, rows: Tensor, blur: Tensor) -> Tensor:
    """`(N, samples)`: each ramp's trace, or blend of traces, at its `rows`."""
    if action.ndim == 1:
        return traces.around(rows, blur[:, None], action[:, None])
    all_actions = traces.around(rows.flatten(), blur.repeat_interleave(_SAMPLES)).unflatten(0, rows.shape)
    return (all_actions @ action[..., None])[..., 0]
