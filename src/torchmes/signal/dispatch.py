"""When a step of spotting runs as a Numba kernel.

The plain torch function always defines the result. Its kernel has the same name, in a `kernels` folder beside it.
"""

import torch

LEAST_ROWS = 16_000
"""About nine minutes of video. Plain torch spots fewer rows in less time than Numba takes to load."""


def use_kernel(device: torch.device, rows: int) -> bool:
    """Whether a batch of so many `rows` on this `device` is worth a kernel."""
    return device.type == "cpu" and rows >= LEAST_ROWS
