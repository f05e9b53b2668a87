"""Extracting many videos at once, on every core and device."""

import queue
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import torch

from torchmes.devices import devices, usable_cores
from torchmes.errors import (
    InputError,
    OutputError,
    SettingsError,
    TorchmesError,
    WeightsError,
)
from torchmes.extraction.assembly import assembled
from torchmes.extraction.device_pool import DevicePool
from torchmes.extraction.worker import CropWorker
from torchmes.face.weights import DETECTOR, model_file
from torchmes.flow.methods import FlowMethod
from torchmes.io.files import check_writable
from torchmes.io.recording import Recording
from torchmes.io.sources import rough_length
from torchmes.motion.record import Motion
from torchmes.motion.settings import Extraction
from torchmes.motion.store import Store, load_motion, save_motion
from torchmes.threads import torch_threads

_CORES_FOR_PROCESSES = 4  # on fewer, threads do as well and start at once
_MOST_DECODING_THREADS = 8  # FFmpeg's frame threads gain little beyond this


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
    """Why a video has no motion."""

    video: str
    error: TorchmesError


def extract_all(
    recordings: Sequence[Recording], settings: Extraction, resources: Resources, flow: FlowMethod | None = None
) -> Generator[Motion | Failure, None, None]:
    """Each recording's motion, stored ones first. A bad video gives a `Failure`, and the rest go on.

    Args:
        recordings: Those in memory are never stored, as nothing would tell later whether they are the same.
        settings: How they become motion.
        resources: Where the work is done.
        flow: The user's own method. Its motion is not stored either.
    """
    store = Store(resources.store) if resources.store and not flow else None
    missing: dict[Recording, Path | None] = {}
    for recording in recordings:
        try:
            path = _place_in(store, recording, settings)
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
        results = _extract_missing(missing, settings, resources, flow)
        # Results wait on disk until here, where torch has all its threads back.
        for recording in missing:
            result = results.pop(recording)
            yield replace(load_motion(result), video=recording.name) if isinstance(result, Path) else result


def _place_in(store: Store | None, recording: Recording, settings: Extraction) -> Path | None:
    if store is None or not recording.is_on_disk:
        return None
    return store.path_for(recording.path, settings, fps=recording.fps, landmarks=recording.landmarks)


def _stored(path: Path | None) -> Motion | None:
    with suppress(InputError):
        return load_motion(path) if path and path.exists() else None
    return None


def _extract_missing(
    missing: dict[Recording, Path | None], settings: Extraction, resources: Resources, flow: FlowMethod | None
) -> dict[Recording, Motion | Path | Failure]:
    """`missing` gives each recording's place in the store. One that has a place is returned as that."""
    if resources.store and any(missing.values()):
        check_writable(resources.store)
    if any(map(_needs_models, missing)):
        model_file(DETECTOR, resources.weights)  # fetched once here, not by every worker
    cores, processes = resources.cores, resources.workers
    if processes is None:
        processes = cores if cores >= _CORES_FOR_PROCESSES and len(missing) > 1 else 0
    at_once = min(len(missing), processes or cores)
    decoding_threads = min(cores // at_once, _MOST_DECODING_THREADS) or 1
    idle: queue.SimpleQueue[CropWorker] = queue.SimpleQueue()

    def extract(recording: Recording) -> Motion | Path | Failure:
        worker = idle.get()
        try:
            if processes and recording.is_on_disk:
                chunks = worker.chunks(recording, settings, resources.weights)
            else:
                from torchmes.extraction.crops import crop_chunks  # slow to import, and a stored run needs none

                chunks = crop_chunks(recording, settings, weights=resources.weights, threads=decoding_threads)
            motion = assembled(recording, chunks, pool, settings, resources.progress)
            if path := missing[recording]:
                save_motion(motion, path)
            return path or motion
        except (OutputError, SettingsError, WeightsError):
            raise
        except Exception as error:
            return _failure(recording, error)
        finally:
            idle.put(worker)
            resources.progress(recording.name, 1)

    with ExitStack() as stack:
        stack.enter_context(torch_threads(1))
        for _ in range(at_once):
            idle.put(stack.enter_context(closing(CropWorker())))
        pool = stack.enter_context(DevicePool(settings, resources.devices, cores=cores, flow=flow))
        videos = ThreadPoolExecutor(at_once)
        stack.callback(videos.shutdown, cancel_futures=True)
        stack.callback(pool.cancelled.set)
        longest_first = sorted(missing, key=_rough_length, reverse=True)
        futures = {videos.submit(extract, recording): recording for recording in longest_first}
        return {futures[future]: future.result() for future in as_completed(futures)}


def _needs_models(recording: Recording) -> bool:
    has_frames = recording.frames is not None or recording.path.exists()
    return has_frames and recording.landmarks is None and recording.points is None


def _rough_length(recording: Recording) -> int:
    return recording.frames.frame_count if recording.frames else rough_length(recording.path)


def _failure(recording: Recording, error: Exception) -> Failure:
    if isinstance(error, TorchmesError):
        return Failure(recording.name, error)
    unexpected = TorchmesError(f"{recording.path}: failed with {type(error).__name__}: {error}")
    unexpected.__cause__ = error
    return Failure(recording.name, unexpected)
