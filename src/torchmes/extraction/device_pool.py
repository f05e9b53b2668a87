"""Threads that keep devices busy with chunks from many videos."""

import queue
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext, suppress
from copy import copy
from typing import NamedTuple, Self

import torch
from torch import Tensor

from torchmes.extraction.chunk import Chunk
from torchmes.extraction.measure import Measurer
from torchmes.flow.methods import FlowMethod
from torchmes.motion.settings import Extraction

_THREADS_PER_GPU = 2  # one stages and copies its batch while the other's runs
_WAITING_PER_GPU = 32  # chunks: enough to fill both threads' next batches


class _Job(NamedTuple):
    chunk: Chunk
    future: Future[dict[str, Tensor]]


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
        threads_per_device = cores if on_cpu else _THREADS_PER_GPU
        most_waiting = cores if on_cpu else _WAITING_PER_GPU * len(devices)
        measurers = [Measurer(settings, device, flow) for device in devices] * threads_per_device
        self._threads = [threading.Thread(target=self._serve, args=(copy(measurer),)) for measurer in measurers]
        self._jobs: queue.Queue[_Job | None] = queue.Queue(most_waiting)  # None closes the pool
        self.cancelled = threading.Event()
        """Once it is set, chunks that have not been started fail with `InterruptedError`."""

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
        """The `chunk`'s fields, as `Measurer` gives them. It waits while the devices are behind, to bound memory."""
        future: Future[dict[str, Tensor]] = Future()
        if self.cancelled.is_set():
            future.set_exception(InterruptedError())
        else:
            self._jobs.put(_Job(chunk, future))
        return future

    def _serve(self, measurer: Measurer) -> None:
        with _own_stream(measurer.device):
            while jobs := self._next_batch(measurer.pairs_per_batch):
                self._run(measurer, jobs)

    def _next_batch(self, pairs: int) -> list[_Job]:
        """The next chunk, and as many waiting ones as make up so many `pairs`. It is empty when the pool closes."""
        jobs: list[_Job] = []
        with suppress(queue.Empty):
            while pairs > 0:
                job = self._jobs.get(block=not jobs)
                if job is None:
                    self._jobs.put(None)  # for the other threads
                    break
                if job.future.set_running_or_notify_cancel():
                    jobs.append(job)
                    own_rows = len(job.chunk) - job.chunk.context
                    pairs -= own_rows * len(job.chunk.lags)
        return jobs

    def _run(self, measurer: Measurer, jobs: list[_Job]) -> None:
        try:
            if self.cancelled.is_set():
                raise InterruptedError
            results = measurer([job.chunk for job in jobs])
        except Exception as error:
            if len(jobs) == 1:
                jobs[0].future.set_exception(error)
                return
        else:
            for job, fields in zip(jobs, results, strict=True):
                job.future.set_result(fields)
            return
        # Each is tried alone, so that one video's fault does not fail the others in its batch.
        for job in jobs:
            self._run(measurer, [job])


def _own_stream(device: torch.device) -> AbstractContextManager[object]:
    """A queue of GPU work for this thread alone, so that its copies overlap with another thread's kernels."""
    if device.type != "cuda":
        return nullcontext()
    stream = torch.cuda.Stream(device)
    stream.wait_stream(torch.cuda.default_stream(device))  # which may still be loading a network's weights
    return torch.cuda.stream(stream)
