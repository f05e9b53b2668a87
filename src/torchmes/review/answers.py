"""A reviewer's answers, and the file that holds them."""

import json
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, model_validator

from torchmes.blendshapes.emotions import CATEGORIES
from torchmes.errors import InputError
from torchmes.io.files import write_text

REVIEW_FOLDER = "review"
ANSWERS_FILE, LABELS_FILE, UNREVIEWED_FILE = "answers.json", "labels.csv", "unreviewed.csv"
FORMAT_VERSION = 2
"""Format 2 adds fields to format 1, which still opens."""
MARKS = ("onset", "apex", "offset")

Followed = int | Literal["all"] | None
"""A run's `--face`. None stands for the largest face."""


class Span(BaseModel):
    """An event's kind and its source frames, from 0, with inclusive ends."""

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
    """An event as the spotter gave it."""

    part: Literal["face", "upper", "lower"] = "face"
    """Where the event's regions lay, which tells it from another that overlaps it."""


class Answer(Span):
    """What the reviewer says of one event."""

    id: Annotated[str, Field(pattern=r"^[\w-]{1,64}$")]
    verdict: Literal["accepted", "rejected"]
    emotion: Annotated[str, Field(pattern=f"^({'|'.join(CATEGORIES)})?$")] = ""
    intensity: Annotated[int, Field(ge=1, le=5)] | None = None
    action_units: str = ""
    """The reviewer's own coding. The spotter's estimate is never copied here."""
    found: SpottedSpan | None = None
    """The event as it was spotted, by which a later run's event is recognised. None if the reviewer added it."""

    # The rest comes from the run. It is stored so that the labels stay whole when the recording leaves the run.
    face: Annotated[int, Field(ge=1)] | None = None
    estimated_action_units: str = ""
    onset_s: float | None = None
    apex_s: float | None = None
    offset_s: float | None = None


class Unanswered(Span):
    """A spotted event that has no answer."""

    face: int
    onset_s: float | None = None
    offset_s: float | None = None


class Sheet(BaseModel):
    """The answers about one recording."""

    video: str
    path: str
    frames: int
    fingerprint: str | None = None
    """Of the recording's content. Format 1 has none."""
    followed: Followed = None
    given_fps: float | None = None
    """The run's `--fps`, which the answers' seconds depend on."""
    subject: str = ""
    face_subjects: dict[int, str] = {}
    """By face number. They win over `subject`."""
    answers: list[Answer] = []
    unanswered: list[Unanswered] = []


class _AnswersFile(BaseModel):
    format: int = FORMAT_VERSION
    sheets: list[Sheet] = []


def read_sheets(path: Path) -> list[Sheet]:
    """The sheets in the answers file at `path`, of any format so far. There are none if there is no such file."""
    try:
        content = json.loads(path.read_bytes())
        if content["format"] in range(1, FORMAT_VERSION + 1):
            return _AnswersFile.model_validate(content).sheets
    except FileNotFoundError:
        return []
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: cannot be read as answers; mend it or move it away") from error
    raise InputError(f"{path}: has format {content['format']}; upgrade torchmes to read it")


def write_sheets(path: Path, sheets: list[Sheet]) -> None:
    """Replace the answers file at `path` with `sheets`, whole or not at all."""
    write_text(path, _AnswersFile(sheets=sheets).model_dump_json() + "\n")
