"""Extracting many videos at once, on every core and device."""

import queue
from collections import defaultdict, deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from torchmes.corpus.device_pool import DevicePool
from torchmes.corpus.recording import Recording
from torchmes.corpus.worker import CropWorker
from torchmes.devices import devices, usable_cores
from torchmes.errors import (
    InputError,
    NoFaceError,
    OutputError,
    SettingsError,
    TooShortError,
    TorchmesError,
    WeightsError,
)
from torchmes.face.weights import DETECTOR, model_file
from torchmes.io.files import check_writable
from torchmes.io.sources import rough_length
from torchmes.motion.chunk import Chunk
from torchmes.motion.record import Motion, Seen
from torchmes.motion.settings import Extraction
from torchmes.motion.store import Store, load_motion, save_motion
from torchmes.threads import torch_threads

_CORES_FOR_PROCESSES = 4  # on fewer, threads do as well and start at once


@dataclass(frozen=True)
class Resources:
    """Where and with what a run works. None of it changes a result."""

    devices: Sequence[torch.device] = field(default_factory=devices)
    cores: int = field(default_factory=usable_cores)
    workers: int | None = None
    """Processes that decode and crop; 0 uses threads. Without it, one per core where that pays."""
    store: Path | None = None
    weights: Path | None = None
    progress: Callable[[str, float], None] = lambda video, share: None
    """Called with a video's name and how much of it is done, from 0 to 1."""


@dataclass(frozen=True)
class Failure:
    video: str
    error: TorchmesError


def extract_all(
    recordings: Sequence[Recording], settings: Extraction, resources: Resources
) -> Generator[Motion | Failure, None, None]:
    """Each recording's motion, stored ones first. A bad video gives a `Failure`, and the rest go on."""
    store = Store(resources.store) if resources.store else None
    missing: dict[Recording, Path | None] = {}
    for recording in recordings:
        try:
            path = (
                store.path_for(recording.path, settings, fps=recording.fps, landmarks=recording.landmarks)
                if store
                else None
            )
        except InputError as error:
            resources.progress(recording.name, 1)
            yield Failure(recording.name, error)
            continue
        if (stored := _stored(path)) is None:
            missing[recording] = path
        else:
            resources.progress(recording.name, 1)
            yield replace(stored, video=recording.name)
    if missing:
        yield from _extract_missing(missing, settings, resources)


def _stored(path: Path | None) -> Motion | None:
    with suppress(InputError):
        return load_motion(path) if path and path.exists() else None
    return None


def _extract_missing(
    missing: dict[Recording, Path | None], settings: Extraction, resources: Resources
) -> Generator[Motion | Failure, None, None]:
    if resources.store:
        check_writable(resources.store)
    if any(recording.landmarks is None and recording.path.exists() for recording in missing):
        model_file(DETECTOR, resources.weights)  # fetched once here, not by every worker
    cores, processes = resources.cores, resources.workers
    if processes is None:
        processes = cores if cores >= _CORES_FOR_PROCESSES and len(missing) > 1 else 0
    at_once = min(len(missing), processes or cores)
    idle: queue.SimpleQueue[CropWorker] = queue.SimpleQueue()

    def extract(recording: Recording) -> Motion | Path | Failure:
        worker = idle.get()
        try:
            if processes:
                chunks = worker.chunks(recording, settings, resources.weights)
            else:
                chunks = recording.chunks(settings, weights=resources.weights, threads=min(cores // at_once, 8) or 1)
            motion = _assembled(recording, chunks, pool, settings, resources)
            if path := missing[recording]:
                save_motion(motion, path)
            return path or motion
        except (OutputError, SettingsError, WeightsError):
            raise
        except TorchmesError as error:
            return Failure(recording.name, error)
        except Exception as error:
            unexpected = TorchmesError(f"{recording.path}: failed with {type(error).__name__}: {error}")
            unexpected.__cause__ = error
            return Failure(recording.name, unexpected)
        finally:
            idle.put(worker)
            resources.progress(recording.name, 1)

    with ExitStack() as stack:
        stack.enter_context(torch_threads(1))
        for _ in range(at_once):
            idle.put(stack.enter_context(closing(CropWorker())))
        pool = stack.enter_context(DevicePool(settings, resources.devices, cores=cores))
        videos = ThreadPoolExecutor(at_once)
        stack.callback(videos.shutdown, cancel_futures=True)
        stack.callback(pool.cancelled.set)
        longest_first = sorted(missing, key=lambda recording: -rough_length(recording.path))
        futures = {videos.submit(extract, recording): recording for recording in longest_first}
        results = {futures[future]: future.result() for future in as_completed(futures)}
    # Results wait on disk until here, where torch has all its threads back.
    for recording in missing:
        result = results.pop(recording)
        yield replace(load_motion(result), video=recording.name) if isinstance(result, Path) else result


class _GrowingRows:
    """Tensors that grow in place. Thousands of small parts, kept until the end, would fragment the heap."""

    def __init__(self) -> None:
        self._bytes: defaultdict[str, bytearray] = defaultdict(bytearray)
        self._last: dict[str, Tensor] = {}

    def add(self, fields: dict[str, Tensor]) -> None:
        self._last = fields
        for name, values in fields.items():
            self._bytes[name] += values.numpy().tobytes()

    def tensors(self) -> dict[str, Any]:
        return {
            name: torch.frombuffer(self._bytes[name], dtype=like.dtype).view(-1, *like.shape[1:])
            for name, like in self._last.items()
        }


def _assembled(
    recording: Recording,
    chunks: Generator[Chunk, None, None],
    pool: DevicePool,
    settings: Extraction,
    resources: Resources,
) -> Motion:
    waiting: deque[Future[dict[str, Tensor]]] = deque()
    rows = _GrowingRows()
    with closing(chunks):
        for chunk in chunks:
            if pool.cancelled.is_set():
                raise InterruptedError
            waiting.append(pool.submit(chunk))
            while waiting and waiting[0].done():
                rows.add(waiting.popleft().result())
            resources.progress(recording.name, min(chunk.rows["frame"][-1] / chunk.frame_count, 0.99))
    for future in waiting:
        rows.add(future.result())
    fields = rows.tensors()
    motion = Motion(recording.name, settings, chunk.fps, chunk.frame_count, chunk.rate_hz, chunk.lags, **fields)
    _check(motion, recording)
    return motion


def _check(motion: Motion, recording: Recording) -> None:
    path = recording.path
    needed_s = (max(motion.lags) + 1) / motion.rate_hz
    if len(motion) <= max(motion.lags):
        raise TooShortError(
            f"{path}: is too short: {len(motion) / motion.rate_hz:.2f} s, where the lag needs {needed_s:.2f} s"
        )
    if not (motion.seen == Seen.FACE).any():
        if recording.landmarks:
            span = f"frames {int(motion.frame[0])} to {int(motion.frame[-1])}"
            raise NoFaceError(f"{recording.landmarks}: has no points for {path}, which holds {span}")
        if most := int(motion.faces.max()):
            raise NoFaceError(f"{path}: face {motion.settings.face} was asked for, but it shows at most {most}")
        raise NoFaceError(f"{path}: no face was found")
    if not motion.paired.any():
        raise TooShortError(f"{path}: the face is in view for too short a time; the lag needs {needed_s:.2f} s")
