"""TV-L1 for the CPU, in Numba. `flow.plain` defines the results.

Each pair is solved in scratch memory that fits the core's cache. The loops are written so that the compiler can
vectorise them: numbers are float32, and computed indices are unsigned, as a signed one might count from the end.
"""

import numpy as np
from numba import njit

_OPTIONS = {"fastmath": True, "error_model": "numpy", "no_cfunc_wrapper": True}
kernel = njit(cache=True, nogil=True, **_OPTIONS)
"""Compiles a function at its first call. It is kept on disk until the function's own file changes, so after editing a
`part` or a constant in another file, delete the `.nbi` files in `__pycache__`."""
part = njit(no_cpython_wrapper=True, **_OPTIONS)
"""For a function that only kernels call. Without an entry from Python, it compiles sooner."""

ZERO, ONE = np.float32(0), np.float32(1)  # a plain literal would turn an expression into float64


@part
def copy(target: np.ndarray, source: np.ndarray, count: int) -> None:
    """Copy `count` values from the flat `source` to `target`. Numba's slice assignment is several times slower."""
    for i in range(count):
        target[i] = source[i]
