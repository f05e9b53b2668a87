"""From what the user names to a `Corpus`: recordings with their names, labels and subjects."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from torchmes.corpus.datasets import Dataset
from torchmes.corpus.labels import Labels, read_labels
from torchmes.corpus.roots import Root, read_root
from torchmes.corpus.subjects import FaceSubjects, read_subjects, subjects_in
from torchmes.errors import InputError, SettingsError
from torchmes.io.finder import absolute, distinct_names, plain_text, visible_files
from torchmes.io.recording import Recording
from torchmes.limits import checked_fps

_LANDMARK_SUFFIXES = (".npy", ".csv")  # the first wins


@dataclass(frozen=True, eq=False)
class Corpus:
    """The inputs of a run."""

    recordings: list[Recording]
    labels: Labels | None = None
    subjects: dict[str, str] = field(default_factory=dict)
    """By video, where the subject is known."""
    notes: tuple[str, ...] = ()
    tables: tuple[Path, ...] = ()
    """The files that labels and subjects were read from."""
    dataset: Dataset | None = None
    """The standard dataset that all of it is, with or without labels."""
    face_subjects: FaceSubjects = field(default_factory=dict)
    """Where a table names the subject of each face."""

    @property
    def videos(self) -> list[str]:
        """The recordings' names."""
        return [recording.name for recording in self.recordings]

    @property
    def by_name(self) -> dict[str, Recording]:
        """The recordings."""
        return {recording.name: recording for recording in self.recordings}

    @property
    def files(self) -> list[Path | None]:
        """All that a run on it reads, for `OutputFolder`."""
        return [*self.tables, *(path for one in self.recordings for path in (one.path, one.landmarks))]

    def with_folder_fps(self, fps: float | None) -> "Corpus":
        """With `fps` as the rate of the frame folders that have none."""
        rated = [replace(one, fps=fps) if one.path.is_dir() and not one.fps else one for one in self.recordings]
        return replace(self, recordings=rated)

    def with_landmarks(self, path: Path) -> "Corpus":
        """With the user's own points: from the file at `path` for a single video, or from a folder of files."""
        return replace(self, recordings=_with_landmarks(self.recordings, path))

    def following(self, face: int | str | None) -> "Corpus":
        """As a run with this `--face` sees it: with a number, the labels and subjects of other faces are left out."""
        if face == "all":
            return self
        if not isinstance(face, int):
            return replace(self, face_subjects={})  # the largest face may have any number
        subjects = self.subjects | {video: own[face] for video, own in self.face_subjects.items() if face in own}
        labels = self.labels.of_face(face) if self.labels else None
        return replace(self, labels=labels, subjects=subjects, face_subjects={})

    def labelled(self) -> Labels:
        """Its labels, which it must have."""
        if self.labels is None:
            raise InputError(f"{self.recordings[0].path.parent}: has no labels.csv or dataset workbook; pass --labels")
        return self.labels

    def check_subjects(self) -> None:
        """Refuse to split by subject unless every video's is known: a guess could test on people trained on."""
        if unknown := [video for video in self.videos if video not in self.subjects]:
            raise InputError(
                f"{self.labelled().path}: gives no subject for {len(unknown)} video(s), such as {unknown[0]!r}, so one "
                "person could be both trained and tested on. Add a subject column, name a table of video and subject "
                "with --subjects, or pass --one-subject-per-video if each such video shows another person"
            )


