"""One coder's folder. `spot` never writes there, and what is on disk is the only state."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from torchmes.errors import OutputError, SettingsError
from torchmes.io.manifest import MANIFEST_FILE
from torchmes.io.output import OutputFolder
from torchmes.io.tables import write_table
from torchmes.review.answers import (
    ANSWERS_FILE,
    FORMAT_VERSION,
    LABELS_FILE,
    REVIEW_FOLDER,
    UNREVIEWED_FILE,
    Answer,
    Sheet,
    read_sheets,
    write_sheets,
)
from torchmes.review.claims import Claims
from torchmes.review.edits import edited
from torchmes.review.fitting import Clock, fit_sheet, time_answer
from torchmes.review.spotted import Spotted
from torchmes.review.tables import labels_table, unreviewed_table

_LOCK_FILE = ".lock"
# No dot, so that a coder's folder can neither take a file's name nor lie outside the review's.
_CODER_NAME = re.compile(r"\w([\w -]{0,48}\w)?")


class Change(NamedTuple):
    """One answer as it was stored before an edit and after it, and what the user should be told."""

    before: Answer | None
    after: Answer | None
    notes: list[str]


def coder_folder(out: Path, coder: str | None) -> Path:
    """Where the answers of `coder` to the run in `out` are kept. A name's letter case makes no difference."""
    review = out / REVIEW_FOLDER
    if coder is None:
        return review
    name = unicodedata.normalize("NFC", coder.strip())
    if not _CODER_NAME.fullmatch(name):
        raise SettingsError(f"--coder {coder!r}: use a name of up to 50 letters, digits, spaces, - and _")
    for earlier in review.glob("*/"):
        if unicodedata.normalize("NFC", earlier.name).casefold() == name.casefold():
            return earlier
    return review / name


class ReviewFolder:
    """Stores answers, and keeps the labels and the list of unreviewed events in step with them.

    Args:
        path: From `coder_folder`.
        recordings: The run's, by name.
        clock: Times the frames that no event of the run names.
    """

    def __init__(self, path: Path, recordings: Mapping[str, Spotted], clock: Clock) -> None:
        self.path = path
        self._recordings = recordings
        self._clock = clock
        self._claims = Claims(recordings)

    def answers(self, video: str) -> list[Answer]:
        """Those that are stored for `video`."""
        sheet = self._claims.among(read_sheets(self.path / ANSWERS_FILE)).get(video)
        return sheet.answers if sheet else []

    def open(self, coder: str | None) -> list[str]:
        """Fit the answers to the run, which may be a later one, and write all files. Gives notes for the user.

        Args:
            coder: The name for the folder's record.
        """
        with self._locked() as (sheets, claimed):
            if not (self.path / ANSWERS_FILE).exists():
                # Labels that outlived their answers cannot be made again, so they are no longer ours to replace.
                (self.path / MANIFEST_FILE).unlink(missing_ok=True)
            for video, sheet in claimed.items():
                self._fit(sheet, self._recordings[video])
            # The run's sheets go last, as of two with one name the later one gives the labels.
            others = [sheet for sheet in sheets if claimed.get(sheet.video) is not sheet]
            sheets = [*others, *claimed.values()]
            write_sheets(self.path / ANSWERS_FILE, sheets)
            notes = self._write_tables(sheets, claimed, {"answers_format": FORMAT_VERSION, "coder": coder})
        return notes + [self._set_aside_note(sheet) for sheet in others if sheet.video in self._recordings]

    def change(self, video: str, key: str, seen: Mapping[str, Any], wanted: Answer | None) -> Change:
        """Store an edit. If this raises, nothing was stored.

        Args:
            video: The recording.
            key: The answer's id.
            seen: As for `edits.edited`.
            wanted: Likewise.
        """
        spotted = self._recordings[video]
        with self._locked() as (sheets, claimed):
            if video not in claimed:
                claimed[video] = Sheet(video=video, path=str(spotted.path), frames=spotted.frames)
                sheets.append(claimed[video])
            sheet = claimed[video]
            before = next((answer for answer in sheet.answers if answer.id == key), None)
            after = edited(before, seen, wanted)
            sheet.answers = [answer for answer in sheet.answers if answer.id != key]
            if after:
                time_answer(after, spotted, self._clock)
                sheet.answers.append(after)
            self._fit(sheet, spotted)
            write_sheets(self.path / ANSWERS_FILE, [sheet for sheet in sheets if sheet.answers])
            try:
                notes = self._write_tables(sheets, claimed)
            except OutputError as error:  # as when a spreadsheet holds the labels open
                notes = [f"{error}. Your answer is saved, and the table catches up with your next one."]
        return Change(before, after, notes)

    @contextmanager
    def _locked(self) -> Iterator[tuple[list[Sheet], dict[str, Sheet]]]:
        """Yields all sheets, and by video those of the run's recordings. Other tabs and servers wait meanwhile."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            with FileLock(self.path / _LOCK_FILE):
                sheets = read_sheets(self.path / ANSWERS_FILE)
                yield sheets, self._claims.among(sheets)
        except OSError as error:
            raise OutputError(f"{self.path}: cannot be written ({error.strerror})") from error

    def _fit(self, sheet: Sheet, spotted: Spotted) -> None:
        fit_sheet(sheet, spotted, self._clock)
        sheet.fingerprint = self._claims.fingerprint(spotted.path) or sheet.fingerprint

    def _write_tables(
        self, sheets: list[Sheet], claimed: dict[str, Sheet], record: dict[str, Any] | None = None
    ) -> list[str]:
        """Gives a note for each table that was edited by hand, and is therefore kept under another name."""
        # A recording that has left the run keeps its labels, unless another recording now has its name.
        departed = {sheet.video: sheet for sheet in sheets if sheet.video not in self._recordings}
        listed = [*departed.values(), *claimed.values()]
        untouched = [spotted for video, spotted in self._recordings.items() if video not in claimed]
        with OutputFolder(self.path, "review") as folder:
            write_table(folder / LABELS_FILE, labels_table(listed))
            write_table(folder / UNREVIEWED_FILE, unreviewed_table(listed, untouched))
            folder.commit(record)
        return folder.log.notes

    def _set_aside_note(self, sheet: Sheet) -> str:
        return (
            f"{len(sheet.answers)} answer(s) were given to another recording or face named {sheet.video} "
            f"({sheet.path}); they stay in {self.path / ANSWERS_FILE}, and are left out of the labels"
        )
