"""Numba kernels for large batches on the CPU. `signal.dispatch` says when they run."""
