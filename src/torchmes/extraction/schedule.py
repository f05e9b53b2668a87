"""Sharing the videos, and the parts of long ones, among workers and devices."""

import queue
import threading
from collections.abc import Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import cv2

from torchmes.devices import usable_memory
from torchmes.errors import OutputError, SettingsError, TorchmesError, WeightsError
from torchmes.extraction.assembly import Assembly
from torchmes.extraction.chunk import Chunk
from torchmes.extraction.crops import crop_chunks
from torchmes.extraction.device_pool import DevicePool
from torchmes.extraction.relay import first_frames
from torchmes.extraction.worker import CropJob, CropWorker
from torchmes.face.weights import DETECTOR, model_file
from torchmes.flow.methods import FlowMethod
from torchmes.io.recording import Recording
from torchmes.io.sources import rough_length
from torchmes.motion.record import Motion
from torchmes.motion.settings import Extraction
from torchmes.motion.store import save_people
from torchmes.threads import torch_threads

if TYPE_CHECKING:
    from torchmes.extraction.runner import Resources

Outcome = list[Motion] | Path | TorchmesError
"""A recording's motions, or their place in the store, or why there are none."""
_CORES_FOR_PROCESSES = 4  # on fewer, threads do as well and start at once
_MOST_DECODING_THREADS = 8  # FFmpeg's frame threads gain little beyond this
_WORKER_BYTES = 400 * 2**20  # with the frames that it holds of a 1080p video, and room to spare
_PARENT_BYTES = 2**30  # torch, and an hour's motion


def extract_missing(
    missing: dict[Recording, Path | None], settings: Extraction, resources: "Resources", flow: FlowMethod | None
) -> dict[Recording, Outcome]:
    """Extract videos side by side.

    Args:
        missing: Each recording's place in the store, if it has one.
        settings: How they become motion.
        resources: Where the work is done.
        flow: The user's own method.
    """
    if any(map(_needs_models, missing)):
        model_file(DETECTOR, resources.weights)  # fetched once here, not by every worker
    processes = process_count(resources)
    starts = _starts(list(missing), settings, processes)
    part_count = sum(map(len, starts.values()))
    if resources.workers is None and part_count == 1:
        processes = 0
    at_once = min(part_count, processes or resources.cores)
    decoding_threads = max(1, min(resources.cores // at_once, _MOST_DECODING_THREADS))
    idle: queue.SimpleQueue[CropWorker] = queue.SimpleQueue()
    colours = resources.on_crops is not None

    def chunks(recording: Recording, first_frame: int, worker: CropWorker) -> Generator[Chunk, None, None]:
        job = CropJob(settings, resources.weights, decoding_threads, first_frame, colours)
        in_process = processes and recording.is_on_disk
        with closing(worker.chunks(recording, job) if in_process else crop_chunks(recording, **job._asdict())) as made:
            for chunk in made:
                if resources.on_crops:
                    resources.on_crops(recording.name, chunk.slot, chunk.rows)
                yield chunk

    def read(video: _Video, part: int) -> Outcome | None:
        worker = idle.get()
        try:
            video.assembly.read(part, chunks(video.recording, starts[video.recording][part], worker), pool)
        finally:
            idle.put(worker)
        return video.finish_part()

    with ExitStack() as stack:
        stack.enter_context(_one_thread_per_call())
        for _ in range(at_once):
            idle.put(stack.enter_context(closing(CropWorker())))
        pool = stack.enter_context(DevicePool(settings, resources.devices, cores=resources.cores, flow=flow))
        threads = ThreadPoolExecutor(at_once)
        stack.callback(threads.shutdown, cancel_futures=True)
        stack.callback(pool.cancelled.set)
        futures: dict[Future[Outcome | None], Recording] = {}
        for recording, firsts in starts.items():
            video = _Video(recording, missing[recording], settings, resources, parts=len(firsts))
            futures |= {threads.submit(read, video, part): recording for part in range(len(firsts))}
        return {futures[future]: outcome for future in as_completed(futures) if (outcome := future.result())}


def process_count(resources: "Resources") -> int:
    """How many worker processes a run with these `resources` may have."""
    if resources.workers is not None:
        return resources.workers
    fitting = min(resources.cores, (usable_memory() - _PARENT_BYTES) // _WORKER_BYTES)
    return fitting if fitting >= _CORES_FOR_PROCESSES else 0


def _starts(recordings: list[Recording], settings: Extraction, processes: int) -> dict[Recording, list[int]]:
    """The first frames of each recording's parts, longest recording first. Each gets its share of the processes."""
    lengths = {one: one.frames.frame_count if one.frames else rough_length(one.path) for one in recordings}
    total = max(sum(lengths.values()), 1)
    starts = {}
    for recording in sorted(recordings, key=lambda one: -lengths[one]):
        share = round(processes * lengths[recording] / total)
        starts[recording] = first_frames(recording, settings, workers=share, rough_length=lengths[recording])
    return starts


class _Video:
    """A recording that is being extracted."""

    def __init__(
        self, recording: Recording, place: Path | None, settings: Extraction, resources: "Resources", *, parts: int
    ) -> None:
        self.recording = recording
        self._place = place
        self._progress = partial(resources.progress, recording.name)
        self.assembly = Assembly(recording, settings, parts=parts, progress=self._progress)
        self._parts_left = parts
        self._lock = threading.Lock()

    def finish_part(self) -> Outcome | None:
        """The video's outcome, if this was its last part. Errors that would befall every video are raised."""
        with self._lock:
            self._parts_left -= 1
            if self._parts_left:
                return None
        try:
            motions = self.assembly.motions()
            if self._place:
                save_people(motions, self._place)
            return self._place or motions
        except (OutputError, SettingsError, WeightsError):
            raise
        except TorchmesError as error:
            return error
        except Exception as error:
            unexpected = TorchmesError(f"{self.recording.path}: failed with {type(error).__name__}: {error}")
            unexpected.__cause__ = error
            return unexpected
        finally:
            del self.assembly  # a corpus's motion is not to gather in memory
            self._progress(1)


@contextmanager
def _one_thread_per_call() -> Iterator[None]:
    """Every core has work of its own, so the libraries' own threads would only wait for each other."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with torch_threads(1):
            yield
    finally:
        cv2.setNumThreads(before)


def _needs_models(recording: Recording) -> bool:
    has_frames = recording.frames is not None or recording.path.exists()
    return has_frames and recording.landmarks is None and recording.points is None
