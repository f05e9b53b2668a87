"""What one path that the user names holds: a video, a folder of videos with its labels, or a standard dataset."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from torchmes.corpus.datasets import Dataset
from torchmes.corpus.labels import Labels, read_labels, workbook_labels
from torchmes.errors import InputError
from torchmes.io.finder import Kind, find_inputs, visible_files
from torchmes.io.recording import Recording
from torchmes.io.workbook import WORKBOOK_SUFFIXES


@dataclass(frozen=True, eq=False)
class Root:
    """The recordings under one path. Only a dataset's have names yet."""

    path: Path
    recordings: list[Recording]
    labels: Labels | None = None
    subjects: dict[Path, str] = field(default_factory=dict)
    """By a recording's path, where a dataset's layout tells."""


def read_root(path: Path, given: Labels | None) -> Root:
    """Search one path.

    Args:
        path: A file or a folder. One that holds nothing stands for itself, so that it fails when it is read and the
            other inputs go on.
        given: The labels that the user named, in place of the folder's own.
    """
    sources = [one.path for one in find_inputs(path, (Kind.VIDEO, Kind.IMAGE_FOLDER))] if path.is_dir() else []
    if not sources:
        return Root(path, [Recording("", path)])
    own = None if given else _own_labels(path)
    workbook = own if own and own.dataset else _dataset_labels(path)
    if not workbook or not workbook.dataset:
        return Root(path, [Recording("", source) for source in sources], own)
    return _dataset_root(path, sources, workbook.dataset, given or own or workbook)


def _own_labels(root: Path) -> Labels | None:
    tables = [path for path in visible_files(root, {".csv", *WORKBOOK_SUFFIXES}) if path.stem.lower() == "labels"]
    return read_labels(tables[0]) if tables else None


def _dataset_root(root: Path, sources: Sequence[Path], dataset: Dataset, labels: Labels) -> Root:
    def preference(path: Path) -> tuple[bool, bool]:
        """A dataset may come in several releases. The uncropped frames win."""
        within = str(path.relative_to(root)).lower()
        return "crop" in within or "select" in within, path.is_file()

    recordings, subjects = {}, {}
    for path in sorted(sources, key=preference):
        identity = dataset.identify((path if path.is_dir() else path.with_suffix("")).as_posix())
        if identity and identity[0] not in recordings:
            video, subjects[path] = identity
            recordings[video] = Recording(video, path, dataset.fps)
    if not recordings:
        raise InputError(f"{root}: holds the {dataset.title} workbook, but no frames in that dataset's layout")
    return Root(root, [recordings[video] for video in sorted(recordings)], labels, subjects)


def _dataset_labels(root: Path) -> Labels | None:
    """The newest release of a dataset's workbook in the root, or one folder down."""
    for pattern in ("*.[xX][lL][sS]*", "*/*.[xX][lL][sS]*"):
        books = (path for path in root.glob(pattern) if not path.name.startswith((".", "~$")))
        for path in sorted(books, key=lambda path: ("updated" in path.name.lower(), path.name), reverse=True):
            if (labels := workbook_labels(path)) and labels.dataset:
                return labels
    return None
