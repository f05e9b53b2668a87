"""From what the user names to landmark sequences: files, folders of frames, and BU-4DFE's and MMI's roots."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from torchmes.io.finder import POINTS_SUFFIXES, TABLE_SUFFIXES, Kind, find_inputs, visible_files

BU4DFE_FPS = 25
"""The rate of its scans, which its files do not state."""
BU4DFE_EMOTIONS = ("angry", "disgust", "fear", "happy", "sad", "surprise")
_KINDS = (Kind.VIDEO, Kind.IMAGE_FOLDER, Kind.LANDMARK_FILE, Kind.LANDMARK_FOLDER)
_LANDMARK_SUFFIXES = {".npy", *TABLE_SUFFIXES, *POINTS_SUFFIXES}  # a file with any other is taken for a video
_MMI_MARKERS = "-oao_aucs.xml"


@dataclass(frozen=True)
class Input:
    """One sequence on disk."""

    path: Path
    is_video: bool = False
    """A video or a folder of images, whose landmarks are yet to be found."""
    subject: Path | None = None
    """In BU-4DFE, the folder above the emotion's."""
    markers: Path | None = None
    """In MMI, the session's action units."""


def find_sequences(paths: Sequence[Path], *, ignored: Sequence[Path] = ()) -> tuple[list[Input], dict[str, str]]:
    """The sequences under the user's paths.

    Args:
        paths: Files, and folders to search.
        ignored: Files that the run reads for another purpose.

    Returns:
        Each sequence once. And for each folder that holds none, a message under its path.
    """
    markers_in = cache(_mmi_markers)  # a folder of thousands of files is listed once
    found = []
    failures = {}
    for path in paths:
        if not path.is_dir():
            found.append(Input(path, is_video=path.suffix.lower() not in _LANDMARK_SUFFIXES))
        elif inside := find_inputs(path, _KINDS, ignored=ignored):
            found += [_described(one.path, one.kind, markers_in) for one in inside]
        else:
            failures[str(path)] = f"{path}: holds no videos, landmark tables, .npy, .pts or .bnd files"
    distinct = {one.path.resolve(): one for one in found}
    return list(distinct.values()), failures


def _described(path: Path, kind: Kind, markers_in: Callable[[Path], Path | None]) -> Input:
    """With what BU-4DFE's and MMI's layouts tell."""
    if kind is Kind.LANDMARK_FOLDER:
        folder = path.resolve()
        is_bu4dfe = folder.name.lower() in BU4DFE_EMOTIONS and visible_files(path, {".bnd"})
        return Input(folder, subject=folder.parent) if is_bu4dfe else Input(path)
    folder = path if path.is_dir() else path.parent
    return Input(path, is_video=kind is not Kind.LANDMARK_FILE, markers=markers_in(folder))


def _mmi_markers(folder: Path) -> Path | None:
    files = sorted(visible_files(folder, {".xml"}))
    return next((file for file in files if file.name.lower().endswith(_MMI_MARKERS)), None)
