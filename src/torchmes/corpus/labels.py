"""`Labels`: read from any file that holds some, and fitted to the videos and the events that they are to judge."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from torchmes.corpus.datasets import DATASETS, Dataset
from torchmes.corpus.label_files import read_elan_files, read_label_table, read_label_workbook
from torchmes.corpus.unreviewed import no_intervals, read_unreviewed
from torchmes.errors import InputError
from torchmes.evaluation.unreviewed import reviewed_only
from torchmes.io.elan import ELAN_SUFFIX
from torchmes.io.finder import visible_files
from torchmes.io.frame_times import FrameTimes
from torchmes.io.intervals import named_like
from torchmes.io.workbook import is_workbook

# For a video that was not read. Its labels are missed whatever their frames, but they must have some.
_NOMINAL_CLOCK = FrameTimes([0], [0.0], fps=30)


@dataclass(frozen=True, eq=False)
class Labels:
    """What a person, or a dataset, says that the videos hold."""

    path: Path
    table: pd.DataFrame
    """`video, kind, onset, offset`, and what else the file has. Frames count from 0.

    A file with only seconds has `onset_s` and `offset_s` in place of frames, until `within` adds those.
    """
    repairs: tuple[str, ...] = ()
    """What was changed or assumed in reading them, in words."""
    dataset: Dataset | None = None
    unreviewed: pd.DataFrame = field(default_factory=no_intervals)
    """`video, kind, onset, offset` of the events that a review left without an answer: neither true nor false."""
    in_seconds: bool = False
    """Whether the labels were given in seconds, so that any frames are only estimates."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The labels of several folders as one, under the path of the first of `parts`."""
        if len(parts) == 1:
            return parts[0]
        table = pd.concat([part.table for part in parts], ignore_index=True)
        repairs = tuple(repair for part in parts for repair in part.repairs)
        unreviewed = pd.concat([part.unreviewed for part in parts], ignore_index=True)
        in_seconds = {part.in_seconds for part in parts}
        if len(in_seconds) > 1:
            raise InputError(
                f"{parts[0].path}: some inputs' labels are in frames and others in seconds; run each alone"
            )
        return cls(parts[0].path, table, repairs, None, unreviewed, in_seconds.pop())

    @property
    def files(self) -> list[Path]:
        """The files that they were read from, which no run may write over."""
        return visible_files(self.path, {ELAN_SUFFIX}) if self.path.is_dir() else [self.path]

    def named_like(self, videos: Iterable[str], paths: Mapping[str, str] = {}) -> Self:
        """With each video under the name that it has in `videos`, where that is plainly the same one.

        Args:
            videos: The names to use.
            paths: Each video's whole path, where it is known.
        """
        videos = sorted(set(videos))
        tables = [self.table, self.unreviewed]
        if self.dataset:
            names = {found[0]: video for video in videos if (found := self.dataset.identify(video))}
            tables = [_renamed(table, names) for table in tables]
        table, unreviewed = (named_like(table, videos, paths=paths, origin=self.path) for table in tables)
        if not self.dataset and not table.video.isin(videos).any():
            table = _renamed(table, _dataset_names(table.video, set(videos)))
        return replace(self, table=table, unreviewed=unreviewed)

    def of_face(self, face: int) -> Self:
        """For a run that follows only `face`: without the other people's labels, where a video has several people's."""
        if "face" not in self.table:
            return self
        face_counts = self.table.groupby("video").face.nunique()
        shared = face_counts.index[face_counts > 1]

        def own(table: pd.DataFrame) -> pd.DataFrame:
            if "face" not in table:
                return table
            is_anothers = table.video.isin(shared) & table.face.notna() & (table.face != face)
            return table[~is_anothers].drop(columns="face").reset_index(drop=True)

        table = own(self.table)
        others = len(self.table) - len(table)
        repairs = [f"{others} label(s) are of other faces than face {face}, and are left out"] if others else []
        return replace(self, table=table, unreviewed=own(self.unreviewed), repairs=(*self.repairs, *repairs))

    def within(self, frame_counts: Mapping[str, int], clocks: Mapping[str, FrameTimes] = {}) -> Self:
        """In frames, with events that run past their video's end cut there. One wholly past it counts as missed.

        Args:
            frame_counts: By video, for those that were read.
            clocks: By video, for each of `frame_counts`. Only labels in seconds need them.
        """
        table = self._in_frames(frame_counts, clocks) if self.in_seconds else self.table
        last = table.video.map(dict(frame_counts)).astype(float) - 1
        starts_after = table.onset > last
        runs_past = (table.offset > last) & ~starts_after
        # In seconds, a label that lasts to the end stops where the last frame does, one frame after that frame's time.
        ends_with_video = (table.offset == last + 1) & self.in_seconds
        causes = {
            "ran past their video's end, and were cut there": runs_past & ~ends_with_video,
            "start after their video's end": starts_after,
        }
        repairs = [f"{rows.sum()} label(s) {cause}" for cause, rows in causes.items() if rows.any()]
        table = table.assign(offset=np.where(runs_past, last, table.offset).astype("int64"))
        return replace(self, table=table, repairs=(*self.repairs, *repairs), in_seconds=False)

    def reviewed(self, events: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        """The events that these labels can judge, and a note if any was left out.

        An event is left out if it pairs with an `unreviewed` one, and no label needs it.

        Args:
            events: With `video, kind`, and frames or seconds, under the labels' names for the videos.
        """
        kept = reviewed_only(events, self.table, self.unreviewed)
        left_out = len(events) - len(kept)
        return kept, [f"{self.path}: {left_out} event(s) were not reviewed, and are not scored"] if left_out else []

    def _in_frames(self, videos: Iterable[str], clocks: Mapping[str, FrameTimes]) -> pd.DataFrame:
        if lacking := set(videos) - set(clocks):
            raise InputError(f"{self.path}: is in seconds, and the times of video {min(lacking)!r} are not known")
        seconds = self.table.reindex(columns=["onset_s", "offset_s", "apex_s"]).to_numpy(float)
        frames = np.zeros(seconds.shape, "int64")
        for video, rows in self.table.groupby("video").indices.items():
            frames[rows] = clocks.get(str(video), _NOMINAL_CLOCK).frames_at(np.nan_to_num(seconds[rows]))
        table = self.table.assign(onset=frames[:, 0], offset=frames[:, 1])
        if "apex_s" in table:
            table["apex"] = pd.Series(frames[:, 2], table.index, dtype="Int64").where(table.apex_s.notna())
        return table


def read_labels(path: Path | str) -> Labels:
    """Read labels, or a run's events.

    Args:
        path: A CSV table, a workbook with such tables, the workbook of a standard dataset, a MEGC entry, an ELAN
            document, or a folder of ELAN documents.
    """
    path = Path(path)
    if path.is_dir() or path.suffix.lower() == ELAN_SUFFIX:
        return Labels(path, read_elan_files(path), in_seconds=True)
    if is_workbook(path):
        table, repairs, dataset = read_label_workbook(path)
        return Labels(path, table, repairs, dataset, in_seconds="onset" not in table)
    table = read_label_table(path)
    if "onset" not in table:
        return Labels(path, table, in_seconds=True)
    return Labels(path, table, unreviewed=read_unreviewed(path))


def _renamed(table: pd.DataFrame, names: Mapping[str, str]) -> pd.DataFrame:
    return table.assign(video=table.video.map(lambda name: names.get(name, name))) if names else table


def _dataset_names(names: Iterable[str], videos: set[str]) -> dict[str, str]:
    """A table may know a standard dataset's `videos` by their folders: `15_0101disgustingteeth` is `15_0101`."""
    identities = ((name, dataset.identify(name)) for name in set(names) for dataset in DATASETS)
    found = {name: identity[0] for name, identity in identities if identity and identity[0] in videos}
    return found if len(set(found.values())) == len(found) else {}
