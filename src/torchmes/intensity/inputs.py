"""From what the user names to landmark sequences: files, folders of frames, and BU-4DFE's and MMI's roots."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from torchmes.io.finder import POINTS_SUFFIXES, TABLE_SUFFIXES, Kind, find_inputs, visible_files

BU4DFE_FPS = 25
BU4DFE_EMOTIONS = ("angry", "disgust", "fear", "happy", "sad", "surprise")
_KINDS = (Kind.VIDEO, Kind.IMAGE_FOLDER, Kind.LANDMARK_FILE, Kind.LANDMARK_FOLDER)
_MMI_MARKERS = "-oao_aucs.xml"


@dataclass(frozen=True)
class Input:
    path: Path
    is_video: bool = False
    """A video or a folder of images, whose landmarks are yet to be found."""
    subject: Path | None = None
    """In BU-4DFE, the folder above the emotion's."""
    markers: Path | None = None
    """In MMI, the session's action units."""


def find_sequences(paths: Sequence[Path], *, ignored: Sequence[Path] = ()) -> tuple[list[Input], dict[str, str]]:
    """The sequences in `paths`, once each, and by path why a folder has none. `ignored` files are labels."""
    found, failures = [], {}
    for path in paths:
        if not path.is_dir():
            found.append(Input(path, path.suffix.lower() not in {".npy", *TABLE_SUFFIXES, *POINTS_SUFFIXES}))
        elif inside := find_inputs(path, _KINDS, ignored=ignored):
            found += [_described(*one) for one in inside]
        else:
            failures[str(path)] = f"{path}: holds no videos, landmark tables, .npy, .pts or .bnd files"
    return list({one.path.resolve(): one for one in found}.values()), failures


def _described(path: Path, kind: Kind) -> Input:
    """With what BU-4DFE's and MMI's layouts tell."""
    if kind is Kind.LANDMARK_FOLDER:
        folder = path.resolve()
        is_bu4dfe = folder.name.lower() in BU4DFE_EMOTIONS and visible_files(path, {".bnd"})
        return Input(folder, subject=folder.parent) if is_bu4dfe else Input(path)
    beside = sorted(visible_files(path if path.is_dir() else path.parent, {".xml"}))
    markers = next((one for one in beside if one.name.lower().endswith(_MMI_MARKERS)), None)
    return Input(path, kind is not Kind.LANDMARK_FILE, markers=markers)
