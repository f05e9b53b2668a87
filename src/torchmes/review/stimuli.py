"""The videos that the recorded people watched."""

from collections.abc import Sequence
from pathlib import Path

from torchmes.errors import InputError
from torchmes.io.finder import VIDEO_SUFFIXES, visible_files


def find_stimuli(path: Path, videos: Sequence[str]) -> dict[str, Path]:
    """Each recording's stimulus, for those that have one.

    Args:
        path: The video that everyone watched, or a folder with one named like each recording.
        videos: The recordings' names.
    """
    if path.is_file() and path.suffix.lower() in VIDEO_SUFFIXES:
        return dict.fromkeys(videos, path.absolute())
    files = visible_files(path, VIDEO_SUFFIXES) if path.is_dir() else []
    found = {file.stem: file.absolute() for file in files if file.stem in videos}
    if not found:
        example = f"{videos[0]}.mp4"
        raise InputError(f"{path}: is neither a video nor a folder with one named like a recording, as in {example}")
    return found
