"""A user's flow function as a `FlowMethod`."""

import threading
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from torchmes.errors import SettingsError

FlowFunction = Callable[[Tensor, Tensor], Tensor]
"""Like `tvl1`: two `(B, 1, H, W)` float batches in [0, 1] to `(B, 2, H, W)` pixels, with `a(x) = b(x + flow)`."""


class OwnFlow:
    """Checks what `function` returns, and calls it from one thread at a time, as it may keep state."""

    def __init__(self, function: FlowFunction) -> None:
        self._function, self._lock = function, threading.Lock()

    def prepare(self, frames: Tensor) -> list[Tensor]:
        return [frames]

    def between(self, first: Sequence[Tensor], second: Sequence[Tensor]) -> Tensor:
        (a,), (b,) = first, second
        with self._lock:
            flow = self._function(a, b)
            _check(flow, expected=(len(a), 2, *a.shape[2:]))
            return flow.to(a.device, torch.float32, copy=True)


def _check(flow: object, expected: tuple[int, ...]) -> None:
    wanted = f"flow: expected the function to return a float tensor (B, 2, H, W), here {expected}"
    if not isinstance(flow, Tensor):
        raise SettingsError(f"{wanted}; got {type(flow).__name__}")
    if flow.shape != expected or not flow.is_floating_point():
        raise SettingsError(f"{wanted}; got shape {tuple(flow.shape)} and type {flow.dtype}")
    if not flow.isfinite().all():
        raise SettingsError(f"{wanted}; got values that are NaN or infinite")
