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
        self._function = function
        self._lock = threading.Lock()

    def prepare(self, frames: Tensor) -> list[Tensor]:
        """The `(B, 1, H, W)` `frames` as they are."""
        return [frames]

    def between(self, first: Sequence[Tensor], second: Sequence[Tensor]) -> Tensor:
        """The function's flow `(B, 2, H, W)` from the prepared frames `first` to `second`, as a float32 copy."""
        a, b = first[0], second[0]
        with self._lock:
            return _checked(self._function(a, b), expected=(len(a), 2, *a.shape[2:]), device=a.device)


def _checked(flow: object, expected: tuple[int, ...], device: torch.device) -> Tensor:
    wanted = f"flow: expected the function to return a float tensor (B, 2, H, W), here {expected}"
    if not isinstance(flow, Tensor):
        raise SettingsError(f"{wanted}; got {type(flow).__name__}")
    if flow.shape != expected or not flow.is_floating_point():
        raise SettingsError(f"{wanted}; got shape {tuple(flow.shape)} and type {flow.dtype}")
    own_copy = flow.to(device, torch.float32, copy=True)
    if not own_copy.isfinite().all():  # this also waits for a GPU's copy, before the function may reuse its buffer
        raise SettingsError(f"{wanted}; got values that are NaN or infinite")
    return own_copy
