"""From what the user names to recordings: files, frame folders, folders of either, and datasets' roots."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from torchmes.corpus.labels import Labels, read_labels, workbook_labels
from torchmes.corpus.recording import Recording
from torchmes.errors import InputError, SettingsError
from torchmes.io.folder import IMAGE_SUFFIXES, visible_files
from torchmes.io.intervals import VIDEO_SUFFIXES
from torchmes.io.walk import visible_tree
from torchmes.io.workbook import WORKBOOK_SUFFIXES

_LEAST_FRAMES = 2


@dataclass(frozen=True, eq=False)
class Corpus:
    recordings: list[Recording]
    labels: Labels | None = None
    subjects: dict[str, str] = field(default_factory=dict)
    """By video. One that is not listed is a subject of its own."""
    notes: tuple[str, ...] = ()

    @property
    def videos(self) -> list[str]:
        return [recording.name for recording in self.recordings]

    def with_folder_fps(self, fps: float | None) -> "Corpus":
        """With a rate for the frame folders that have none."""
        rated = [replace(one, fps=one.fps or (fps if one.path.is_dir() else None)) for one in self.recordings]
        return replace(self, recordings=rated)

    def labelled(self) -> Labels:
        if self.labels is None:
            raise InputError(f"{self.recordings[0].path.parent}: has no labels.csv or dataset workbook; pass --labels")
        return self.labels


def find_corpus(
    paths: Sequence[Path | str],
    *,
    fps: float | None = None,
    folder_fps: float | None = None,
    labels: Path | None = None,
    landmarks: Path | None = None,
) -> Corpus:
    """`fps` holds for every input, and `folder_fps` for frame folders that have no other rate."""
    if fps is not None and not 0 < fps < float("inf"):
        raise SettingsError(f"fps is {fps}, but must be above 0")
    fps = fps and float(fps)
    roots = list(dict.fromkeys(map(Path, paths)))
    found = [
        _in_folder(root, with_labels=labels is None) if root.is_dir() else Corpus([Recording("", root)])
        for root in roots
    ]
    recordings = list({os.path.abspath(one.path): one for corpus in found for one in corpus.recordings}.values())  # noqa: PTH100
    recordings = [
        replace(one, name=name, fps=fps or one.fps)
        for one, name in zip(recordings, distinct_names(recordings), strict=True)
    ]
    recordings = Corpus(recordings).with_folder_fps(folder_fps).recordings
    if landmarks:
        recordings = [replace(one, landmarks=_landmarks_of(one, landmarks, len(recordings))) for one in recordings]

    names, notes = {one.path: one.name for one in recordings}, []
    parts = [_renamed(corpus.labels, corpus.recordings, names) for corpus in found if corpus.labels]
    if labels:
        parts = [_renamed(read_labels(labels), recordings, names)]
    if not parts:
        return Corpus(recordings)
    if not labels and len(parts) < len(found):
        return Corpus(recordings, notes=("not scored, as only some of the inputs have labels; pass --labels",))
    table = pd.concat([part.table for part in parts], ignore_index=True)
    if len(absent := table.video[~table.video.isin(names.values())].unique()):
        on_purpose = labels is not None and not any(root.is_dir() and root not in names for root in roots)
        fate = "their labels are left out" if on_purpose else "their labels count as missed"
        notes.append(f"{len(absent)} labelled video(s) are not among the inputs, such as {absent[0]!r}; {fate}")
        table = table[~table.video.isin(absent)].reset_index(drop=True) if on_purpose else table
    subjects = {video: subject for corpus in found for video, subject in corpus.subjects.items()}
    if "subject" in table:
        subjects.update(table[["video", "subject"]].dropna().itertuples(index=False))
    repairs = tuple(repair for part in parts for repair in part.repairs)
    return Corpus(
        recordings,
        Labels(parts[0].path, table, repairs, parts[0].dataset if len(parts) == 1 else None),
        subjects,
        tuple(notes),
    )


def _renamed(labels: Labels, recordings: Sequence[Recording], names: dict[Path, str]) -> Labels:
    """Labels may know a video by any end of its path."""
    paths = {names[one.path]: os.path.abspath(one.path) for one in recordings if one.path in names}  # noqa: PTH100
    return labels.named_like(paths, paths)


def _sources(root: Path) -> Iterator[Path]:
    """Videos and frame folders at any depth, without hidden folders and a report's pictures."""
    for here, files in visible_tree(root):
        names = [os.path.splitext(name) for name in files]  # noqa: PTH122
        videos = [here / (stem + suffix) for stem, suffix in names if suffix.lower() in VIDEO_SUFFIXES]
        frames = sum(suffix.lower() in IMAGE_SUFFIXES and any(map(str.isdigit, stem)) for stem, suffix in names)
        if frames >= _LEAST_FRAMES and frames > 2 * len(videos):  # fewer are the videos' thumbnails
            yield here
        yield from videos


