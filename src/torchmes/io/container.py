"""Opening a video file with FFmpeg."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition

from torchmes.errors import InputError

_STILL_PICTURES = Disposition.attached_pic | Disposition.timed_thumbnails | Disposition.still_image
_PEEKED_PACKETS = 100  # streams are stored in turns of about a second


@contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    """The open file and its video stream. An error of FFmpeg's within the block becomes an `InputError`.

    Args:
        path: A video file. Of several video streams, the first is taken that is no cover picture or thumbnail.
    """
    try:
        with _opened(path) as container:
            yield container, _video_stream(container, path)
    except av.FFmpegError as error:
        cause = "cannot be read" if isinstance(error, PermissionError) else "is damaged or not a video"
        raise InputError(f"{path}: {cause} ({error.strerror})") from error


def _video_stream(container: InputContainer, path: Path) -> av.VideoStream:
    decodable = [stream for stream in container.streams.video if stream.codec_context is not None]
    moving = [stream for stream in decodable if not stream.disposition & _STILL_PICTURES]
    if not moving:
        raise InputError(f"{path}: holds no video that can be decoded")
    return moving[0] if len(moving) == 1 else _first_that_moves(moving, path)


def _first_that_moves(streams: list[av.VideoStream], path: Path) -> av.VideoStream:
    """Some programs store a cover as a stream like any other, with one packet."""
    with _opened(path) as container:
        packets = (packet for packet in container.demux(container.streams.video) if packet.size)
        counts = Counter(packet.stream_index for packet in islice(packets, _PEEKED_PACKETS))
    return next((stream for stream in streams if counts[stream.index] > 1), streams[0])


def _opened(path: Path) -> InputContainer:
    # A playlist under a video's name must not reach the network.
    return av.open(f"file:{path}", container_options={"protocol_whitelist": "file"})
