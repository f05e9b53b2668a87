"""Ways to keep every core busy."""

import queue
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from typing import TypeVar

import torch
from torch import Tensor

Item = TypeVar("Item")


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


def in_background(items: Generator[Item, None, None], *, ahead: int) -> Generator[Item, None, None]:
    """Make `items` in another thread, at most `ahead` early. Errors surface here; closing stops the thread."""
    ready: queue.Queue[tuple[Item] | None] = queue.Queue(ahead)
    cancelled = threading.Event()

    def produce() -> None:
        try:
            with closing(items):
                for item in items:
                    ready.put((item,))
                    if cancelled.is_set():
                        break
        finally:
            ready.put(None)

    with ThreadPoolExecutor(1) as pool:
        producer = pool.submit(produce)
        try:
            while (wrapped := ready.get()) is not None:
                yield wrapped[0]
            producer.result()
        finally:
            cancelled.set()
            while not producer.done():
                with suppress(queue.Empty):
                    ready.get(timeout=0.01)
