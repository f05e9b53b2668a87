"""Face crops of exact source frames, decoded as the page asks for them. None is ever written to disk."""

import threading
from collections.abc import Generator, Iterator

import numpy as np

from torchmes.devices import usable_cores
from torchmes.errors import InputError
from torchmes.face.boxes import cropped
from torchmes.io.frames import Frame
from torchmes.io.recording import Recording
from torchmes.review.replay import SourceTimes
from torchmes.review.spotted import Spotted

CROP_PX = 280
"""The side of the page's picture of the face."""
_MOST_THREADS = 8  # each holds frames in memory, and a jump waits for all of them
_READ_ON_FRAMES = 48  # this far ahead, decoding on is cheaper than going back to a keyframe, which is up to 250 away


class Crops:
    """Cuts crops from the video of the recording `spotted`. The decoder stays where it is, so playing never seeks."""

    def __init__(self, spotted: Spotted) -> None:
        recording = Recording(spotted.video, spotted.path, spotted.facts.get("given_fps"))
        self._source = recording.open(threads=min(usable_cores(), _MOST_THREADS))
        if self._source.frame_count != spotted.frames:
            raise InputError(f"{spotted.path}: has changed since it was spotted; spot it again")
        frames = np.arange(spotted.frames)
        if spotted.path.is_dir():  # its images' numbers may have gaps
            frames = np.array([frame.index for frame in self._source.frames()])
        self.times = SourceTimes(frames, self._source.times_s[frames])
        self._lock = threading.Lock()
        self._decoder: Generator[Frame, None, None] | None = None
        self._next_frame = 0

    def cut(self, frames: range, boxes: np.ndarray) -> dict[int, np.ndarray]:
        """By frame, `(CROP_PX, CROP_PX, 3)` uint8 RGB. Frames that have no readable picture are left out.

        Args:
            frames: Consecutive source frames.
            boxes: `(len(frames), 4)`: where to cut each, as in `Motion.box`.
        """
        crops = {}
        with self._lock:
            for frame in self._decoded(frames):
                if frame.picture.grey() is not None:
                    box = boxes[frame.index - frames.start]
                    crops[frame.index] = cropped(frame.picture, box, CROP_PX)
        return crops

    def _decoded(self, frames: range) -> Iterator[Frame]:
        start, stop = np.searchsorted(self.times.frames, (frames.start, frames.stop))
        if start == stop:
            return
        last = int(self.times.frames[stop - 1])
        # It is put back only after a whole read, so that an error leaves no broken decoder behind.
        decoder, self._decoder = self._decoder, None
        if decoder is None or not 0 <= frames.start - self._next_frame <= _READ_ON_FRAMES:
            decoder = self._source.frames(frames.start)
        for frame in decoder:
            if frame.index in frames:
                yield frame
            if frame.index >= last:
                self._decoder = decoder
                self._next_frame = frame.index + 1
                return
