"""Putting one video's measured chunks together as `Motion`."""

from collections import defaultdict, deque
from collections.abc import Callable, Generator
from concurrent.futures import Future
from contextlib import closing
from typing import Any

import torch
from torch import Tensor

from torchmes.errors import NoFaceError, TooShortError
from torchmes.extraction.chunk import Chunk
from torchmes.extraction.device_pool import DevicePool
from torchmes.io.recording import Recording
from torchmes.motion.record import Motion, Seen
from torchmes.motion.settings import Extraction

_NEARLY_DONE = 0.99  # the last chunks are still being measured


def assembled(
    recording: Recording,
    chunks: Generator[Chunk, None, None],
    pool: DevicePool,
    settings: Extraction,
    progress: Callable[[str, float], None],
) -> Motion:
    """A recording's motion. One that shows no face for long enough is an `InputError`.

    Args:
        recording: The video.
        chunks: All of it, in order.
        pool: Measures them.
        settings: Those that they were cropped with.
        progress: As in `Resources`.
    """
    waiting: deque[Future[dict[str, Tensor]]] = deque()
    rows = _GrowingRows()
    with closing(chunks):
        for chunk in chunks:
            if pool.cancelled.is_set():
                raise InterruptedError
            waiting.append(pool.submit(chunk))
            while waiting and waiting[0].done():
                rows.add(waiting.popleft().result())
            progress(recording.name, min(chunk.rows["frame"][-1] / chunk.frame_count, _NEARLY_DONE))
    for future in waiting:
        rows.add(future.result())
    frame_count = (recording.frames or chunk).frame_count  # an iterator's is known only now
    motion = Motion(recording.name, settings, chunk.fps, frame_count, chunk.rate_hz, chunk.lags, **rows.tensors())
    _check(motion, recording)
    return motion


def faces_note(motion: Motion) -> list[str]:
    """Which face was followed, if the `motion`'s video shows several."""
    if (most := int(motion.faces.max())) < 2:
        return []
    which = f"face {motion.settings.face} from the left" if motion.settings.face else "the largest"
    x, y = motion.box[motion.track >= 0][0, :2].tolist()
    followed = f"followed {which}, first seen at x={x:.0f}, y={y:.0f}"
    return [f"{motion.video} shows {most} faces; {followed}. --face N picks another"]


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


def _check(motion: Motion, recording: Recording) -> None:
    path = recording.path
    needed_s = (max(motion.lags) + 1) / motion.rate_hz
    if len(motion) <= max(motion.lags):
        raise TooShortError(
            f"{path}: is too short: {len(motion) / motion.rate_hz:.2f} s, where the lag needs {needed_s:.2f} s"
        )
    if not (motion.seen == Seen.FACE).any():
        if recording.landmarks or recording.points:
            span = f"frames {int(motion.frame[0])} to {int(motion.frame[-1])}"
            raise NoFaceError(f"{recording.landmarks or 'landmarks'}: has no points for {path}, which holds {span}")
        if most := int(motion.faces.max()):
            raise NoFaceError(f"{path}: face {motion.settings.face} was asked for, but it shows at most {most}")
        raise NoFaceError(f"{path}: no face was found")
    if not motion.paired.any():
        raise TooShortError(f"{path}: the face is in view for too short a time; the lag needs {needed_s:.2f} s")
