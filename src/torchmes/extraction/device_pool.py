"""Threads that keep devices busy with chunks from many videos."""

import queue
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from copy import copy
from typing import Self

import torch
from torch import Tensor

from torchmes.extraction.chunk import Chunk
from torchmes.extraction.measure import Measurer
from torchmes.flow.methods import FlowMethod
from torchmes.motion.settings import Extraction

_Job = tuple[Chunk, Future[dict[str, Tensor]]]
_THREADS_PER_GPU = 2  # one stages its batch while the other's runs
_WAITING_PER_GPU = 32


class DevicePool:
    """Measures the chunks that are submitted while it is entered.

    Args:
        settings: Those that the chunks were cropped with.
        devices: GPUs, or the CPU.
        cores: How many chunks the CPU measures at once.
        flow: The user's own method, in place of the one that `settings` name.
    """

    def __init__(
        self, settings: Extraction, devices: Sequence[torch.device], *, cores: int, flow: FlowMethod | None = None
    ) -> None:
        on_cpu = devices[0].type == "cpu"
        slots = list(devices) * (cores if on_cpu else _THREADS_PER_GPU)
        self._jobs: queue.Queue[_Job | None] = queue.Queue(cores if on_cpu else _WAITING_PER_GPU * len(devices))
        measurers = {device: Measurer(settings, device, flow) for device in devices}
        self._threads = [threading.Thread(target=self._serve, args=(copy(measurers[device]),)) for device in slots]
        self.cancelled = threading.Event()

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.cancelled.set()
        self._jobs.put(None)
        for thread in self._threads:
            thread.join()

    def submit(self, chunk: Chunk) -> Future[dict[str, Tensor]]:
        """Waits while the devices are behind, which bounds memory."""
        future: Future[dict[str, Tensor]] = Future()
        self._jobs.put((chunk, future))
        return future

    def _batch(self, pairs: int) -> list[_Job]:
        """The next chunk, and those already waiting that fit beside it. Empty when the pool closes."""
        jobs: list[_Job] = []
        with suppress(queue.Empty):
            while pairs > 0:
                if (job := self._jobs.get(block=not jobs)) is None:
                    self._jobs.put(None)
                    break
                jobs.append(job)
                pairs -= (len(job[0]) - job[0].context) * len(job[0].lags)
        return jobs

    def _serve(self, measurer: Measurer) -> None:
        while jobs := self._batch(measurer.pairs_per_batch):
            try:
                if self.cancelled.is_set():
                    raise InterruptedError
                for (_, future), fields in zip(jobs, measurer([chunk for chunk, _ in jobs]), strict=True):
                    future.set_result(fields)
            except Exception as error:
                for _, future in jobs:
                    future.set_exception(error)
