"""Ways to keep every core busy."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch
from torch import Tensor


def over_batch(kernel: Callable[..., None], tensors: Sequence[Tensor], *constants: float) -> None:
    """Run a kernel that releases the GIL on slices of a batch, one per torch thread."""
    workers = max(1, min(torch.get_num_threads(), len(tensors[0])))
    slices = [[part.numpy() for part in tensor.contiguous().tensor_split(workers)] for tensor in tensors]
    if workers == 1:
        kernel(*(parts[0] for parts in slices), *constants)
        return
    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(lambda *arrays: kernel(*arrays, *constants), *slices))


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
