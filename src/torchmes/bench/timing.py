"""Timing."""

import os
import time
from collections.abc import Callable

import torch

Row = tuple[str, str, str]
"""What was measured, our figure, and the peer's figure or why it was skipped."""


def seconds(
    work: Callable[[], object], *, device: torch.device | None = None, repeats: int = 3, warm: bool = True
) -> float:
    """The shortest wall time of some runs.

    Args:
        work: What to run.
        device: A GPU to wait for after each run.
        repeats: How many runs are timed.
        warm: Whether one more comes first, to compile kernels and fill caches.
    """
    times = []
    for _ in range(repeats + warm):
        start = time.perf_counter()
        work()
        if device is not None and device.type == "cuda":
            torch.cuda.synchronize(device)
        times.append(time.perf_counter() - start)
    return min(times[warm:])


def cpu_seconds(work: Callable[[], object]) -> float:
    """The CPU time of one run of `work`, in all threads and in the processes that it starts and ends."""

    def so_far() -> float:
        times = os.times()
        return time.process_time() + times.children_user + times.children_system

    start = so_far()
    work()
    return so_far() - start
