"""Who is in a video: one subject, or one for each of its faces."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from torchmes.errors import InputError
from torchmes.events import Events
from torchmes.io.intervals import faces_of, named_like, subjects_of
from torchmes.io.tables import read_table

FaceSubjects = dict[str, dict[int, str]]
"""By video, and then by the face's number."""


class Subjects(NamedTuple):
    """What one table says."""

    of_videos: dict[str, str]
    """For the videos to which it gives just one."""
    of_faces: FaceSubjects
    """Empty if it does not number faces."""


def subjects_in(table: pd.DataFrame) -> Subjects:
    """From a `table` with `video`, and perhaps `subject` and `face`. Blank subjects are not known."""
    found = Subjects({}, {})
    if "subject" not in table:
        return found
    known = table[table.subject.notna() & (table.subject != "")]
    people = known.filter(["video", "face", "subject"]).drop_duplicates()
    names = people.drop_duplicates(["video", "subject"])
    only = names.drop_duplicates("video", keep=False)
    found.of_videos.update(zip(only.video, only.subject, strict=True))
    if "face" in people:
        numbered = people.dropna()
        for video, face, subject in zip(numbered.video, numbered.face, numbered.subject, strict=True):
            found.of_faces.setdefault(video, {})[int(face)] = subject
    return found


def read_subjects(path: Path, videos: Sequence[str]) -> Subjects:
    """From the table of `video`, `subject` and perhaps `face` at `path`. It must name one of `videos`."""
    table = read_table(path, required=("video", "subject"))
    rows = named_like(pd.DataFrame({"video": table.names("video")}), videos, origin=path)
    rows["subject"] = subjects_of(table, rows.video)
    if (faces := faces_of(table)) is not None:
        rows["face"] = faces
    if not rows.video.isin(videos).any():
        raise InputError(f"{path}: names none of the inputs, such as {videos[0]!r}")
    if (rows.subject == "").all():
        raise InputError(f"{path}: its column subject is blank")
    return subjects_in(rows)


def with_face_subjects(events: Events, of_faces: Mapping[str, Mapping[int, str]]) -> Events:
    """`events`, where each face that `of_faces` names has that subject."""
    table = events.table
    rows = zip(table.video, table.face, table.subject, strict=True)
    subjects = [of_faces.get(video, {}).get(face, subject) for video, face, subject in rows]
    return replace(events, table=table.assign(subject=subjects))
