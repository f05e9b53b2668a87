"""Splitting one long video among workers, with the same result as reading it in one go.

The tracker is sequential, so a worker that starts in the middle does not know what it would have known by then. But
it forgets: within seconds, it comes to the very state of a tracker that has read from the start. Each part therefore
reads on past its share, until it comes to a state that another part has had, and hands over there, as in a relay.
If the states never agree, the earlier part simply reads on. That costs time, and never changes the result.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from torchmes.errors import InputError
from torchmes.io.frames import MIN_FPS, Frame, Picture, Source
from torchmes.io.recording import Recording
from torchmes.io.timeline import even_rows, stride_for
from torchmes.motion.settings import ALL_FACES, Extraction

SHORTEST_PART_S = 60.0
"""Parts overlap by about ten seconds, which are read twice."""


def first_frames(recording: Recording, settings: Extraction, *, workers: int, rough_length: int) -> list[int]:
    """Where each part of a recording starts. One that cannot be split has one part.

    Args:
        recording: The video.
        settings: A crop that the mesh does not place, or a person's number among all, depends on the whole past.
        workers: How many it may have.
        rough_length: About how many frames it has.
    """
    forgets = settings.alignment == "landmarks" and settings.face != ALL_FACES
    may_be_long = rough_length >= 2 * SHORTEST_PART_S * MIN_FPS
    if workers < 2 or not (forgets and may_be_long and recording.is_on_disk) or recording.landmarks:
        return [0]
    try:
        source = recording.open()
    except InputError:
        return [0]  # its one part will say why
    parts = min(workers, int(source.frame_count / source.fps / SHORTEST_PART_S))
    if parts < 2:
        return [0]
    frames = _frames_with_rows(source, stride_for(source.fps, settings.analysis_hz))
    return [frames[len(frames) * part // parts] for part in range(parts)]


def _frames_with_rows(source: Source, stride: int) -> Sequence[int]:
    """The frames that become rows, told from their times alone. A part that starts elsewhere would be out of step."""
    unread = cast(Picture, _Unread())
    frames = (Frame(index, time_s, unread) for index, time_s in enumerate(source.times_s.tolist()))
    return [row.frame for row in even_rows(frames, fps=source.fps, stride=stride) if row.picture]


class _Unread:
    def grey(self) -> np.ndarray:
        return np.zeros(0)


@dataclass(frozen=True)
class Leg:
    """The rows of one part that count, from `start` up to `stop`, or to its end. They are counted within the part."""

    part: int
    start: int
    stop: int | None = None


class Relay:
    """Where the parts of one video hand over to each other. Each part may report from its own thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._states: dict[str, Leg] = {}  # the leg that goes on from each state
        self._handovers: dict[int, tuple[int, Leg]] = {}
        self._ended: set[int] = set()

    def goes_on(self, part: int, rows: int, state: str) -> bool:
        """Whether a `part` is to read on, now that its first `rows` have led to a `Chunk.state`."""
        with self._lock:
            if state in self._states:
                self._handovers[part] = rows, self._states[state]
                return False
            if state:
                self._states[state] = Leg(part, rows)
        return self.legs() is None

    def end(self, part: int) -> None:
        """Note that a `part` has come to the video's end, or to an error."""
        with self._lock:
            self._ended.add(part)

    def legs(self) -> list[Leg] | None:
        """The way from the video's start to its end. None while it has a gap."""
        legs = []
        leg = Leg(0, 0)
        with self._lock:
            while leg.part in self._handovers:
                stop, following = self._handovers[leg.part]
                legs.append(Leg(leg.part, leg.start, stop))
                leg = following
            return [*legs, leg] if leg.part in self._ended else None
