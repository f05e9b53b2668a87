"""Tables of labels and of events."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath

import pandas as pd

from torchmes.errors import InputError
from torchmes.io.finder import VIDEO_SUFFIXES, plain_text
from torchmes.io.tables import Table, read_table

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
    """`video, kind, onset, offset` from a CSV file, with its `subject`, `apex` and `action_units` if it has them."""
    return intervals_of(read_table(path, required=REQUIRED_COLUMNS))


def checked_intervals(table: pd.DataFrame, origin: str) -> pd.DataFrame:
    """A caller's own table, read as its CSV file would be. Errors count rows from 0."""
    cells = table.reset_index(drop=True).astype(object).rename(columns=str)
    return intervals_of(Table(Path(origin), cells.where(cells.notna(), "").map(str).astype(object)))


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
    if units := table.find("action_units") or table.find("actions"):
        intervals["action_units"] = table.text(units)
    # A run that knew no subjects leaves the column blank. That must not replace the subjects that a dataset gives.
    if table.find("subject") and (table.text("subject") != "").any():
        subjects = table.names("subject")
        known = subjects.mask(subjects == "").groupby(intervals.video).transform("first")
        table.refuse((subjects != "") & (subjects != known), "subject", "differs from an earlier row of that video")
        intervals["subject"] = known.fillna("")
    return intervals.reset_index(drop=True)


def _parts(name: str) -> tuple[str, ...]:
    stem, dot, suffix = plain_text(name).casefold().replace("\\", "/").rpartition(".")
    path = PurePosixPath(stem if dot + suffix in VIDEO_SUFFIXES else stem + dot + suffix)
    return tuple(map(plain_text, path.parts))


def named_like(
    labels: pd.DataFrame, videos: Iterable[str], *, paths: Mapping[str, str] = {}, origin: object = "labels"
) -> pd.DataFrame:
    """`labels`, with each video under its name among `videos`, whose `paths` may be known.

    Letter case, a video suffix, and folders that only one of the two names has, make no difference.
    """
    known, by_end, by_whole = set(videos), defaultdict[tuple[str, ...], set[str]](set), {}
    for video in known:
        for parts in {_parts(video), _parts(paths.get(video, video))}:
            for first in range(len(parts)):
                by_end[parts[first:]].add(video)
        if video not in paths:
            by_whole[_parts(video)] = video
    renamed, claims = {}, {_parts(name): name for name in set(labels.video) & known}
    for name in sorted(set(labels.video) - known):
        parts = _parts(name)
        matches = by_end.get(parts) or {by_whole[end] for cut in range(len(parts)) if (end := parts[cut:]) in by_whole}
        if len(matches) > 1:
            raise InputError(f"{origin}: video {name!r} could be {' or '.join(sorted(matches))}")
        for video in matches:
            rival = _parts(claims.setdefault(_parts(video), name))
            if rival[-len(parts) :] != parts[-len(rival) :]:
                raise InputError(f"{origin}: {name!r} and {claims[_parts(video)]!r} could both be the video {video!r}")
            renamed[name] = video
    return labels.assign(video=[renamed.get(name, name) for name in labels.video])
