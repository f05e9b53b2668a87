"""Opening a video file with FFmpeg."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition

from torchmes.errors import InputError

_STILL_PICTURES = Disposition.attached_pic | Disposition.timed_thumbnails | Disposition.still_image


@contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    """The open file and its video stream. An error of FFmpeg's within the block becomes an `InputError`.

    Args:
        path: A video file. Of several video streams, the first is taken that is no cover picture or thumbnail.
    """
    try:
        # A playlist under a video's name must not reach the network.
        options = {"protocol_whitelist": "file"}
        with av.open(f"file:{path}", container_options=options) as container:
            yield container, _video_stream(container, path)
    except av.FFmpegError as error:
        cause = "cannot be read" if isinstance(error, PermissionError) else "is damaged or not a video"
        raise InputError(f"{path}: {cause} ({error.strerror})") from error


def _video_stream(container: InputContainer, path: Path) -> av.VideoStream:
    decodable = [stream for stream in container.streams.video if stream.codec_context is not None]
    moving = [stream for stream in decodable if not stream.disposition & _STILL_PICTURES]
    if not moving:
        raise InputError(f"{path}: holds no video that can be decoded")
    # Some programs store a cover as an unmarked stream of one frame.
    return next((stream for stream in moving if stream.frames != 1), moving[0])
