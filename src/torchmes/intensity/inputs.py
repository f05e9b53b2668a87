"""From what the user names to landmark sequences: files, folders of frames, and BU-4DFE's and MMI's roots."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from torchmes.io.folder import IMAGE_SUFFIXES
from torchmes.io.intervals import VIDEO_SUFFIXES
from torchmes.io.landmarks import FRAME_SUFFIXES, TABLE_SUFFIXES
from torchmes.io.run_record import RUN_FILE
from torchmes.io.walk import visible_tree

BU4DFE_FPS = 25
BU4DFE_EMOTIONS = ("angry", "disgust", "fear", "happy", "sad", "surprise")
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


def find_inputs(paths: Sequence[Path], *, ignored: Sequence[Path] = ()) -> tuple[list[Input], dict[str, str]]:
    """The sequences, once each, and by path why a folder has none. `ignored` files are labels, not landmarks."""
    found, failures, labels = [], {}, {path.resolve() for path in ignored}
    for path in paths:
        if not path.is_dir():
            found.append(Input(path, path.suffix.lower() not in {".npy", *TABLE_SUFFIXES, *FRAME_SUFFIXES}))
        elif inside := [one for one in _walk(path) if one.path.resolve() not in labels]:
            found += inside
        else:
            failures[str(path)] = f"{path}: holds no videos, landmark tables, .npy, .pts or .bnd files"
    return list({one.path.resolve(): one for one in found}.values()), failures


def _walk(root: Path) -> Iterator[Input]:
    for here, names in visible_tree(root):
        if RUN_FILE in names and here != root:  # its tables are a run's results, but its videos are the user's
            names = [name for name in names if Path(name).suffix.lower() in VIDEO_SUFFIXES]
        yield from _in_folder(here, [here / name for name in names])


def _in_folder(folder: Path, files: list[Path]) -> list[Input]:
    def having(suffixes: frozenset[str] | set[str]) -> list[Path]:
        return [path for path in files if path.suffix.lower() in suffixes]

    if having(FRAME_SUFFIXES):
        is_bu4dfe = having({".bnd"}) and folder.resolve().name.lower() in BU4DFE_EMOTIONS
        return [Input(folder.resolve(), subject=folder.resolve().parent) if is_bu4dfe else Input(folder)]
    markers = next((path for path in files if path.name.lower().endswith(_MMI_MARKERS)), None)
    tables = [path for path in having({".npy", ".csv", ".tsv"}) if path.stem.lower() != "labels"]
    # A video whose landmarks lie beside it is the same recording.
    videos = [path for path in having(VIDEO_SUFFIXES) if path.stem not in {table.stem for table in tables}]
    if not tables and not videos and sum(any(map(str.isdigit, path.stem)) for path in having(IMAGE_SUFFIXES)) > 1:
        videos = [folder]
    return [Input(path, path in videos, markers=markers) for path in (*tables, *videos)]
