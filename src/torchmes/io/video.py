"""Video files, read as a stream."""

import heapq
from array import array
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from torchmes.errors import InputError, TooShortError
from torchmes.io.frames import Frame, check_limits, check_size

_REORDER_DEPTH = 8
_PLANAR_LUMA = frozenset(f"yuv{full}{chroma}p" for full in ("", "j") for chroma in (420, 422, 444))
_LOST_END_S = 0.3  # headers overstate a whole file's length by a few frames


@contextmanager
def open_container(path: Path) -> Iterator[InputContainer]:
    try:
        # A playlist under a video's name must not reach the network.
        options = {"protocol_whitelist": "file"}
        with av.open(f"file:{path}", container_options=options) as container:
            if not container.streams.video or container.streams.video[0].codec_context is None:
                raise InputError(f"{path}: holds no video that can be decoded")
            yield container
    except av.FFmpegError as error:
        cause = "cannot be read" if isinstance(error, PermissionError) else "is damaged or not a video"
        raise InputError(f"{path}: {cause} ({error.strerror})") from error


class VideoFile:
    """`fps` replaces the file's own timestamps, as for slow-motion footage."""

    def __init__(self, path: Path, *, fps: float | None = None, threads: int = 1) -> None:
        self.path, self._threads = path, threads
        with open_container(self.path) as container:
            stream = container.streams.video[0]
            width, height = stream.codec_context.width, stream.codec_context.height
            self._size = round(width * (stream.sample_aspect_ratio or 1)), height
            check_size(path, *self._size)
            self.frame_count, times = self._survey(container)
            if not self.frame_count or not min(self._size):
                raise InputError(f"{path}: is damaged: it holds no frames")
            if self.frame_count == 1:
                raise TooShortError(f"{path}: is too short, as it holds 1 frame")
            self._has_times = fps is None and len(times) == self.frame_count
            self.fps = fps or (_usual_rate(times) if self._has_times else float(stream.guessed_rate or 0))
        check_limits(path, fps=self.fps, frame_count=self.frame_count)

    def _survey(self, container: InputContainer) -> tuple[int, np.ndarray]:
        """Count and time the packets without decoding them, as headers are often wrong."""
        video, times, count, end_s = container.streams.video[0], array("d"), 0, 0.0
        promised_s = (container.duration or 0) / av.time_base
        for packet in container.demux():
            is_frame = packet.stream is video and packet.size > 0 and not packet.is_discard
            count += is_frame
            if is_frame and packet.is_corrupt:
                raise InputError(f"{self.path}: is damaged or cut short near frame {count - 1}")
            if packet.pts is not None and packet.time_base:
                end_s = max(end_s, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                if is_frame:
                    times.append(float(packet.pts * packet.time_base))
        if times and end_s < promised_s - _LOST_END_S:
            raise InputError(f"{self.path}: is damaged or cut short: it ends at {end_s:.1f} s of {promised_s:.1f} s")
        return count, np.sort(times)

    def frames(self, first: int = 0) -> Generator[Frame, None, None]:
        with open_container(self.path) as container:
            stream = container.streams.video[0]
            stream.codec_context.thread_type, stream.codec_context.thread_count = "AUTO", self._threads
            converters = {"gray": VideoReformatter(), "rgb24": VideoReformatter()}
            start_s = 0.0
            for index, (time_s, decoded) in enumerate(_with_sorted_times(container.decode(stream))):
                if decoded.is_corrupt:
                    raise InputError(f"{self.path}: is damaged at frame {index}")
                start_s = start_s if index else time_s
                picture = _DecodedPicture(decoded, self._size, converters)
                if index >= first:
                    yield Frame(index, time_s - start_s if self._has_times else index / self.fps, picture)


def _usual_rate(times: np.ndarray) -> float:
    """The rate between dropped frames. The mean evens out timestamps that were rounded to milliseconds."""
    steps = np.diff(np.unique(times))
    if not len(steps):
        return 0.0
    usual = np.quantile(steps, 0.25, method="lower")
    return round(1 / float(steps[np.abs(steps / usual - 1) < 0.4].mean()), 3)


def _with_sorted_times(frames: Iterable[av.VideoFrame]) -> Iterator[tuple[float, av.VideoFrame]]:
    """Decoders give pictures in the order shown, but some containers stamp them in the order stored."""
    times: list[float] = []
    waiting: deque[av.VideoFrame] = deque()
    for frame in frames:
        heapq.heappush(times, frame.time or 0.0)
        waiting.append(frame)
        if len(waiting) > _REORDER_DEPTH:
            yield heapq.heappop(times), waiting.popleft()
    yield from zip(sorted(times), waiting, strict=True)


class _DecodedPicture:
    def __init__(self, frame: av.VideoFrame, size: tuple[int, int], converters: dict[str, VideoReformatter]) -> None:
        self._frame, self._size, self._converters = frame, size, converters

    def _upright(self, layout: str) -> np.ndarray:
        frame = self._frame
        if layout == "gray" and frame.format.name in _PLANAR_LUMA and (frame.width, frame.height) == self._size:
            # The decoder's own plane: converting a 1080p frame would cost more than its optical flow.
            luma = frame.planes[0]
            pixels = np.ndarray((frame.height, frame.width), np.uint8, memoryview(luma), strides=(luma.line_size, 1))
        else:
            pixels = self._converters[layout].reformat(frame, *self._size, layout, threads=1).to_ndarray()
        return np.rot90(pixels, round(frame.rotation / 90))

    def grey(self) -> np.ndarray:
        return self._upright("gray")

    def rgb(self) -> np.ndarray:
        return self._upright("rgb24")
