"""`Events`: what every spotter returns, and what the scorer, the report and the exports take."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import pandas as pd

KINDS = ("micro", "macro")
WHOLE_FACE = "face"
PARTS = {WHOLE_FACE: "whole face", "upper": "upper face", "lower": "lower face"}
"""The values of an unusable stretch's `part`, and each one in words."""

EVENT_COLUMNS = {
    "video": "str",
    "kind": "str",
    "onset": "int64",
    "apex": "int64",
    "offset": "int64",
    "onset_s": "float64",
    "offset_s": "float64",
    "score": "float64",
    "regions": "str",
    "apex_s": "float64",
    "size_pd": "float64",
    "movement": "str",
    "extent": "str",
    "action_units": "str",
    "face": "int64",
    "subject": "str",
    "emotion": "str",
}
_STRETCH_COLUMNS = {name: EVENT_COLUMNS[name] for name in ("video", "onset", "offset", "onset_s", "offset_s")}
UNUSABLE_COLUMNS = _STRETCH_COLUMNS | {"reason": "str", "part": "str", "face": "int64"}
SPEECH_COLUMNS = _STRETCH_COLUMNS | {"face": "int64"}
COLUMN_DEFAULTS: dict[str, str | int] = {
    "action_units": "",
    "face": 1,
    "subject": "",
    "emotion": "",
    "part": WHOLE_FACE,
}
"""The columns that a table may lack, as those of format 1 do, and the value that each then takes."""


def reason_in_words(reason: str, part: str) -> str:
    """An unusable stretch's reason, with its part if that is not the whole face.

    Args:
        reason: As in the `reason` column.
        part: One of `PARTS`.

    >>> reason_in_words("no face", "face"), reason_in_words("face covered", "lower")
    ('no face', 'face covered (lower face)')
    """
    return reason if part == WHOLE_FACE else f"{reason} ({PARTS[part]})"


def empty_table(columns: Mapping[str, str]) -> pd.DataFrame:
    """A table without rows.

    Args:
        columns: Each column's dtype, by name.
    """
    return pd.DataFrame({name: pd.Series(dtype=dtype) for name, dtype in columns.items()})


def completed(table: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    """`table` with all of `columns` first, in their order and with their dtypes. Its other columns follow.

    Args:
        table: It is not changed. Where it lacks a column of `COLUMN_DEFAULTS`, or a value in one, the default is taken.
        columns: Each column's dtype, by name.

    Raises:
        ValueError: If it lacks a column that has no default.
    """
    if lacking := [name for name in columns if name not in table and name not in COLUMN_DEFAULTS]:
        raise ValueError(f"expected a table with the columns {lacking}, got {list(table)}")
    defaults = {name: value for name, value in COLUMN_DEFAULTS.items() if name in columns}
    absent = {name: value for name, value in defaults.items() if name not in table}
    patched = {
        name: table[name].astype(object).where(table[name].notna(), value)
        for name, value in defaults.items()
        if name in table and table[name].hasnans
    }
    further = [name for name in table if name not in columns]
    ordered = table.assign(**absent, **patched)[[*columns, *further]]
    dtypes = ordered.dtypes.to_dict()
    mistyped = {name: dtype for name, dtype in columns.items() if dtypes[name] != dtype}
    return ordered.astype(mistyped) if mistyped else ordered


@dataclass(frozen=True, eq=False, repr=False)
class Events:
    """Expressions, by video and then by time. Frames are the source's, from 0, with inclusive ends.

    Events may overlap and nest. Iterating gives named tuples with the columns of `table`.
    Each table is `completed`, so it may be given without the columns that have a default.
    """

    table: pd.DataFrame = field(default_factory=lambda: empty_table(EVENT_COLUMNS))
    unusable: pd.DataFrame = field(default_factory=lambda: empty_table(UNUSABLE_COLUMNS))
    """Stretches in which a `part` of the face could not be analysed, each with its `reason`.

    That part has no events there; the other half of the face may have.
    """
    speech: pd.DataFrame = field(default_factory=lambda: empty_table(SPEECH_COLUMNS))
    """Stretches in which the person speaks. They may hold events."""

    def __post_init__(self) -> None:
        for name, columns in (("table", EVENT_COLUMNS), ("unusable", UNUSABLE_COLUMNS), ("speech", SPEECH_COLUMNS)):
            object.__setattr__(self, name, completed(getattr(self, name), columns))

    @property
    def _tables(self) -> tuple[pd.DataFrame, ...]:
        return self.table, self.unusable, self.speech

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        """Several as one, with each table sorted by video and time.

        Args:
            parts: Of any videos, in any order.
        """
        parts = list(parts) or [cls()]
        by_table = zip(*(part._tables for part in parts), strict=True)
        stacked = [pd.concat(tables) for tables in by_table]
        order = ["video", "onset", "offset"]
        return cls(*(table.sort_values(order, kind="stable", ignore_index=True) for table in stacked))

    def of(self, video: str) -> Self:
        """One video's events, unusable stretches and speech.

        Args:
            video: Its name, as in the `video` column.
        """
        return self.by_video([video])[video]

    def by_video(self, videos: Iterable[str]) -> dict[str, Self]:
        """Each video's own events, unusable stretches and speech.

        Args:
            videos: Their names. One without rows gets empty tables.
        """
        tables = [(table, table.groupby("video").indices) for table in self._tables]
        return {
            video: type(self)(*(table.iloc[rows.get(video, [])].reset_index(drop=True) for table, rows in tables))
            for video in videos
        }

    def with_subjects(self, subjects: Mapping[str, str]) -> Self:
        """With the `subject` column filled.

        Args:
            subjects: By video. The events of any other video keep the subject that they have.
        """
        known = self.table.video.map(dict(subjects)).astype(object)
        return replace(self, table=self.table.assign(subject=known.fillna(self.table.subject)))

    @property
    def several_faces(self) -> bool:
        """Whether any row is of a face other than the first, so that face numbers are worth showing."""
        return any((table.face > 1).any() for table in self._tables)

    def __len__(self) -> int:
        return len(self.table)

    def __iter__(self) -> Iterator[Any]:
        return self.table.itertuples(index=False, name="Event")

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return replace(self, table=self.table.iloc[index].reset_index(drop=True))
        return next(self.table.iloc[[index]].itertuples(index=False, name="Event"))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Events):
            return False
        return all(ours.equals(theirs) for ours, theirs in zip(self._tables, other._tables, strict=True))

    def __repr__(self) -> str:
        counts = f"{len(self)} found, {len(self.unusable)} unusable stretch(es), {len(self.speech)} of speech"
        shown = self.table[["video", "kind", "onset", "apex", "offset", "score", "action_units", "movement"]]
        return f"Events: {counts}\n{shown}" if len(self) else f"Events: {counts}"
