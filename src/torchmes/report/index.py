"""The report's table of videos, worst first."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from torchmes.events import reason_in_words
from torchmes.report.section import Section

NOT_AN_INPUT = "It has labels, but is not among the inputs."


@dataclass(eq=False)
class VideoRow:
    """One video, with all its faces."""

    video: str
    link: str
    face_anchors: dict[int, str] = field(default_factory=dict)
    """Each face's section, if the faces have one each."""
    micro: int = 0
    macro: int = 0
    usable_share: float = math.nan
    """Of several faces, the least."""
    reasons: set[str] = field(default_factory=set)
    """Why stretches are unusable."""
    failure: str = ""
    """Why it was not analysed."""
    labels: Sequence[Any] = ()
    """Those of a video that was not analysed, as named tuples."""
    score: Mapping[Any, Any] = field(default_factory=dict)
    """`f1`, `tp`, `fp` and `fn` over both kinds, if the run was scored."""

    def count(self, section: Section) -> None:
        """Take in one of its `section`s."""
        kinds = section.events.table.kind.tolist()
        unusable = section.events.unusable
        self.micro += kinds.count("micro")
        self.macro += kinds.count("macro")
        self.reasons.update(map(reason_in_words, unusable.reason, unusable.part))
        if not self.usable_share <= section.usable_share:  # which also replaces NaN
            self.usable_share = section.usable_share
        if section.face is not None:
            self.face_anchors[section.face] = section.anchor


def video_rows(
    analysed: Iterable[VideoRow], failures: Mapping[str, str], labels: pd.DataFrame | None, scores: pd.DataFrame | None
) -> list[VideoRow]:
    """All rows of the table, worst first.

    Args:
        analysed: The videos that have sections.
        failures: Why each other video has none.
        labels: The whole run's.
        scores: What `breakdown` gave.
    """
    rows = {row.video: row for row in analysed}
    places_of_labels: dict[Any, Any] = {} if labels is None else labels.groupby("video").indices
    absent = sorted({*failures, *places_of_labels} - rows.keys())
    for number, video in enumerate(absent, 1):
        rows[video] = VideoRow(video, f"#failed-{number}", failure=failures.get(video, NOT_AN_INPUT))
        if labels is not None and video in places_of_labels:
            rows[video].labels = list(labels.iloc[places_of_labels[video]].sort_values("onset").itertuples())
    if scores is not None:
        for score in scores[(scores.scope == "video") & (scores.kind == "all")].to_dict("records"):
            if score["name"] in rows:
                rows[score["name"]].score = score
    return sorted(rows.values(), key=_merit)


def _merit(row: VideoRow) -> tuple[object, ...]:
    """Failures come first, then a low F1, many errors and a low usable share. A blank counts as nothing wrong."""
    f1 = row.score.get("f1", math.nan)
    errors = row.score.get("fp", 0) + row.score.get("fn", 0)
    f1, usable_share = (1 if math.isnan(value) else value for value in (f1, row.usable_share))
    return not row.failure, f1, -errors, usable_share, row.video
