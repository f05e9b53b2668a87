"""When a step of spotting runs as a Numba kernel.

The plain torch function always defines the result. Its kernel has the same name, in a `kernels` folder beside it.
"""

import torch

LEAST_ROWS = 16_000
"""About nine minutes of video. Plain torch spots fewer rows in less time than Numba takes to load."""
LANES = 32
"""How many floats a kernel handles at once."""


def use_kernel(device: torch.device, rows: int, columns: int = 0) -> bool:
    """Whether a step runs as a kernel.

    Args:
        device: The batch's.
        rows: How many the batch has.
        columns: For a kernel that holds a whole row at once, how many numbers that is.
    """
    return device.type == "cpu" and rows >= LEAST_ROWS and columns <= LANES
