"""What a run of `spot` or `blendshapes spot` says of each recording. Nothing here writes to its folder."""

import json
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from torchmes.errors import InputError
from torchmes.events import SPEECH_COLUMNS, UNUSABLE_COLUMNS
from torchmes.intensity.event_regions import part_of
from torchmes.io.intervals import REQUIRED_COLUMNS, intervals_of
from torchmes.io.run_record import READABLE_FORMATS, RUN_FILE
from torchmes.io.stretches import SPEECH_FILE, UNUSABLE_FILE, read_stretches
from torchmes.io.tables import read_table
from torchmes.review.answers import MARKS, Followed
from torchmes.review.items import Item, unanswered_items

_EVENTS_FILE = "events.csv"


@dataclass(eq=False)
class Spotted:
    """One recording of a run."""

    video: str
    path: Path
    frames: int
    facts: dict[str, Any]
    """Its entry among the inputs in `run.json`."""
    followed: Followed
    rows: list[Item]
    """Of `events.csv`."""
    unusable: list[Item]
    speech: list[Item]

    @property
    def is_log(self) -> bool:
        """Whether it is a blendshape log, and not a video."""
        return "tracker" in self.facts

    @property
    def by_face(self) -> bool:
        """Whether each person in the picture has a motion and events of their own."""
        return self.followed == "all"

    @property
    def motions(self) -> dict[int, str | None]:
        """The motion files, by face number. Where one face was followed, its file is listed under 1."""
        if self.by_face:
            return {int(face): path for face, path in self.facts["motions"].items()}
        return {1: self.facts.get("motion")}

    @cached_property
    def events(self) -> dict[str, Item]:
        """As items without an answer, by id."""
        return unanswered_items(self.rows, by_face=self.by_face)

    @cached_property
    def subject(self) -> str:
        """Blank if the run does not know it, or followed several people."""
        if len(self.motions) > 1:
            return ""
        named = (row["subject"] for row in self.rows if row["subject"])
        return next(named, str(self.facts.get("subject") or ""))

    @property
    def face_subjects(self) -> dict[int, str]:
        """By face number, where the run followed all faces and knows who they are."""
        return {int(face): subject for face, subject in self.facts.get("face_subjects", {}).items()}

    @cached_property
    def seconds(self) -> dict[int, float]:
        """By frame, the times that `events.csv` gives."""
        times = {row[mark]: row[f"{mark}_s"] for row in self.rows for mark in MARKS}
        return {frame: time_s for frame, time_s in times.items() if time_s is not None}

    def shown_with(self, face: int, stretches: list[Item]) -> list[Item]:
        """Those of the `stretches` that are about the person whose motion is listed under `face`."""
        return [stretch for stretch in stretches if not self.by_face or stretch["face"] == face]


def read_run(out: Path) -> dict[str, Spotted]:
    """The recordings of the run in the folder `out`, of any format so far, in order of name."""
    record = _record(out)
    events = _by_video(_events(out / _EVENTS_FILE))
    unusable = _by_video(read_stretches(out / UNUSABLE_FILE, UNUSABLE_COLUMNS))
    speech = _by_video(read_stretches(out / SPEECH_FILE, SPEECH_COLUMNS))
    recordings = {}
    try:
        face_setting = record.get("settings", {}).get("extraction", {}).get("face")
        for video, facts in sorted(record["inputs"].items()):
            followed = face_setting if isinstance(face_setting, int) else None
            recordings[video] = Spotted(
                video=video,
                path=Path(facts["path"]),
                frames=int(facts["frames"]),
                facts=facts,
                followed="all" if facts.get("motions") else followed,
                rows=events[video],
                unusable=unusable[video],
                speech=speech[video],
            )
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{out / RUN_FILE}: does not list the run's inputs; spot them again") from error
    return recordings


def _record(out: Path) -> dict[str, Any]:
    if not (out / RUN_FILE).is_file() or not (out / _EVENTS_FILE).is_file():
        raise InputError(f"{out}: is not a folder that `spot` or `blendshapes spot` wrote")
    try:
        record = json.loads((out / RUN_FILE).read_bytes())
        version = record["format"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{out / RUN_FILE}: cannot be read as the record of a run; spot again") from error
    if version not in READABLE_FORMATS:
        raise InputError(f"{out / RUN_FILE}: has format {version}; upgrade torchmes to read it")
    return dict(record)


def _events(path: Path) -> pd.DataFrame:
    """`events.csv`, with None for blank numbers, and each event's `part` of the face."""
    table = read_table(path, required=(*REQUIRED_COLUMNS, "apex"))
    spans = intervals_of(table)
    events = spans[list(REQUIRED_COLUMNS)].copy()
    events["apex"] = spans.apex.fillna(spans.onset).astype(int)
    events["face"] = table.numbers("face").fillna(1).astype(int).tolist() if table.find("face") else 1
    for name in ("regions", "movement", "extent", "action_units", "subject", "emotion"):
        events[name] = table.names(name).tolist() if table.find(name) else ""
    if table.find("suggested"):
        events["suggested"] = table.names("suggested").tolist()
    for name in ("onset_s", "apex_s", "offset_s", "score", "size_pd"):
        events[name] = table.numbers(name).tolist() if table.find(name) else None
    events["part"] = [part_of(regions) for regions in events.regions]
    # The plain names are the reviewer's.
    events = events.rename(columns={"action_units": "estimated_action_units", "emotion": "run_emotion"})
    return events.astype(object).where(events.notna(), None)


def _by_video(table: pd.DataFrame) -> dict[str, list[Item]]:
    rows = defaultdict(list)
    for row in table.to_dict("records"):
        rows[row["video"]].append(row)
    return rows