def _in_folder(root: Path, *, with_labels: bool) -> Corpus:
    sources = list(_sources(root))
    if not sources:
        return Corpus([Recording("", root)])  # it fails when read, and the other inputs go on
    table = next(
        (path for path in visible_files(root, {".csv", *WORKBOOK_SUFFIXES}) if path.stem.lower() == "labels"), None
    )
    own = read_labels(table) if table and with_labels else None
    found = own if own and own.dataset else _dataset_labels(root)
    if not found or not found.dataset:
        return Corpus([Recording("", path) for path in sources], own)
    dataset, recordings, subjects = found.dataset, {}, {}
    # A dataset may come in several releases; the uncropped frames win.
    for path in sorted(
        sources,
        key=lambda path: (
            any(word in str(path.relative_to(root)).lower() for word in ("crop", "select")),
            path.is_file(),
        ),
    ):
        identity = dataset.identify((path if path.is_dir() else path.with_suffix("")).as_posix())
        if identity and identity[0] not in recordings:
            recordings[identity[0]], subjects[identity[0]] = Recording(identity[0], path, dataset.fps), identity[1]
    if not recordings:
        raise InputError(f"{root}: holds the {dataset.title} workbook, but no frames in that dataset's layout")
    return Corpus([recordings[name] for name in sorted(recordings)], (own or found) if with_labels else None, subjects)


def _dataset_labels(root: Path) -> Labels | None:
    """The newest release of a dataset's workbook in the root, or one folder down."""
    for pattern in ("*.[xX][lL][sS]*", "*/*.[xX][lL][sS]*"):
        books = (path for path in root.glob(pattern) if not path.name.startswith((".", "~$")))
        for path in sorted(books, key=lambda path: ("updated" in path.name.lower(), path.name), reverse=True):
            if (labels := workbook_labels(path)) and labels.dataset:
                return labels
    return None


def distinct_names(recordings: Sequence[Recording]) -> list[str]:
    """Stems, with the suffix or as many folders as it takes to tell them apart."""
    paths = [Path(os.path.abspath(one.path)) for one in recordings]  # noqa: PTH100
    stems = [path if path.is_dir() else path.with_suffix("") for path in paths]
    shared = Counter(stems)
    parts = [(path if shared[stem] > 1 else stem).parts for path, stem in zip(paths, stems, strict=True)]
    parts = [(*own[:-1], one.name or own[-1]) for own, one in zip(parts, recordings, strict=True)]
    depths = [1] * len(parts)
    while True:
        names = ["/".join(own[-depth:]) for own, depth in zip(parts, depths, strict=True)]
        taken = Counter(names)
        longer = [
            min(depth + (taken[name] > 1), len(own)) for name, depth, own in zip(names, depths, parts, strict=True)
        ]
        if longer == depths:
            return [name.encode("utf-8", "backslashreplace").decode() for name in names]
        depths = longer


def _landmarks_of(recording: Recording, given: Path, count: int) -> Path:
    if not given.is_dir():
        if count > 1:
            raise SettingsError(
                f"{given}: for {count} videos, --landmarks must be a folder of <video>.csv or <video>.npy"
            )
        return given
    options = [given / f"{recording.name}{suffix}" for suffix in (".npy", ".csv")]
    return next(filter(Path.exists, options), options[-1])
