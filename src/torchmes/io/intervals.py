"""Tables of labels and of events."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

import pandas as pd

from torchmes.errors import InputError
from torchmes.io.finder import VIDEO_SUFFIXES, plain_text
from torchmes.io.tables import Table

REQUIRED_COLUMNS = ("video", "kind", "onset", "offset")
SECONDS_COLUMNS = ("video", "kind", "onset_s", "offset_s")
"""What a table without frames needs instead."""
LAST_FRAME = 10**9  # far past any video's end, and small enough that sums of frames cannot overflow
_LAST_SECOND = 10**6  # likewise, also when counted in milliseconds
_KIND_SPELLINGS = {"micro": r"micro.*|me", "macro": r"macro.*|mae"}
_SECONDS_HINT = "If these are seconds, name the columns onset_s and offset_s"


def kinds_of(text: pd.Series) -> pd.Series:
    """For each cell of `text`: `micro`, `macro`, or an empty string for what is neither."""
    kinds = pd.Series("", index=text.index, dtype=object)
    for kind, spelling in _KIND_SPELLINGS.items():
        is_kind = text.astype(str).str.fullmatch(spelling, case=False).astype(bool)
        kinds[is_kind] = kind
    return kinds


def checked_intervals(table: pd.DataFrame, origin: str) -> pd.DataFrame:
    """A caller's own `table`, read as its CSV file would be. Errors name `origin`, and count rows from 0."""
    values = table.reset_index(drop=True).astype(object).rename(columns=str)
    if values.columns.has_duplicates:
        raise InputError(f"{origin}: has more than one column named {values.columns[values.columns.duplicated()][0]!r}")
    cells = values.where(values.notna(), "").map(lambda value: str(value).strip())
    return intervals_of(Table(Path(origin), cells.astype(object)))


def intervals_of(table: Table) -> pd.DataFrame:
    """The checked rows of a `table` of labels or events.

    Returns:
        `video` and `kind`, then those of `onset, offset, apex, action_units, subject, emotion, face, onset_s,
        offset_s, apex_s` that the table has. It has frames, or seconds, or both. `face` is kept only if every row has
        a number there.
    """
    intervals = pd.DataFrame({"video": table.names("video"), "kind": kinds_of(table.text("kind"))})
    table.refuse(intervals.video == "", "video", "is blank")
    table.refuse(intervals.kind == "", "kind", "is neither micro nor macro")

    has_frames = bool(table.find("onset") and table.find("offset"))
    only_seconds = not has_frames and bool(table.find("onset_s"))
    if not only_seconds:
        intervals = intervals.assign(**_frames(table))
    if units := table.find("action_units") or table.find("actions"):
        intervals["action_units"] = table.text(units)
    # A run that knew no subjects leaves the column blank. That must not replace the subjects that a dataset gives.
    if table.find("subject") and (table.text("subject") != "").any():
        intervals["subject"] = subjects_of(table, intervals.video)
    if table.find("emotion"):
        intervals["emotion"] = table.names("emotion").str.normalize("NFC")
    if (faces := faces_of(table)) is not None:
        intervals["face"] = faces
    if only_seconds:
        intervals = intervals.assign(**_seconds(table))
    else:
        with suppress(InputError):  # beside frames, seconds may be absent or be any kind of timecode
            intervals = intervals.assign(**_seconds(table))
    return intervals.reset_index(drop=True)


def faces_of(table: Table) -> pd.Series | None:
    """The column `face` of `table`, if it has one with a number in every row."""
    if table.find("face") and table.text("face").str.fullmatch(r"\d{1,6}(\.0)?").all():
        return table.numbers("face").astype("int64")
    return None


