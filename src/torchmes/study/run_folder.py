"""A finished run, read back from its folder."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from safetensors import SafetensorError, safe_open

from torchmes.corpus.subjects import subjects_in
from torchmes.errors import InputError
from torchmes.events import EVENT_COLUMNS, SPEECH_COLUMNS, UNUSABLE_COLUMNS, Events
from torchmes.io.output import EVENT_COMMANDS
from torchmes.io.run_record import READABLE_FORMATS, RUN_FILE, read_run_record
from torchmes.io.stretches import SPEECH_FILE, UNUSABLE_FILE, read_stretches

EVENTS_FILE = "events.csv"
# No summary needs these, and they are blank in a blendshape run or in a row that a user added.
_UNREAD_COLUMNS: dict[str, Any] = {"score": math.nan, "size_pd": math.nan, "regions": "", "movement": "", "extent": ""}
_COUNTED_COLUMNS = {name: dtype for name, dtype in EVENT_COLUMNS.items() if name not in _UNREAD_COLUMNS}


class Analysed(NamedTuple):
    """One recording of a run."""

    path: str
    start_s: float
    end_s: float
    """When its last frame ends."""
    frame_s: float
    row_s: float
    """How long an analysed row lasts, which in fast video is several frames."""
    subject: str
    faces: tuple[int, ...]
    """Those that were followed side by side. Empty if the run followed one at a time."""
    face_subjects: dict[int, str]
    """Of those `faces`, where known."""

    def subject_of(self, face: int | None) -> str:
        """Who `face` is, or blank."""
        only = self.subject if len(self.faces) < 2 else ""
        return self.face_subjects.get(face, only) if face and self.faces else only


@dataclass(frozen=True, eq=False)
class RunFolder:
    """What `spot` or `blendshapes spot` left."""

    events: Events
    recordings: dict[str, Analysed]
    failed: tuple[str, ...]
    has_speech: bool
    """Whether speech was sought. If not, none found does not mean that there was none."""
    has_units: bool
    """The same for action units."""


def read_run_folder(folder: Path) -> RunFolder:
    """The run in `folder`, of any format so far."""
    record = read_run_record(folder / RUN_FILE)
    if record.get("command") not in EVENT_COMMANDS:
        raise InputError(f"{folder}: is not a folder that `torchmes spot` or `torchmes blendshapes spot` wrote")
    if record.get("format") not in READABLE_FORMATS:
        raise InputError(f"{folder / RUN_FILE}: has format {record.get('format')}; upgrade torchmes to read it")
    has_units = record["format"] > 1
    has_speech = has_units and record["command"] == "spot"
    for name in (EVENTS_FILE, UNUSABLE_FILE, *[SPEECH_FILE] * has_speech):
        if not (folder / name).is_file():
            raise InputError(f"{folder / name}: is missing; run `torchmes {record['command']}` again")
    events = Events(
        read_stretches(folder / EVENTS_FILE, _COUNTED_COLUMNS).assign(**_UNREAD_COLUMNS),
        read_stretches(folder / UNUSABLE_FILE, UNUSABLE_COLUMNS),
        read_stretches(folder / SPEECH_FILE, SPEECH_COLUMNS) if has_speech else Events().speech,
    )
    try:
        subjects = subjects_in(events.table).of_videos
        recordings = {video: _analysed(facts, subjects.get(video, "")) for video, facts in record["inputs"].items()}
    except (KeyError, TypeError, ValueError, AttributeError, ZeroDivisionError) as error:
        raise InputError(f"{folder / RUN_FILE}: is damaged ({error!r})") from error
    if unknown := set(events.table.video) - recordings.keys():
        raise InputError(f"{folder / EVENTS_FILE}: names the video {min(unknown)!r}, which is not one of the run's")
    return RunFolder(events, recordings, tuple(record.get("failures", ())), has_speech, has_units)


def _analysed(facts: dict[str, Any], subject: str) -> Analysed:
    start_s, end_s = facts.get("span_s") or _span_of_format_1(facts)
    frame_s, row_s = 1 / facts["fps"], 1 / facts.get("rate_hz", facts["fps"])
    faces = tuple(map(int, facts.get("motions", ())))
    face_subjects = {int(face): name for face, name in facts.get("face_subjects", {}).items()}
    subject = facts.get("subject") or subject
    return Analysed(facts["path"], start_s, end_s, frame_s, row_s, subject, faces, face_subjects)


def _span_of_format_1(facts: dict[str, Any]) -> tuple[float, float]:
    """Its record has no times. Where the motion file is gone, the frames are taken to be evenly spaced."""
    try:
        with safe_open(facts.get("motion") or "", "np") as file:
            frames, times = file.get_tensor("frame"), file.get_tensor("time_s")
    except (OSError, SafetensorError):
        return 0, facts["frames"] / facts["fps"]
    return float(times[0]), float(times[-1] + (facts["frames"] - frames[-1]) / facts["fps"])
