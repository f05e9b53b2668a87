"""Timing."""

import time
from collections.abc import Callable

import torch

Row = tuple[str, str, str]
"""What was measured, our figure, and the peer's figure or why it was skipped."""


def seconds(
    work: Callable[[], object], *, device: torch.device | None = None, repeats: int = 3, warm: bool = True
) -> float:
    """The best wall time of some runs."""
    times = []
    for _ in range(repeats + warm):
        start = time.perf_counter()
        work()
        if device is not None and device.type == "cuda":
            torch.cuda.synchronize(device)
        times.append(time.perf_counter() - start)
    return min(times[warm:])