def subjects_of(table: Table, videos: pd.Series) -> pd.Series:
    """Each row's subject, from the column `subject` of `table`.

    One row for each of `videos` is enough, or one for each of their faces if the table numbers those.
    """
    faces = faces_of(table)
    people = [videos] if faces is None else [videos, faces]
    subjects = table.names("subject").map(plain_text).astype(object)
    is_given = subjects != ""
    first_given = subjects.where(is_given).groupby(people).transform("first")
    hint = "; to tell several people apart, number them in a column face" if faces is None else " and face"
    table.refuse(is_given & (subjects != first_given), "subject", f"differs from an earlier row of that video{hint}")
    return first_given.where(first_given.notna(), "")


def _frames(table: Table) -> dict[str, pd.Series]:
    columns = {}
    for name in ("onset", "offset"):
        try:
            frames = table.numbers(name, whole=True)
            table.refuse(frames % 1 > 0, name, "is not a frame number")
        except InputError as error:
            if not table.find(name):
                raise
            raise InputError(f"{error}. {_SECONDS_HINT}") from None
        table.refuse(~frames.between(0, LAST_FRAME), name, "is not a frame number")
        columns[name] = frames.astype("int64")
    table.refuse(columns["offset"] < columns["onset"], "offset", "lies before the onset")
    if table.find("apex"):
        apex = table.numbers("apex", whole=True)
        is_inside = apex.between(columns["onset"], columns["offset"])
        columns["apex"] = apex.where(is_inside).round().astype("Int64")
    return columns


def _seconds(table: Table) -> dict[str, pd.Series]:
    columns = {name: table.numbers(name) for name in ("onset_s", "offset_s")}
    for name, seconds in columns.items():
        table.refuse(~seconds.between(0, _LAST_SECOND), name, "is not a time in seconds from the video's start")
    table.refuse(columns["offset_s"] < columns["onset_s"], "offset_s", "lies before the onset")
    if table.find("apex_s"):
        apex_s = table.numbers("apex_s")
        columns["apex_s"] = apex_s.where(apex_s.between(columns["onset_s"], columns["offset_s"]))
    return columns


def named_like(
    labels: pd.DataFrame, videos: Iterable[str], *, paths: Mapping[str, str] = {}, origin: object = "labels"
) -> pd.DataFrame:
    """`labels`, with each video under its name among `videos`. Other names stay as they are.

    Letter case, Unicode form, outer spaces, a video suffix, and folders that only one of two names has, make no
    difference.

    Args:
        labels: With a column `video`.
        videos: The names to use.
        paths: Each video's whole path, where it is known. Labels may then know it by any end of that path.
        origin: Names the labels in errors.
    """
    known = set(videos)
    given = set(labels.video)
    if given <= known:
        return labels.copy()

    by_end: defaultdict[tuple[str, ...], set[str]] = defaultdict(set)
    for video in known:
        for end in (*_ends(video), *_ends(paths.get(video, video))):
            by_end[end].add(video)
    pathless = {_parts(video): video for video in known if video not in paths}

    renamed = {}
    claims = {_parts(name): name for name in given & known}
    for name in sorted(given - known):
        matches = by_end.get(_parts(name)) or {pathless[end] for end in _ends(name) if end in pathless}
        if len(matches) > 1:
            raise InputError(f"{origin}: video {name!r} could be {' or '.join(sorted(matches))}")
        for video in matches:
            rival = claims.setdefault(_parts(video), name)
            if _parts(rival) not in _ends(name) and _parts(name) not in _ends(rival):
                raise InputError(f"{origin}: {name!r} and {rival!r} could both be the video {video!r}")
            renamed[name] = video
    return labels.assign(video=[renamed.get(name, name) for name in labels.video])


def _parts(name: str) -> tuple[str, ...]:
    """A name's folders and its stem, in one spelling."""
    path = unicodedata.normalize("NFKC", name).strip().casefold().replace("\\", "/")
    stem, dot, suffix = path.rpartition(".")
    if dot + suffix in VIDEO_SUFFIXES:
        path = stem
    return tuple(map(plain_text, PurePosixPath(path).parts))


def _ends(name: str) -> list[tuple[str, ...]]:
    """A name's `_parts`, with ever fewer of its folders."""
    parts = _parts(name)
    return [parts[first:] for first in range(len(parts))]
