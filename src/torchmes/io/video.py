"""Video files as sources of frames."""

from collections.abc import Container, Generator, Iterable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

import av
import numpy as np

from torchmes.errors import InputError, TooShortError
from torchmes.io import clock
from torchmes.io.colours import Converter
from torchmes.io.container import open_video
from torchmes.io.decoding import Decoder
from torchmes.io.frame_index import index_frames
from torchmes.io.frames import Frame, check_limits, check_size, existing
from torchmes.io.pictures import Screen, VideoPicture

_SEEK_COST_FRAMES = 16  # opening the file again and seeking costs about as much as decoding so many frames
_HEVC_LAYERS_BYTE = 21  # holds numTemporalLayers in the configuration record of ISO/IEC 14496-15


class VideoFile:
    """A `Source` that reads a video file. Opening it lists the file's packets, so open it once and seek often.

    It holds no open file, so it can be pickled, and several threads can read from it at once.

    Args:
        path: The file.
        fps: A rate that replaces the file's own timestamps, as for slow-motion footage.
        threads: How many threads decode.
    """

    def __init__(self, path: Path, *, fps: float | None = None, threads: int = 1) -> None:
        self.path = path
        with open_video(path) as (container, stream):
            context = stream.codec_context
            self._screen = Screen((context.width, context.height), float(stream.sample_aspect_ratio or 1))
            check_size(path, *self._screen.size)
            header_fps = float(stream.guessed_rate or 0)
            has_spare_pictures = _marks_spare_pictures(context)
            index = index_frames(path, container, stream)

        self.frame_count = index.frame_count
        if not self.frame_count or not min(self._screen.size):
            raise InputError(f"{path}: is damaged: it holds no frames")
        if self.frame_count == 1:
            raise TooShortError(f"{path}: is too short, as it holds 1 frame")

        if fps is None and index.stamps_s is not None:
            taken_s = clock.steadied(index.stamps_s)
            self.fps = clock.usual_rate(taken_s)
            self.times_s = taken_s - taken_s[0]
        else:
            self.fps = fps or header_fps
            self.times_s = np.arange(self.frame_count) / (self.fps or np.nan)
        check_limits(path, fps=self.fps, frame_count=self.frame_count)

        can_skip = has_spare_pictures and index.is_stamped_as_shown
        self._decoder = Decoder(path, index, threads=threads, can_skip=can_skip)

    def frames(self, first: int = 0) -> Generator[Frame, None, None]:
        """The frames from index `first` on, exactly as reading from the start gives them."""
        indices = range(max(first, 0), self.frame_count)
        return self._read(indices, indices)

    def frames_at(self, indices: Iterable[int]) -> Generator[Frame, None, None]:
        """The frames with these indices, in rising order. It seeks wherever that saves decoding."""
        rising = existing(indices, self.frame_count)
        return self._read(rising, set(rising))

    def _read(self, rising: Sequence[int], wanted: Container[int]) -> Generator[Frame, None, None]:
        converter = Converter()
        decoded = None
        with ExitStack() as reading:
            for index in rising:
                if decoded is None or self._pays_to_seek(decoded.frame, index):
                    reading.close()
                    run = reading.enter_context(closing(self._decoder.pictures(index, wanted)))
                    decoded = next(run, None)
                while decoded and decoded.frame < index:
                    decoded = next(run, None)
                if decoded is None:
                    return
                if decoded.frame == index:
                    picture = VideoPicture(decoded.pixels, decoded.pixel_aspect, self._screen, converter)
                    yield Frame(index, float(self.times_s[index]), picture)

    def _pays_to_seek(self, reached: int, index: int) -> bool:
        worthwhile = reached + _SEEK_COST_FRAMES
        return index > worthwhile and self._decoder.keyframe_before(index) > worthwhile


def _marks_spare_pictures(context: av.VideoCodecContext) -> bool:
    """Whether a stream has B-frames, and marks those that no other picture needs, so that a seek may skip them."""
    if context.name == "hevc":
        # With several temporal layers, a picture that is marked as spare may still serve a higher layer.
        settings = context.extradata or b""
        is_record = len(settings) > _HEVC_LAYERS_BYTE and settings[0] == 1
        has_one_layer = is_record and (settings[_HEVC_LAYERS_BYTE] >> 3) & 0b111 == 1
        return has_one_layer and context.has_b_frames
    return context.name == "h264" and context.has_b_frames


def player_offset_s(path: Path) -> float:
    """The time in seconds at which a player, or ELAN, shows a video file's frame 0.

    Our own times count from frame 0. A player's count from the start of the file, where the sound may come first.

    Args:
        path: A video file.
    """
    with open_video(path) as (container, stream):
        clock_start_s = max(container.start_time or 0, 0) / av.time_base
        index = index_frames(path, container, stream)
    if index.stamps_s is None:
        return 0.0
    return max(0.0, round(float(index.stamps_s[0]) - clock_start_s, 4))
