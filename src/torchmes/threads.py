"""Ways to keep every core busy."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch
from torch import Tensor


def over_batch(kernel: Callable[..., None], tensors: Sequence[Tensor], *constants: object) -> None:
    """Run a kernel that releases the GIL on slices of a batch, one slice for each of torch's threads.

    Args:
        kernel: Takes one NumPy array for each of `tensors`, and then the `constants`.
        tensors: CPU tensors whose first axis is the batch. Those that the kernel writes to must be contiguous.
        constants: The same for every slice.
    """
    workers = min(torch.get_num_threads(), len(tensors[0]))
    if workers <= 1:
        kernel(*(tensor.contiguous().numpy() for tensor in tensors), *constants)
        return
    slices = [[part.numpy() for part in tensor.contiguous().tensor_split(workers)] for tensor in tensors]
    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(lambda *arrays: kernel(*arrays, *constants), *slices))


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Let torch use `count` threads inside the block."""
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
