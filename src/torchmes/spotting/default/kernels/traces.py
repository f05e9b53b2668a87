"""How far off each trace may be, in one pass."""

import numpy as np
from torch import Tensor

from torchmes.signal.kernels.simd import absolute, array, filled, kernel, load, maximum, store
from torchmes.spotting.default.traces import Traces


def squared_doubt(traces: Traces, flow: Tensor, per_blink: Tensor) -> Tensor:
    """`(T, A)`, as in `Traces.mean_squared_doubt`. It takes the place of `flow`, the short flow along each action."""
    per_row = traces.actions, traces.paths.rows.paired[:, 0], traces.disturbance.general, traces.disturbance.blink
    _squared_doubt(flow.numpy(), *map(array, (*per_row, per_blink[None], traces.stretches.lengths)), traces.lag)
    return flow


@kernel
def _squared_doubt(
    values: np.ndarray,
    actions: np.ndarray,
    paired: np.ndarray,
    general: np.ndarray,
    blink: np.ndarray,
    per_blink: np.ndarray,
    lengths: np.ndarray,
    lag: int,
) -> None:
    start = 0
    for length in lengths:
        stop = start + length
        for row in range(start, stop):
            moved = load(actions, row, 0) - load(actions, max(row - lag, start), 0)
            store(values, row, 0, absolute(load(values, row, 0) - moved) if paired[row] else filled(0))
        for row in range(start, stop):
            unexplained = maximum(load(values, row, 0), load(values, min(row + lag, stop - 1), 0))
            doubt = unexplained + general[row] + blink[row] * load(per_blink, 0, 0)
            store(values, row, 0, doubt * doubt)
        start = stop
