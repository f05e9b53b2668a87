"""What one path that the user names holds: a video, a folder of videos with its labels, or a standard dataset."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from torchmes.corpus.datasets import DATASETS, Dataset
from torchmes.corpus.label_files import dataset_labels
from torchmes.corpus.labels import Labels, read_labels
from torchmes.errors import InputError
from torchmes.io.finder import Kind, absolute, find_inputs, visible_files
from torchmes.io.recording import Recording
from torchmes.io.workbook import WORKBOOK_SUFFIXES, read_workbook


@dataclass(frozen=True, eq=False)
class Root:
    """The recordings under one path. Only a dataset's have names yet."""

    path: Path
    recordings: list[Recording]
    labels: Labels | None = None
    subjects: dict[Path, str] = field(default_factory=dict)
    """By a recording's path, where a dataset's layout tells."""
    notes: Sequence[str] = ()
    dataset: Dataset | None = None


def read_root(path: Path, given: Labels | None) -> Root:
    """Search one path. A standard dataset is known by a workbook whose layout its videos have, or by its folders alone.

    Args:
        path: A file or a folder. One that holds nothing stands for itself, so that it fails when it is read and the
            other inputs go on.
        given: The labels that the user named, in place of the folder's own.
    """
    sources = [one.path for one in find_inputs(path, (Kind.VIDEO, Kind.IMAGE_FOLDER))] if path.is_dir() else []
    if not sources:
        return Root(path, [Recording("", path)])
    labels = given or _own_labels(path)
    books, notes = ([labels], []) if labels and labels.dataset else _dataset_books(path)
    if labels:
        notes = []  # which say why other workbooks gave no labels

    for book in books:
        if book.dataset and any(book.dataset.identify(_layout_path(source)) for source in sources):
            return _dataset_root(path, sources, book.dataset, labels or book, keep_others=False)
    if books and books[0].dataset and not labels:
        title = books[0].dataset.title
        raise InputError(f"{path}: holds the {title} workbook, but no frames in that dataset's layout")
    for dataset in DATASETS:
        if any(dataset.is_told_by(_layout_path(source)) for source in sources):
            _check_same_dataset(path, dataset, labels)
            return _dataset_root(path, sources, dataset, labels, notes, keep_others=True)
    return Root(path, [Recording("", source) for source in sources], labels, notes=notes)


def _layout_path(source: Path) -> str:
    """What a dataset's patterns are matched with."""
    return absolute(source if source.is_dir() else source.with_suffix("")).as_posix()


def _own_labels(root: Path) -> Labels | None:
    tables = [path for path in visible_files(root, {".csv", *WORKBOOK_SUFFIXES}) if path.stem.lower() == "labels"]
    return read_labels(min(tables)) if tables else None


def _check_same_dataset(root: Path, dataset: Dataset, labels: Labels | None) -> None:
    if labels and labels.dataset:
        raise InputError(f"{labels.path}: is the workbook of {labels.dataset.title}, but {root} holds {dataset.title}")


def _dataset_root(
    root: Path,
    sources: Sequence[Path],
    dataset: Dataset,
    labels: Labels | None,
    notes: Sequence[str] = (),
    *,
    keep_others: bool,
) -> Root:
    """With `keep_others`, recordings outside the dataset's layout are inputs too."""

    def preference(path: Path) -> tuple[bool, bool]:
        """A dataset may come in several releases. The uncropped frames win."""
        within = str(path.relative_to(root)).lower()
        is_cropped = "crop" in within or "select" in within
        return is_cropped, path.is_file()

    by_video, subjects, others = {}, {}, []
    for path in sorted(sources, key=preference):
        identity = dataset.identify(_layout_path(path))
        if identity and identity[0] not in by_video:
            video, subjects[path] = identity
            by_video[video] = Recording(video, path, dataset.fps)
        elif not identity and not dataset.is_companion(_layout_path(path)):
            others.append(Recording("", path))

    recordings = [by_video[video] for video in sorted(by_video)]
    if keep_others:
        recordings += others
    elif others:
        example = others[0].path
        notes = [*notes, f"{len(others)} recording(s) outside {dataset.title}'s layout are left out, such as {example}"]
    return Root(root, recordings, labels, subjects, notes, dataset)


def _dataset_books(root: Path) -> tuple[list[Labels], list[str]]:
    """The datasets' workbooks in the root or one folder down, best first; and notes on those that give no labels."""
    paths = [*root.glob("*.[xX][lL][sS]*"), *root.glob("*/*.[xX][lL][sS]*")]
    paths = [path for path in paths if not path.name.startswith((".", "~$"))]
    newest_first = sorted(paths, key=lambda path: ("updated" in path.name.lower(), path.name), reverse=True)

    books, notes = [], []
    for path in newest_first:
        try:
            book = read_workbook(path)
            if found := dataset_labels(book):
                books.append(Labels(path, *found))
            elif any(book.tables(("onset",), ("onset_s",))):
                notes.append(f"{path}: is not the workbook of a known dataset, so it is not used; try it with --labels")
        except InputError as error:
            notes.append(f"{error}, so it is not used")

    def preference(labels: Labels) -> tuple[bool, int]:
        """A list of both kinds wins over one of micro-expressions, and then the one that lies higher."""
        return not (labels.table.kind == "macro").any(), len(labels.path.parts)

    return sorted(books, key=preference), notes
