"""Opening whatever the user names."""

from pathlib import Path

import av

from torchmes.errors import InputError
from torchmes.io.container import open_video
from torchmes.io.finder import IMAGE_SUFFIXES, visible_files
from torchmes.io.folder import FrameFolder
from torchmes.io.frames import Source
from torchmes.io.video import VideoFile


def open_source(path: Path, *, fps: float | None = None, threads: int = 1) -> Source:
    """Open a recording, to read its frames in order or to seek in them.

    Args:
        path: A video file, or a folder of numbered images.
        fps: Frames per second. A folder needs it; for a video file it replaces the file's own timestamps.
        threads: How many threads decode a video file.

    Raises:
        InputError: If the recording is missing, damaged or beyond the supported limits.
    """
    if path.is_dir():
        return FrameFolder(path, fps=fps)
    if not path.is_file():
        raise InputError(f"{path}: no such file or folder")
    if not path.stat().st_size:
        raise InputError(f"{path}: the file is empty")
    return VideoFile(path, fps=fps, threads=threads)


def rough_length(path: Path) -> int:
    """About how many frames the recording at `path` has, from a header or a listing; 0 if that cannot be read."""
    try:
        if path.is_dir():
            return len(visible_files(path, IMAGE_SUFFIXES))
        with open_video(path) as (container, stream):
            duration_s = (container.duration or 0) / av.time_base
            return stream.frames or round(duration_s * float(stream.guessed_rate or 0))
    except InputError:
        return 0
