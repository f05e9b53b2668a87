"""Labels from a table or from a dataset's own workbook, with every repair counted."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from torchmes.corpus.datasets import DATASETS, LABEL_FIELDS, Dataset
from torchmes.errors import InputError
from torchmes.events import EVENT_COLUMNS, empty_table
from torchmes.io.intervals import REQUIRED_COLUMNS, intervals_of, kinds_of, named_like, read_intervals
from torchmes.io.workbook import find_table, is_workbook, read_sheets

_LINES_NAMED = 5


@dataclass(frozen=True, eq=False)
class Labels:
    path: Path
    table: pd.DataFrame
    """`video, kind, onset, offset`, and what else the file has. Frames count from 0."""
    repairs: tuple[str, ...] = ()
    dataset: Dataset | None = None
    unreviewed: pd.DataFrame = field(
        default_factory=lambda: empty_table({name: EVENT_COLUMNS[name] for name in REQUIRED_COLUMNS})
    )
    """`video, kind, onset, offset` of the events that a review left without an answer: neither true nor false."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The labels of several folders as one, under the path of the first of `parts`."""
        table = pd.concat([part.table for part in parts], ignore_index=True)
        repairs = tuple(repair for part in parts for repair in part.repairs)
        return cls(parts[0].path, table, repairs, parts[0].dataset if len(parts) == 1 else None)

    def named_like(self, videos: Iterable[str], paths: Mapping[str, str] = {}) -> Self:
        """With each video under the name it has in `videos`, where that is plainly the same one."""
        videos, table = sorted(set(videos)), self.table
        if self.dataset:
            known = {found[0]: video for video in videos if (found := self.dataset.identify(video))}
            table = table.assign(video=table.video.map(lambda name: known.get(name, name)))
        return replace(self, table=named_like(table, videos, paths=paths, origin=self.path))

    def within(self, frame_counts: Mapping[str, int]) -> Self:
        """With events that run past their video's end cut there. One wholly past it stays, and counts as missed."""
        last = self.table.video.map(dict(frame_counts)).astype(float) - 1
        beyond, over = self.table.onset > last, (self.table.offset > last) & (self.table.onset <= last)
        causes = {"ran past their video's end, and were cut there": over, "start after their video's end": beyond}
        repairs = [f"{rows.sum()} label(s) {cause}" for cause, rows in causes.items() if rows.any()]
        table = self.table.assign(offset=self.table.offset.mask(over, last).astype("int64"))
        return replace(self, table=table, repairs=(*self.repairs, *repairs))


def read_labels(path: Path | str) -> Labels:
    """A CSV table, a workbook that holds one, or the workbook of a standard dataset, which is known by its content."""
    if not is_workbook(path := Path(path)):
        return Labels(path, read_intervals(path))
    if (labels := workbook_labels(path)) is None:
        titles = ", ".join(dataset.title for dataset in DATASETS)
        raise InputError(f"{path}: is not the workbook of {titles}, and has no columns {', '.join(REQUIRED_COLUMNS)}")
    return labels


def workbook_labels(path: Path) -> Labels | None:
    sheets = read_sheets(path)
    if table := find_table(path, sheets, REQUIRED_COLUMNS):
        return Labels(path, intervals_of(table))
    for dataset in DATASETS:
        if (rows := dataset.read(path, sheets)) is not None:
            return Labels(path, *_repaired(rows), dataset)
    return None


def _repaired(rows: pd.DataFrame) -> tuple[pd.DataFrame, tuple[str, ...]]:
    repairs = []

    def note(affected: pd.Series, what: str) -> pd.Series:
        if lines := [str(line) for line in affected.index[affected]]:
            shown = ", ".join(lines[:_LINES_NAMED]) + ", ..." * (len(lines) > _LINES_NAMED)
            repairs.append(f"{len(lines)} row(s) {what} (line {shown})")
        return affected

    frames = rows[["onset", "apex", "offset"]].apply(pd.to_numeric, errors="coerce").astype(float)
    frames = frames.mask(frames.abs() > 1e9)
    rows = rows.assign(kind=kinds_of(rows.kind))
    lacking = (rows.video == "") | (rows.kind == "") | frames.onset.isna()
    kept = ~note(lacking, "left out: no known video, kind or onset")
    rows, frames = rows[kept], frames[kept]

    note((frames % 1 > 0).any(axis=1), "had fractional frames, which were rounded")
    onset, apex, offset = (pd.Series(np.floor(frames[name] + 0.5)) for name in frames)
    onset = onset.mask(note(onset < 1, "had an onset before the first frame, which became the first frame"), 1)
    open_ended = note(~(offset >= onset), "had no usable offset, which became the apex")
    offset = offset.mask(open_ended, apex.where(apex >= onset, onset))
    apex = apex.mask(note(~(apex >= 1), "had no apex, which stays blank"))
    apex = apex.mask(note((apex < onset) | (apex > offset), "had the apex outside the event, so it was left blank"))
    if "event" in rows:
        note(rows.event.duplicated(), "repeat an earlier row's name, and were kept")
    table = rows.assign(
        onset=onset.astype("int64") - 1, apex=apex.astype("Int64") - 1, offset=offset.astype("int64") - 1
    )
    return table[LABEL_FIELDS].reset_index(drop=True), tuple(repairs)