def find_corpus(
    paths: Sequence[Path | str],
    *,
    fps: float | None = None,
    folder_fps: float | None = None,
    labels: Path | None = None,
    landmarks: Path | None = None,
    subjects: Path | None = None,
    one_subject_per_video: bool = False,
) -> Corpus:
    """Find and name the recordings, and give them their labels.

    Args:
        paths: Files, folders of frames, folders of either, and datasets' roots.
        fps: The rate of every input, in place of its own.
        folder_fps: The rate of frame folders that have no other.
        labels: A table or a dataset's workbook, in place of those that lie in the folders.
        landmarks: A file of 68 points for a single video, or a folder with one for each.
        subjects: A table of `video`, `subject` and perhaps `face`. It wins over the labels.
        one_subject_per_video: Each video whose subject is not known shows a person of its own.
    """
    fps = checked_fps(fps)
    given_labels = read_labels(labels) if labels else None
    if not paths:
        raise InputError("no input was named")
    roots = [read_root(path, given_labels) for path in dict.fromkeys(map(Path, paths))]
    recordings = _named([recording for root in roots for recording in root.recordings])
    recordings = [replace(one, fps=fps or one.fps) for one in recordings]
    corpus = _with_labels(recordings, roots, given_labels).with_folder_fps(folder_fps)
    corpus = corpus.with_landmarks(landmarks) if landmarks else corpus

    labelled = corpus.labels.table.video if corpus.labels else ()
    known = {video: video for video in (*corpus.videos, *labelled)} if one_subject_per_video else {}
    known |= corpus.subjects
    face_subjects = corpus.face_subjects
    if subjects:
        listed = read_subjects(subjects, corpus.videos)
        known = {video: name for video, name in known.items() if video not in listed.of_faces} | listed.of_videos
        face_subjects = {video: own for video, own in face_subjects.items() if video not in listed.of_videos}
        face_subjects |= listed.of_faces
    return replace(
        corpus,
        subjects=known,
        face_subjects=face_subjects,
        notes=(*(note for root in roots for note in root.notes), *corpus.notes),
        tables=(*corpus.tables, *filter(None, [subjects])),
        dataset=roots[0].dataset if all(root.dataset is roots[0].dataset for root in roots) else None,
    )


def _named(recordings: Iterable[Recording]) -> list[Recording]:
    """Each recording once, under a name that no other has."""
    once = list({absolute(one.path): one for one in recordings}.values())
    names = distinct_names([one.path for one in once], [one.name for one in once])
    return [replace(one, name=name) for one, name in zip(once, names, strict=True)]


def _with_labels(recordings: list[Recording], roots: Sequence[Root], given: Labels | None) -> Corpus:
    names = {absolute(one.path): one.name for one in recordings}
    subjects = {names[absolute(path)]: subject for root in roots for path, subject in root.subjects.items()}
    if given:
        parts = [_renamed(given, recordings, names)]
    else:
        parts = [_renamed(root.labels, root.recordings, names) for root in roots if root.labels]
    files = tuple(file for part in parts for file in part.files)
    if not parts:
        return Corpus(recordings, subjects=subjects)
    if not given and len(parts) < len(roots):
        note = "not scored, as only some of the inputs have labels; pass --labels"
        return Corpus(recordings, subjects=subjects, notes=(note,), tables=files)

    labels, notes = Labels.joined(parts), []
    is_present = labels.table.video.isin(names.values())
    absent = labels.table.video[~is_present].unique()
    if len(absent):
        # Whoever names videos one by one means to score only those. In a folder, a video that is absent has been lost.
        on_purpose = given is not None and all(absolute(root.path) in names for root in roots)
        fate = "their labels are left out" if on_purpose else "their labels count as missed"
        notes.append(f"{len(absent)} labelled video(s) are not among the inputs, such as {absent[0]!r}; {fate}")
        if on_purpose:
            labels = replace(labels, table=labels.table[is_present].reset_index(drop=True))
    named = subjects_in(labels.table)
    return Corpus(recordings, labels, subjects | named.of_videos, tuple(notes), files, face_subjects=named.of_faces)


def _renamed(labels: Labels, recordings: Sequence[Recording], names: Mapping[Path, str]) -> Labels:
    """Labels may know a video by any end of its path."""
    paths = {names[absolute(one.path)]: str(absolute(one.path)) for one in recordings}
    return labels.named_like(paths, paths)


def _with_landmarks(recordings: list[Recording], given: Path) -> list[Recording]:
    if not given.is_dir():
        if len(recordings) > 1:
            raise SettingsError(
                f"{given}: for {len(recordings)} videos, --landmarks must be a folder of <video>.csv or <video>.npy"
            )
        return [replace(recordings[0], landmarks=given)]
    files = {plain_text(path.stem) + path.suffix.lower(): path for path in visible_files(given, _LANDMARK_SUFFIXES)}

    def file_of(video: str) -> Path:
        options = [files.get(video + suffix, given / (video + suffix)) for suffix in _LANDMARK_SUFFIXES]
        return next(filter(Path.exists, options), options[-1])

    return [replace(one, landmarks=file_of(one.name)) for one in recordings]
