"""Timing ramps, one at a time."""

import numpy as np
import torch
from torch import Tensor

from torchmes.signal.kernels.simd import array, inlined, kernel
from torchmes.spotting.default.traces import Traces

Rules = tuple[int, int, float, float, float, float]
"""The constants of `default.ramps`, in their order."""


def read_ramp(traces: Traces, action: Tensor, rest: Tensor, top: Tensor, blur: Tensor, rules: Rules) -> list[Tensor]:
    """The fields of `default.ramps.read_ramp`'s result."""
    # One action is a blend of one, that starts at its column.
    if action.ndim == 1:
        first_action, weights = action, torch.ones(len(action), 1)
    else:
        first_action, weights = torch.zeros_like(rest), action
    times = torch.empty(4, len(rest), dtype=torch.float64)
    stretches = traces.stretches
    inputs = traces.actions, stretches.first, stretches.last, first_action, weights, rest, top, blur
    _read_ramps(*map(array, inputs), rules, times.numpy())
    return [*times[:3], times[3].long()]


@inlined
def _crossing(level: float, before: int, climbed: np.ndarray, rows: np.ndarray) -> float:
    before = min(before, len(rows) - 2)
    share = (level - climbed[before]) / max(climbed[before + 1] - climbed[before], 1e-9)
    return rows[before] + min(max(share, 0), 1) * (rows[before + 1] - rows[before])


@kernel
def _read_ramps(
    actions: np.ndarray,
    first: np.ndarray,
    last: np.ndarray,
    first_action: np.ndarray,
    weights: np.ndarray,
    rest: np.ndarray,
    top: np.ndarray,
    blur: np.ndarray,
    rules: Rules,
    times: np.ndarray,
) -> None:
    samples, base_samples, highest_base, low_level, high_level, foot = rules
    rows = np.empty(samples, np.int64)
    values = np.empty(samples)
    for ramp in range(len(rest)):
        start, end = rest[ramp], top[ramp]
        earliest, latest = first[start], last[start]
        for sample in range(samples):
            rows[sample] = start + int(np.rint((end - start) * sample / (samples - 1)))
            values[sample] = 0
        for index in range(weights.shape[1]):
            weight, action = weights[ramp, index], np.uint64(first_action[ramp] + index)
            centre, mean = -1, 0.0
            for sample in range(samples if weight else 0):
                if rows[sample] != centre:  # a short ramp has each row several times
                    centre = rows[sample]
                    room = min(centre - earliest, latest - centre, blur[ramp])
                    total = 0.0
                    for row in range(centre - room, centre + room + 1):
                        total += actions[np.uint64(row), action]
                    mean = total / (2 * room + 1)
                values[sample] += weight * mean

        peak_at, peak = 0, values[0]
        for sample in range(samples):
            peak_at = sample if values[sample] > peak else peak_at
            peak = max(peak, values[sample])
        base = 0.0
        for sample in range(base_samples):
            base += values[sample]
        base = min(base / base_samples, values[0] + highest_base * (peak - values[0]))
        per_height = 1 / max(peak - base, 1e-9)
        last_low = 0
        for sample in range(samples):
            values[sample] = (values[sample] - base) * per_height
            last_low = sample if values[sample] < low_level and sample < peak_at else last_low
        first_high = last_low + 1
        while first_high < samples and values[first_high] < high_level:
            first_high += 1

        low = _crossing(low_level, last_low, values, rows)
        high = _crossing(high_level, first_high - 1, values, rows)
        times[0, ramp] = min(max(low - foot * (high - low), min(start, end)), max(start, end))
        times[1, ramp] = low
        times[2, ramp] = high
        times[3, ramp] = rows[peak_at]
