"""Smoothing traces and finding their peaks, with one action in each lane."""

import numpy as np
import torch
from torch import Tensor

from torchmes.signal.kernels.simd import (
    Vector,
    above,
    absolute,
    array,
    inlined,
    kernel,
    load,
    maximum,
    minimum,
    store,
)
from torchmes.signal.ragged import Ragged
from torchmes.spotting.default.pulses import Smoothed
from torchmes.spotting.default.traces import Traces


def averaged(traces: Traces, layout: Ragged, step_rows: Tensor) -> tuple[Tensor, Tensor]:
    """`Smoothed.rows` and `Smoothed.values`, for this `layout` of places that lie `(S,)` `step_rows` apart."""
    rows = torch.empty(layout.total, dtype=torch.long)
    values = torch.empty(layout.total, traces.actions.shape[1])
    by_scale = layout.starts.view(len(step_rows), -1), layout.lengths.view(len(step_rows), -1)
    _average(*map(array, (traces.actions, traces.stretches.lengths, step_rows, *by_scale, rows, values)))
    return rows, values


@kernel
def _average(
    actions: np.ndarray,
    lengths: np.ndarray,
    step_rows: np.ndarray,
    first_places: np.ndarray,
    counts: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
) -> None:
    start = 0
    for stretch, length in enumerate(lengths):
        last = start + length - 1
        for scale, step in enumerate(step_rows):
            reach = int(np.rint(step))
            for steps in range(counts[scale, stretch]):
                centre = min(start + int(np.rint(steps * step)), last)
                room = min(centre - start, last - centre, reach)
                total = load(actions, centre, 0)
                for away in range(1, room + 1):
                    total += load(actions, centre - away, 0) + load(actions, centre + away, 0)
                place = first_places[scale, stretch] + steps
                store(values, place, 0, total / (2 * room + 1))
                rows[place] = centre
        start += length


def bulges(smoothed: Smoothed, places: Tensor, reach: int) -> Tensor:
    """As `Smoothed.bulges`, with feet that lie `reach` places each way."""
    sizes = torch.empty(places.numel(), smoothed.values.shape[1])
    inputs = smoothed.values, smoothed.layout.first, smoothed.layout.last, places.flatten()
    _bulges(*map(array, inputs), reach, sizes.numpy())
    return sizes.unflatten(0, places.shape)


@kernel
def _bulges(
    values: np.ndarray, first: np.ndarray, last: np.ndarray, places: np.ndarray, reach: int, sizes: np.ndarray
) -> None:
    for index, place in enumerate(places):
        before = load(values, max(place - reach, first[place]), 0)
        after = load(values, min(place + reach, last[place]), 0)
        store(sizes, index, 0, absolute(load(values, place, 0) - (before + after) * 0.5))


def peaks(smoothed: Smoothed, least: Tensor, reach: int, *, gain: float = 0, way: int = 0) -> list[Tensor]:
    """As `Smoothed.moves` that go one `way`, or without it `Smoothed.pulses` with this `gain` of the weaker way."""
    inputs = smoothed.values, smoothed.layout.lengths, smoothed.is_searched(least), least[smoothed.group_of_sequence]
    arguments = *map(array, inputs), reach, np.float32(gain), way
    room = smoothed.layout.total  # enough, unless the limits are very low
    while True:
        found = [torch.empty(room, dtype=dtype) for dtype in (torch.long, torch.long, torch.float32)]
        count = _peaks(*arguments, *map(array, found))
        if count < room:
            return [part[:count] for part in found]
        room = count + 1


@inlined
def _height(values: np.ndarray, place: int, first: int, last: int, reach: int, gain: np.float32, way: int) -> Vector:
    before = load(values, max(place - reach, first), 0)
    after = load(values, min(place + reach, last), 0)
    out = load(values, place, 0) - before
    back = load(values, place, 0) - after
    return way * (after - before) if way else minimum((out + back) * 0.5, gain * minimum(out, back))


@kernel
def _peaks(
    values: np.ndarray,
    counts: np.ndarray,
    searched: np.ndarray,
    least: np.ndarray,
    reach: int,
    gain: np.float32,
    way: int,
    places: np.ndarray,
    actions: np.ndarray,
    heights: np.ndarray,
) -> int:
    by_action = np.empty((1, values.shape[1]), np.float32)
    found = first = 0
    for sequence, count in enumerate(counts):
        last = first + count - 1
        earlier = own = _height(values, first, first, last, reach, gain, way)
        for place in range(first, last + 1 if searched[sequence] else first):
            later = _height(values, min(place + 1, last), first, last, reach, gain, way)
            is_peak = above(own, load(least, sequence, 0)) & ~above(maximum(earlier, later), own)
            if is_peak:
                store(by_action, 0, 0, own)
                for action in range(values.shape[1]):
                    at = min(found, len(places) - 1)  # past the end, peaks are only counted
                    places[at], actions[at], heights[at] = place, action, by_action[0, action]
                    found += is_peak >> action & 1
            earlier, own = own, later
        first = last + 1
    return found
