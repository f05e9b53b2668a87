"""`Events`: what every spotter returns, and what the scorer, the report and the exports take."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import pandas as pd

KINDS = ("micro", "macro")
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
}
UNUSABLE_COLUMNS = {name: EVENT_COLUMNS[name] for name in ("video", "onset", "offset", "onset_s", "offset_s")} | {
    "reason": "str"
}


def empty_table(columns: dict[str, str]) -> pd.DataFrame:
    return pd.DataFrame({name: pd.Series(dtype=dtype) for name, dtype in columns.items()})


@dataclass(frozen=True, eq=False, repr=False)
class Events:
    """Expressions, by video and then by time. Frames are the source's, from 0, with inclusive ends.

    Iterating gives named tuples with the columns of `table`.
    """

    table: pd.DataFrame = field(default_factory=lambda: empty_table(EVENT_COLUMNS))
    unusable: pd.DataFrame = field(default_factory=lambda: empty_table(UNUSABLE_COLUMNS))
    """Stretches that could not be analysed, each with its `reason`. They hold no events."""

    def __post_init__(self) -> None:
        for table, columns in ((self.table, EVENT_COLUMNS), (self.unusable, UNUSABLE_COLUMNS)):
            if list(table)[: len(columns)] != list(columns):
                raise ValueError(f"expected a table that starts with {list(columns)}, got {list(table)}")

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        parts = list(parts) or [cls()]
        table, unusable = (
            pd.concat(tables).sort_values(["video", "onset", "offset"], kind="stable", ignore_index=True)
            for tables in ([part.table for part in parts], [part.unusable for part in parts])
        )
        return cls(table, unusable)

    def of(self, video: str) -> Self:
        return self.by_video([video])[video]

    def by_video(self, videos: Iterable[str]) -> dict[str, Self]:
        """Each video's own events."""
        tables = [(table, table.groupby("video").indices) for table in (self.table, self.unusable)]
        return {
            video: type(self)(*(table.iloc[rows.get(video, [])].reset_index(drop=True) for table, rows in tables))
            for video in videos
        }

    def __len__(self) -> int:
        return len(self.table)

    def __iter__(self) -> Iterator[Any]:
        return self.table.itertuples(index=False, name="Event")

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return type(self)(self.table.iloc[index].reset_index(drop=True), self.unusable)
        return next(self.table.iloc[[index]].itertuples(index=False, name="Event"))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Events) and self.table.equals(other.table) and self.unusable.equals(other.unusable)

    def __repr__(self) -> str:
        shown = self.table[["video", "kind", "onset", "apex", "offset", "score", "movement"]]
        return f"Events: {len(self)} found, {len(self.unusable)} unusable stretch(es)" + f"\n{shown}" * bool(len(self))
