"""Decoding a video from any frame on, with exactly the pictures that decoding from its start gives.

A container's own seeking is only a hint. The packet that it reaches is recognised by its place in the file, and each
picture by the packet that it came from, so no frame's number depends on where decoding started.
"""

import heapq
from collections import deque
from collections.abc import Container, Generator, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.frame import PictureType

from torchmes.errors import InputError
from torchmes.io.clock import REORDER_DEPTH
from torchmes.io.container import open_video
from torchmes.io.frame_index import NO_FRAME, FrameIndex

_SEEK_MARGIN = 3  # packets; MPEG streams give a partial packet or two after a seek


@dataclass
class Decoded:
    """A picture as the decoder gives it."""

    frame: int
    packet: int
    pixels: av.VideoFrame
    pixel_aspect: float
    """A pixel's width over its height."""


class Decoder:
    """Decodes one file. Each call opens the file for itself, so several may run at once.

    Args:
        path: The video file.
        index: Its frames.
        threads: How many threads decode.
        can_skip: Whether each packet's frame is known for sure, and the codec marks those that no other needs.
    """

    def __init__(self, path: Path, index: FrameIndex, *, threads: int, can_skip: bool) -> None:
        self._path, self._index, self._threads, self._can_skip = path, index, threads, can_skip
        is_entry = index.packets.is_key & (index.frame_of > 0)
        self._key_packets = np.flatnonzero(is_entry)
        self._key_frames = np.maximum.accumulate(index.frame_of[is_entry])

    def keyframe_before(self, frame: int) -> int:
        """The frame at which decoding starts in order to reach `frame`."""
        count = np.searchsorted(self._key_frames, frame)
        return int(self._key_frames[count - 1]) if count else 0

    def pictures(self, first: int, wanted: Container[int]) -> Generator[Decoded, None, None]:
        """The pictures from frame `first` on. Those that are not `wanted` may be left out."""
        candidate, retreat = int(np.searchsorted(self._key_frames, first)) - 1, 1
        while candidate >= 0:
            key = int(self._key_packets[candidate])
            with closing(self._in_order(key, wanted)) as run:
                if reached := _reach(first, run, key):
                    yield from self._checked(chain([reached], run), first)
                    return
            candidate -= retreat
            retreat *= 2
        with closing(self._in_order(0, wanted)) as run:
            yield from self._checked(run, first)

    def _checked(self, run: Iterable[Decoded], first: int) -> Iterator[Decoded]:
        for picture in run:
            if picture.pixels.is_corrupt:
                raise InputError(f"{self._path}: is damaged at frame {picture.frame}")
            if picture.frame >= first:
                yield picture

    def _in_order(self, start: int, wanted: Container[int]) -> Generator[Decoded, None, None]:
        """The pictures from packet `start` on, with rising frame numbers."""
        may_skip = self._can_skip and (start > 0 or wanted != range(self._index.frame_count))
        first = int(self._index.frame_of[start]) if start else 0
        can_seek = start > 0 and self._index.packets.has_own_position(start)
        for seeks in (True, False) if can_seek else (False,):
            with open_video(self._path) as (container, stream):
                stream.codec_context.thread_type = "AUTO"
                stream.codec_context.thread_count = self._threads
                if packets := self._packets_from(start, container, stream, seeks=seeks):
                    pictures = self._decode(packets, stream, first, wanted if may_skip else None)
                    yield from _renumbered(pictures, first, depth=0 if may_skip else REORDER_DEPTH)
                    return
        raise InputError(f"{self._path}: changed while it was being read")

    def _packets_from(
        self, start: int, container: InputContainer, stream: av.VideoStream, *, seeks: bool
    ) -> Iterator[tuple[int, av.Packet]] | None:
        """Numbered packets from `start` on, or None if a seek missed it. Without a seek, earlier ones are only read."""
        known = self._index.packets
        if seeks:
            with suppress(av.FFmpegError):  # a bare stream cannot seek, and stays at its start
                container.seek(int(known.seek_stamps[max(start - _SEEK_MARGIN, 0)]), stream=stream)
        packets = (packet for packet in container.demux(stream) if packet.size)
        position, size = int(known.positions[start]), int(known.sizes[start])
        for number, packet in enumerate(packets):
            is_start = (packet.pos == position and packet.is_keyframe) if seeks else number == start
            if is_start and packet.size == size:
                return zip(range(start, len(known)), chain([packet], packets), strict=False)
            if seeks and (packet.pos or 0) > position:
                break
        return None

    def _decode(
        self,
        packets: Iterable[tuple[int, av.Packet]],
        stream: av.VideoStream,
        first: int,
        wanted: Container[int] | None,
    ) -> Iterator[Decoded]:
        index, context = self._index, stream.codec_context
        aspects: dict[tuple[int, int], float] = {}

        def decoded(packet: av.Packet | None) -> Iterator[Decoded]:
            for pixels in stream.decode(packet):
                if pixels.pts is not None and (frame := int(index.frame_of[pixels.pts])) != NO_FRAME:
                    # The decoder runs ahead of its pictures, so it is asked once, at the first of each size.
                    if (size := (pixels.width, pixels.height)) not in aspects:
                        aspects[size] = float(context.sample_aspect_ratio or 1)
                    yield Decoded(frame, pixels.pts, pixels, aspects[size])

        number = -1
        for number, packet in packets:
            if packet.size != index.packets.sizes[number]:
                break
            frame = int(index.frame_of[number])
            if not index.is_usable[number] or NO_FRAME < frame < first:
                continue
            if number in index.fresh_starts:
                yield from decoded(None)
                context.flush_buffers()
            # A decoder that may skip pictures also accepts a packet without one.
            is_unwanted = index.packets.is_note[number] or (wanted is not None and frame not in wanted)
            context.skip_frame = "NONREF" if is_unwanted else "DEFAULT"
            packet.pts = number  # the decoder hands it on to the packet's picture
            yield from decoded(packet)
        else:
            if number == len(index.packets) - 1:
                yield from decoded(None)
                return
        raise InputError(f"{self._path}: changed while it was being read")


def _reach(first: int, run: Iterator[Decoded], key: int) -> Decoded | None:
    """Read `run` up to frame `first`. None if it proves that packet `key` was no sound place to start from.

    Only the pictures after the keyframe's own are trusted: in AVI its number may be that of a B-frame shown before it.
    """
    is_past_key = is_in_time = False
    with suppress(InputError):
        for picture in run:
            if is_past_key and picture.pixels.is_corrupt:
                return None
            is_in_time |= is_past_key and picture.frame <= first
            if picture.frame >= first:
                return picture if is_in_time else None
            if picture.packet == key:
                if picture.pixels.pict_type != PictureType.I or picture.pixels.is_corrupt:
                    return None
                is_past_key = True
    return None


def _renumbered(pictures: Iterable[Decoded], first: int, *, depth: int) -> Iterator[Decoded]:
    """Decoders give pictures in the order shown, but some containers stamp them in the order stored.

    So each picture gets the lowest number that is left. It waits for up to `depth` more while one is missing.
    """
    numbers: list[int] = []
    waiting: deque[Decoded] = deque()
    expected = first
    for picture in chain(pictures, [None]):
        if picture:
            heapq.heappush(numbers, picture.frame)
            waiting.append(picture)
        while waiting and (numbers[0] <= expected or len(waiting) > depth or picture is None):
            oldest = waiting.popleft()
            oldest.frame = heapq.heappop(numbers)
            if oldest.frame >= expected:
                expected = oldest.frame + 1
                yield oldest
