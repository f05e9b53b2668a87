"""Tables of labels and of events."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from torchmes.errors import InputError
from torchmes.io.tables import Table, read_table

VIDEO_SUFFIXES = frozenset(
    {
        ".mp4",
        ".m4v",
        ".mov",
        ".avi",
        ".mkv",
        ".webm",
        ".mpg",
        ".mpeg",
        ".ts",
        ".mts",
        ".m2ts",
        ".wmv",
        ".flv",
        ".3gp",
        ".mxf",
    }
)
REQUIRED_COLUMNS = ("video", "kind", "onset", "offset")
_KIND_SPELLINGS = {"micro": r"micro.*|me", "macro": r"macro.*|mae"}
_LAST_FRAME = 10**9


def kinds_of(text: pd.Series) -> pd.Series:
    """`micro`, `macro`, or an empty string for what is neither."""
    kinds = pd.Series("", index=text.index, dtype=object)
    for kind, spelling in _KIND_SPELLINGS.items():
        kinds[text.astype(str).str.fullmatch(spelling, case=False).astype(bool)] = kind
    return kinds


def read_intervals(path: Path) -> pd.DataFrame:
    """`video, kind, onset, offset` from a CSV file, with its `subject` and `apex` if it has them."""
    return intervals_of(read_table(path, required=REQUIRED_COLUMNS))


def intervals_of(table: Table) -> pd.DataFrame:
    intervals = pd.DataFrame({"video": table.names("video"), "kind": kinds_of(table.text("kind"))})
    table.refuse(intervals.video == "", "video", "is blank")
    table.refuse(intervals.kind == "", "kind", "is neither micro nor macro")
    for name in ("onset", "offset"):
        frames = table.numbers(name, whole=True)
        table.refuse(~frames.between(0, _LAST_FRAME) | (frames % 1 != 0), name, "is not a frame number")
        intervals[name] = frames.astype("int64")
    table.refuse(intervals.offset < intervals.onset, "offset", "lies before the onset")
    if table.find("apex"):
        apex = table.numbers("apex", whole=True)
        intervals["apex"] = apex.where(apex.between(intervals.onset, intervals.offset)).round().astype("Int64")
    if table.find("subject"):
        subjects = table.names("subject")
        known = subjects.mask(subjects == "").groupby(intervals.video).transform("first")
        table.refuse((subjects != "") & (subjects != known), "subject", "differs from an earlier row of that video")
        intervals["subject"] = known.fillna(intervals.video)
    return intervals.reset_index(drop=True)


def named_like(labels: pd.DataFrame, videos: Iterable[str], *, origin: object = "labels") -> pd.DataFrame:
    """`labels`, with a name that differs from one of `videos` only in letter case or a video suffix changed to it."""

    def loose(name: str) -> str:
        stem, dot, suffix = name.casefold().replace("\\", "/").rpartition(".")
        return stem if dot + suffix in VIDEO_SUFFIXES else stem + dot + suffix

    known, alike = set(videos), dict[str, list[str]]()
    for video in sorted(known):
        alike.setdefault(loose(video), []).append(video)
    renamed = {name: alike.get(loose(name), [name]) for name in set(labels.video) - known}
    for name, matches in renamed.items():
        if len(matches) > 1:
            raise InputError(f"{origin}: video {name!r} could be {' or '.join(matches)}")
    return labels.assign(video=[renamed.get(name, [name])[0] for name in labels.video])
