"""Putting one video's measured chunks together as `Motion`."""

from collections import defaultdict, deque
from collections.abc import Callable, Generator
from concurrent.futures import Future
from contextlib import closing
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from torchmes.errors import NoFaceError, TooShortError
from torchmes.extraction.chunk import Chunk
from torchmes.extraction.device_pool import DevicePool
from torchmes.extraction.people import PLACE, people_of
from torchmes.extraction.relay import Leg, Relay
from torchmes.io.recording import Recording
from torchmes.motion.record import Motion, Seen
from torchmes.motion.settings import ALL_FACES, Extraction

_NEARLY_DONE = 0.99  # the last chunks are still being measured


class Assembly:
    """Collects the parts of one recording. Each may be read on a thread of its own.

    Args:
        recording: The video.
        settings: Those that its chunks are cropped with.
        parts: How many readings of it there are, as in `extraction.relay`.
        progress: Called with the share that is done.
    """

    def __init__(
        self, recording: Recording, settings: Extraction, *, parts: int, progress: Callable[[float], None]
    ) -> None:
        self._recording = recording
        self._settings = settings
        self._progress = progress
        self._relay = Relay()
        self._parts = [_Part() for _ in range(parts)]

    def read(self, number: int, chunks: Generator[Chunk, None, None], pool: DevicePool) -> None:
        """Have the `pool` measure the `chunks` of the part with this `number`, for as long as they are needed."""
        part = self._parts[number]
        if self._relay.legs():
            return
        try:
            with closing(chunks):
                for chunk in chunks:
                    if pool.cancelled.is_set():
                        raise InterruptedError
                    part.add(chunk, pool.submit(chunk))
                    frames_read = sum(one.frames_read for one in self._parts)
                    self._progress(min(frames_read / chunk.frame_count, _NEARLY_DONE))
                    if not self._relay.goes_on(number, part.row_count, chunk.state):
                        break
                else:
                    self._relay.end(number)
            part.collect(wait=True)
        except Exception as error:
            part.error = error  # it counts only if the part does
            self._relay.end(number)

    def motions(self) -> list[Motion]:
        """Once all parts are read: the motion of each face. A video with none for long enough is an `InputError`."""
        legs = self._relay.legs()
        assert legs is not None
        for leg in legs:
            if error := self._parts[leg.part].error:
                raise error
        last = self._parts[legs[-1].part]
        chunk = last.chunk
        assert chunk is not None
        frame_count = (self._recording.frames or chunk).frame_count  # an iterator's is known only now
        name, tensors = self._recording.name, self._joined(legs)
        motion = Motion(
            name, self._settings, chunk.fps, frame_count, chunk.rate_hz, chunk.lags, **tensors, notes=chunk.notes
        )
        _check_length(motion, self._recording)
        if self._settings.face != ALL_FACES:
            _check_face(motion, self._recording)
            return [motion]
        people = people_of(motion, [rows.tensors() for slot, rows in last.rows.items() if slot])
        if not people:
            raise NoFaceError(f"{self._recording.path}: no face was found that stays in view for long enough")
        return people

    def _joined(self, legs: list[Leg]) -> dict[str, Any]:
        """The rows of the `legs`, with tracks numbered as one reading would have."""
        if len(legs) == 1:
            return self._parts[0].rows[0].tensors()
        pieces = []
        last_track = -1
        for leg in legs:
            tensors = self._parts[leg.part].rows[0].tensors()
            own_last_track = int(tensors["track"][: leg.start].max()) if leg.start else -1
            piece = {name: values[leg.start : leg.stop] for name, values in tensors.items()}
            piece["track"] = torch.where(piece["track"] < 0, -1, piece["track"] + last_track - own_last_track)
            last_track = max([last_track, *piece["track"].tolist()])
            pieces.append(piece)
        return {name: torch.cat([piece[name] for piece in pieces]) for name in pieces[0]}


class _Part:
    """The measured rows of one reading, by `Chunk.slot`."""

    def __init__(self) -> None:
        self.rows: defaultdict[int, _GrowingRows] = defaultdict(_GrowingRows)
        self.row_count = 0
        self.frames_read = 0
        self.chunk: Chunk | None = None
        """The latest, without its rows."""
        self.error: Exception | None = None
        self._waiting: deque[tuple[int, range, Future[dict[str, Tensor]]]] = deque()

    def add(self, chunk: Chunk, measured: Future[dict[str, Tensor]]) -> None:
        own_rows = len(chunk) - chunk.context
        if chunk.slot == 0:
            frames = chunk.rows["frame"]
            self.row_count += own_rows
            self.frames_read += int(frames[-1] - frames[max(chunk.context - 1, 0)])
        self.chunk = replace(chunk, rows={})
        self._waiting.append((chunk.slot, range(self.row_count - own_rows, self.row_count), measured))
        self.collect(wait=False)

    def collect(self, *, wait: bool) -> None:
        while self._waiting and (wait or self._waiting[0][-1].done()):
            slot, places, measured = self._waiting.popleft()
            self.rows[slot].add(measured.result() | ({PLACE: torch.tensor(places)} if slot else {}))


class _GrowingRows:
    """Tensors that grow in place. Thousands of small parts, kept until the end, would fragment the heap."""

    def __init__(self) -> None:
        self._bytes: defaultdict[str, bytearray] = defaultdict(bytearray)
        self._last: dict[str, Tensor] = {}

    def add(self, fields: dict[str, Tensor]) -> None:
        self._last = fields
        for name, values in fields.items():
            self._bytes[name] += values.numpy().tobytes()

    def tensors(self) -> dict[str, Tensor]:
        return {
            name: torch.frombuffer(self._bytes[name], dtype=like.dtype).view(-1, *like.shape[1:])
            for name, like in self._last.items()
        }


def _needed_s(motion: Motion) -> float:
    return (max(motion.lags) + 1) / motion.rate_hz


def _check_length(motion: Motion, recording: Recording) -> None:
    if len(motion) <= max(motion.lags):
        length_s = len(motion) / motion.rate_hz
        raise TooShortError(
            f"{recording.path}: is too short: {length_s:.2f} s, where the lag needs {_needed_s(motion):.2f} s"
        )


def _check_face(motion: Motion, recording: Recording) -> None:
    path = recording.path
    if not (motion.seen == Seen.FACE).any():
        if recording.landmarks or recording.points:
            span = f"frames {int(motion.frame[0])} to {int(motion.frame[-1])}"
            raise NoFaceError(f"{recording.landmarks or 'landmarks'}: has no points for {path}, which holds {span}")
        if most := int(motion.faces.max()):
            raise NoFaceError(f"{path}: face {motion.settings.face} was asked for, but it shows at most {most}")
        raise NoFaceError(f"{path}: no face was found")
    if not motion.paired.any():
        raise TooShortError(
            f"{path}: the face is in view for too short a time; the lag needs {_needed_s(motion):.2f} s"
        )
