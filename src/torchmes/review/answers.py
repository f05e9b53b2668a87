"""A reviewer's answers. They live in a folder that `spot` never writes to, and need none of its files to be read."""

import json
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pandas as pd
from pydantic import BaseModel, Field, ValidationError, model_validator

from torchmes.blendshapes.emotions import CATEGORIES
from torchmes.errors import InputError
from torchmes.io.files import write_text
from torchmes.io.run_record import RUN_FILE, run_record_text
from torchmes.io.tables import write_table

REVIEW_FOLDER, ANSWERS_FILE, LABELS_FILE = "review", "answers.json", "labels.csv"
FORMAT_VERSION = 1
_LABEL_COLUMNS = ["video", "kind", "onset", "apex", "offset", "emotion", "intensity", "action_units", "face", "subject"]
Part = Literal["face", "upper", "lower"]


class Span(BaseModel):
    kind: Literal["micro", "macro"]
    onset: Annotated[int, Field(ge=0)]
    apex: int
    offset: int

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if not self.onset <= self.apex <= self.offset:
            raise ValueError("onset, apex and offset must be in that order")
        return self


class SpottedSpan(Span):
    part: Part = "face"
    """Where the event's regions lay, which tells it from another that overlaps it."""


class Answer(Span):
    id: Annotated[str, Field(pattern=r"^[\w-]{1,64}$")]
    verdict: Literal["accepted", "rejected"]
    emotion: Annotated[str, Field(pattern=f"^({'|'.join(CATEGORIES)})?$")] = ""
    intensity: Annotated[int, Field(ge=1, le=5)] | None = None
    found: SpottedSpan | None = None
    """The event as it was spotted, by which a later run's event is recognised. None if the reviewer added it."""
    action_units: str = ""
    """The spotter's estimate. Like `face`, it is unknown for an event that the reviewer added."""
    face: Annotated[int, Field(ge=1)] | None = None


class Sheet(BaseModel):
    """The answers about one recording."""

    video: str
    path: str
    frames: int
    subject: str = ""
    answers: list[Answer] = []


class _Stored(BaseModel):
    format: int = FORMAT_VERSION
    sheets: list[Sheet] = []


class Answers:
    """Every call reads the file anew, so what is on disk is the only state.

    Args:
        out: The run's folder.
        inputs: Each recording's `path` and `frames`, by name.
        subjects: By recording, where the run knows them.
    """

    def __init__(self, out: Path, inputs: Mapping[str, Mapping[str, Any]], subjects: Mapping[str, str] = {}) -> None:
        self._subjects = subjects
        self.folder, self._inputs, self._lock = out / REVIEW_FOLDER, inputs, threading.Lock()

    def of(self, video: str) -> list[Answer]:
        return self._sheets(self._read())[video].answers

    def put(self, video: str, key: str, answer: Answer | None) -> None:
        """Store the answer with the id `key`, or with None, take it back."""
        with self._lock:
            stored = self._read()
            sheet = self._sheets(stored)[video]
            sheet.answers = [one for one in sheet.answers if one.id != key] + ([answer] if answer else [])
            self._write(stored)

    def refresh(self) -> None:
        """The labels follow from the answers: after a crash between the two writes, or a run with new names."""
        with self._lock:
            self._write(self._read())

    def _read(self) -> _Stored:
        path = self.folder / ANSWERS_FILE
        try:
            content = json.loads(path.read_bytes())
            if content["format"] == FORMAT_VERSION:
                return _Stored.model_validate(content)
        except FileNotFoundError:
            return _Stored()
        except (OSError, ValidationError, ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path}: cannot be read as answers; mend it or move it away") from error
        raise InputError(f"{path}: has format {content['format']}; upgrade torchmes to read it")

    def _sheets(self, stored: _Stored) -> dict[str, Sheet]:
        """Each input's sheet, new if need be. A recording of the same length may have moved, or changed its name."""
        by_path = {(sheet.path, sheet.frames): sheet for sheet in stored.sheets}
        sheets = {video: by_path.pop((own["path"], own["frames"]), None) for video, own in self._inputs.items()}
        by_name, result = {(sheet.video, sheet.frames): sheet for sheet in by_path.values()}, {}
        for video, own in self._inputs.items():
            if (sheet := sheets[video] or by_name.get((video, own["frames"]))) is None:
                stored.sheets.append(sheet := Sheet(video=video, path=own["path"], frames=own["frames"]))
            sheet.video, sheet.path, result[video] = video, own["path"], sheet
            sheet.subject = self._subjects.get(video, sheet.subject)
        return result

    def _write(self, stored: _Stored) -> None:
        current = self._sheets(stored)
        stored.sheets = [sheet for sheet in stored.sheets if sheet.answers]
        write_text(self.folder / ANSWERS_FILE, stored.model_dump_json() + "\n")
        # Labels of a recording that has left the run stay, unless another recording now has its name.
        rows = [
            {"video": sheet.video, "subject": sheet.subject, **answer.model_dump()}
            for sheet in stored.sheets
            for answer in sheet.answers
            if answer.verdict == "accepted" and current.get(sheet.video, sheet) is sheet
        ]
        labels = pd.DataFrame(rows, columns=_LABEL_COLUMNS).astype({"intensity": "Int64", "face": "Int64"})
        write_table(self.folder / LABELS_FILE, labels.sort_values(["video", "onset", "offset"]))

    def record(self) -> None:
        write_text(self.folder / RUN_FILE, run_record_text("review", {"answers_format": FORMAT_VERSION}))
