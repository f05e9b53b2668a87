"""The one search for inputs. It knows names, nesting, Unicode forms, and what is our own output."""

import os
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from torchmes.errors import InputError
from torchmes.io.manifest import CLIPS_FOLDER, KEPT_MARK, own_outputs

_CONTAINERS = "3gp asf avi dv flv m2ts m4v mkv mov mp4 mpeg mpg mts mxf ogv ts vob webm wmv"
_RAW_STREAMS = "264 265 h264 h265 hevc mjpeg y4m"
VIDEO_SUFFIXES = frozenset(f".{suffix}" for suffix in f"{_CONTAINERS} {_RAW_STREAMS}".split())
IMAGE_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm"})
POINTS_SUFFIXES = frozenset({".pts", ".bnd"})
TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".txt"})
_LEAST_FRAMES = 2
_THUMBNAILS_PER_VIDEO = 2  # a folder with no more images than this per video holds no frames


class Kind(Enum):
    """What an input is. Each value is the suffixes by which a search knows its files."""

    VIDEO = VIDEO_SUFFIXES
    IMAGE_FOLDER = IMAGE_SUFFIXES
    LANDMARK_FILE = frozenset({".npy", ".csv", ".tsv"})  # not `.txt`, as OpenFace leaves its logs under that
    LANDMARK_FOLDER = POINTS_SUFFIXES
    BLENDSHAPE_LOG = TABLE_SUFFIXES


class Input(NamedTuple):
    """One recording on disk."""

    path: Path
    kind: Kind


def find_inputs(
    root: Path, kinds: Collection[Kind], *, nested: bool = True, ignored: Iterable[Path | None] = ()
) -> list[Input]:
    """The recordings in a folder, in order of path. Hidden files, labels and the results of our own runs are left out.

    Args:
        root: The folder. It may itself be a folder of frames.
        kinds: What the caller can read. Landmarks take the place of the video or the images that they lie beside.
        nested: Whether its subfolders are searched too.
        ignored: Files that the run reads for another purpose; None is skipped.
    """
    others = {path.resolve() for path in ignored if path}
    inputs = []
    for folder, files in _visible_tree(root, nested):
        inputs += [one for one in _inputs_among(folder, files, kinds) if one.path.resolve() not in others]
    return inputs


def visible_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """A folder's own files, without the hidden twins that macOS leaves.

    Args:
        folder: It is not searched in depth.
        suffixes: In lower case, with their dots. Files may have them in any case.
    """
    try:
        return _having(suffixes, [path for path in folder.iterdir() if not path.name.startswith(".")])
    except OSError as error:
        raise InputError(f"{folder}: cannot be read ({error.strerror})") from error


def plain_text(name: str) -> str:
    """A `name` as a person would type it: in composed Unicode, which macOS's files are not, and without outer spaces.

    >>> plain_text("Zoe\N{COMBINING DIAERESIS} ") == "Zo\N{LATIN SMALL LETTER E WITH DIAERESIS}"
    True
    """
    return unicodedata.normalize("NFC", name).strip()


def distinct_names(paths: Sequence[Path], given: Sequence[str] = ()) -> list[str]:
    """Each input's name: its stem, with the suffix or as many folders as it takes to tell it from the others.

    Args:
        paths: Of different inputs.
        given: A name for each to use in place of its stem, or blank.

    >>> distinct_names([Path("s1/a.mp4"), Path("s2/a.mp4"), Path("s2/b.mp4"), Path("s2/b.avi"), Path("c .mp4")])
    ['s1/a', 's2/a', 'b.mp4', 'b.avi', 'c']
    """
    paths = [absolute(path) for path in paths]
    stems = [tuple(map(plain_text, (path if path.is_dir() else path.with_suffix("")).parts)) for path in paths]
    sharing = Counter(stems)
    parts = [stem if sharing[stem] == 1 else path.parts for path, stem in zip(paths, stems, strict=True)]
    if given:
        parts = [(*own[:-1], name or own[-1]) for own, name in zip(parts, given, strict=True)]

    depths = [1] * len(parts)
    while True:
        names = ["/".join(own[-depth:]) for own, depth in zip(parts, depths, strict=True)]
        taken = Counter(names)
        deeper = [depth + (taken[name] > 1) for name, depth in zip(names, depths, strict=True)]
        deeper = [min(depth, len(own)) for depth, own in zip(deeper, parts, strict=True)]
        if deeper == depths:
            return [name.encode("utf-8", "backslashreplace").decode() for name in names]
        depths = deeper


def absolute(path: Path) -> Path:
    """`path` from the root, without `..`. Links are not followed, as their names are the ones that the user knows."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _having(suffixes: Collection[str], files: Iterable[Path]) -> list[Path]:
    return [path for path in files if path.suffix.lower() in suffixes]


def _visible_tree(root: Path, nested: bool) -> Iterator[tuple[Path, list[Path]]]:
    """Each folder once, with its sorted files. A video is never left out, as the demo's is meant to be spotted."""
    seen, results = set(), set[Path]()
    for name, subfolders, names in os.walk(root, followlinks=True):
        folder = Path(name)
        if folder.match(CLIPS_FOLDER) or folder.resolve() in seen:
            subfolders.clear()
            continue
        seen.add(folder.resolve())
        subfolders[:] = sorted(one for one in subfolders if nested and not one.startswith("."))

        results |= own_outputs(folder)
        files = [folder / one for one in sorted(names) if not one.startswith(".")]
        tables = _having({".npy", *TABLE_SUFFIXES}, files)
        left_out = {path for path in tables if path in results or KEPT_MARK in path.name}
        yield folder, [path for path in files if path not in left_out]


def _inputs_among(folder: Path, files: list[Path], kinds: Collection[Kind]) -> list[Input]:
    def of_kind(kind: Kind) -> list[Path]:
        return _having(kind.value, files) if kind in kinds else []

    if of_kind(Kind.LANDMARK_FOLDER):
        return [Input(folder, Kind.LANDMARK_FOLDER)]
    tables = [Input(path, kind) for kind in (Kind.LANDMARK_FILE, Kind.BLENDSHAPE_LOG) for path in of_kind(kind)]
    tables = [one for one in tables if one.path.stem.lower() not in ("labels", "subjects", "unreviewed")]
    tracked = {plain_text(one.path.stem) for one in tables}
    videos = [Input(path, Kind.VIDEO) for path in of_kind(Kind.VIDEO) if plain_text(path.stem) not in tracked]

    frames = sum(any(map(str.isdigit, path.stem)) for path in of_kind(Kind.IMAGE_FOLDER))
    holds_frames = not tables and frames >= _LEAST_FRAMES and frames > _THUMBNAILS_PER_VIDEO * len(videos)
    return [*([Input(folder, Kind.IMAGE_FOLDER)] if holds_frames else []), *tables, *videos]
