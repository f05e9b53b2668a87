"""Extracting many videos, of which a store may have some already."""

from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import torch

from torchmes.devices import devices, usable_cores
from torchmes.errors import InputError, TorchmesError
from torchmes.flow.methods import FlowMethod
from torchmes.io.files import check_writable
from torchmes.io.recording import Recording
from torchmes.motion.record import Motion
from torchmes.motion.settings import Extraction
from torchmes.motion.store import Store, load_people


@dataclass(frozen=True)
class Resources:
    """Where and with what a run works. None of it changes a result."""

    devices: Sequence[torch.device] = field(default_factory=devices)
    cores: int = field(default_factory=usable_cores)
    workers: int | None = None
    """Processes that decode and crop; 0 uses threads. Without it, one per core where that pays and memory allows."""
    store: Path | None = None
    """The folder that keeps motion between runs."""
    weights: Path | None = None
    """The face models' folder, in place of the cache."""
    progress: Callable[[str, float], None] = lambda video, share: None
    """Called with a video's name and how much of it is done, from 0 to 1."""
    on_crops: Callable[[str, int, dict[str, np.ndarray]], None] | None = None
    """Called with a video's name, a `Chunk.slot` and that chunk's rows, which then include `colours`.

    Calls come from any thread and in any order. A frame may come more than once, also with a box that is not kept.
    """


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
        settings: How they become motion. If they follow all faces, a recording gives a motion for each, in order.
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
        if stored := _stored(path):
            resources.progress(recording.name, 1)
            yield from (replace(motion, video=recording.name) for motion in stored)
        else:
            missing[recording] = path
    if not missing:
        return

    from torchmes.extraction.schedule import extract_missing  # slow to import, and a stored run needs none of it

    if resources.store and any(missing.values()):
        check_writable(resources.store)
    outcomes = extract_missing(missing, settings, resources, flow)
    for recording in missing:
        outcome = outcomes.pop(recording)
        if isinstance(outcome, TorchmesError):
            yield Failure(recording.name, outcome)
            continue
        # Motion waits on disk until here, where torch has all its threads back.
        motions = load_people(outcome) if isinstance(outcome, Path) else outcome
        yield from (replace(motion, video=recording.name) for motion in motions)


def _place_in(store: Store | None, recording: Recording, settings: Extraction) -> Path | None:
    if store is None or not recording.is_on_disk:
        return None
    return store.path_for(recording.path, settings, fps=recording.fps, landmarks=recording.landmarks)


def _stored(path: Path | None) -> list[Motion]:
    with suppress(InputError):
        return load_people(path) if path and path.exists() else []
    return []
