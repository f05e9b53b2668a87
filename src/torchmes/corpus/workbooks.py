"""The standard datasets' workbooks, and the repair of their rows.

Many datasets share headers such as `Subject, Filename, Onset`, so each reader also asks for its dataset's own way of
naming videos. A reader gives `LABEL_FIELDS` as text, by line number, or None for a workbook that is not its own.
"""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from torchmes.errors import InputError
from torchmes.io.intervals import LAST_FRAME, kinds_of
from torchmes.io.tables import AMBIGUOUS_NUMBER, Table, as_numbers, plain_name
from torchmes.io.workbook import Workbook

LABEL_FIELDS = ["video", "subject", "kind", "onset", "apex", "offset", "action_units", "emotion"]
_COMMON_HEADER = ("subject", "filename", "onset", "offset")
_SAMM_EVENT = r"(\d{1,3})_(\d+)_(\d+)"  # subject, video and event
_SAMM_LV_SHEET = "facs_movement_only"
_CASME_SQ_STIMULI = r"(?:anger|disgust|happy)\d"
_LINES_NAMED = 5  # in a repair's note


def read_samm_lv(book: Workbook) -> pd.DataFrame | None:
    """SAMM Long Videos' rows in `book`. The event `006_1_2` lies in the video `006_1`."""
    tables = _tables(book, ("type",), filename=_SAMM_EVENT)
    named = [table for sheet, table in tables.items() if plain_name(sheet) == _SAMM_LV_SHEET]
    own = named or [table for table in tables.values() if table.find("inducement_code")]
    if not own:
        return None
    table = own[0]
    parts = table.text("filename").str.extract(r"^(\d+)_(\d+)")
    subject = parts[0].str.zfill(3)
    fields = _fields(table, video=_joined(subject, parts[1]), subject=subject, kind="type")
    return fields.assign(event=table.text("filename"))


def read_samm(book: Workbook) -> pd.DataFrame | None:
    """The rows in `book` of SAMM's short clips. Each event is a video, whose frames keep their numbers."""
    table = _first(_tables(book, ("inducement_code", "micro"), filename=_SAMM_EVENT))
    if table is None:
        return None
    parts = table.text("filename").str.extract(r"^(\d+)_(\d+_\d+)")
    subject = parts[0].str.zfill(3)
    fields = _fields(table, video=_joined(subject, parts[1]), subject=subject, emotion="estimated_emotion")
    return fields.assign(kind="micro")


def read_casme_ii(book: Workbook) -> pd.DataFrame | None:
    """CASME II's rows in `book`."""
    table = _first(_tables(book, ("estimated_emotion",), subject=r"(?:sub)?\d{1,2}", filename=r"EP\d+_\w+"))
    if table is None:
        return None
    subject = "sub" + table.text("subject").str.extract(r"(\d+)")[0].str.zfill(2)
    video = _joined(subject, table.text("filename"))
    return _fields(table, video=video, subject=subject, emotion="estimated_emotion").assign(kind="micro")


def read_casme_3(book: Workbook) -> pd.DataFrame | None:
    """The rows in `book` of CAS(ME)3's part A: all its expressions, or its list of micro-expressions."""
    names = {"subject": r"spNO\.\d+", "filename": r"[a-z]{1,2}"}
    table = _first(_tables(book, ("expression_type",), **names)) or _first(_tables(book, ("objective_class",), **names))
    if table is None:
        return None
    subject = "spNO." + table.text("subject").str.extract(r"(\d+)")[0]
    video = _joined(subject, table.text("filename").str.lower())
    fields = _fields(table, video=video, subject=subject, kind="expression_type", action_units="au")
    if table.find("expression_type"):
        return fields
    # The list of macro-expressions has no type column either.
    return None if "_mae_" in book.path.name.lower() else fields.assign(kind="micro")


def read_casme_sq(book: Workbook) -> pd.DataFrame | None:
    """CAS(ME)2's rows in `book`. They have no header, and two more sheets tie their names to the videos."""
    events = next((sheet for sheet in book.sheets.values() if any(map(_is_casme_sq_event, sheet))), None)
    if events is None:
        return None
    rules = [[*row, "", ""] for sheet in book.sheets.values() if sheet is not events for row in sheet if row]
    subjects = {row[2]: row[1][1:] for row in rules if re.fullmatch(r"[sS]\d+", row[1])}  # from `15, s15, 1`
    clips = {row[1].lower(): row[0].zfill(4) for row in rules if re.fullmatch(r"\d{3,4}", row[0])}  # `0101, disgust1`
    if not subjects or not clips:
        if not any(re.match(_CASME_SQ_STIMULI, row[1]) for row in filter(_is_casme_sq_event, events)):
            return None
        raise InputError(f"{book.path}: lacks the two naming-rule sheets, which tie CAS(ME)2's rows to its videos")

    rows = {}
    for line, row in enumerate(events, 1):
        if any(row):
            subject = subjects.get(row[0])
            clip = clips.get(row[1].lower().rpartition("_")[0])
            video = f"{subject}_{clip}" if subject and clip else ""
            rows[line] = (video, f"s{subject}", _casme_sq_kind(row), *row[2:7])
    return pd.DataFrame(list(rows.values()), index=list(rows), columns=LABEL_FIELDS, dtype=object)


def _casme_sq_kind(row: list[str]) -> str:
    return next((cell for cell in row[6:] if cell.lower().endswith("expression")), "")


def _is_casme_sq_event(row: list[str]) -> bool:
    """As in `1, anger1_1, 557, 572, 608, 4+10, negative, macro-expression`."""
    if not _casme_sq_kind(row) or not row[0].isdigit():
        return False
    return bool(re.fullmatch(r"[a-z]+\d_\d+", row[1], re.IGNORECASE))


def _tables(book: Workbook, columns: Sequence[str], **patterns: str) -> dict[str, Table]:
    """By sheet, the tables with these further `columns`, where half or more of each column fits its pattern."""

    def fits(table: Table, name: str) -> bool:
        cells = table.text(name)
        filled = cells[cells != ""]
        return filled.str.fullmatch(patterns[name], case=False).astype(float).mean() >= 0.5

    tables = book.tables((*_COMMON_HEADER, *columns))
    return {sheet: table for sheet, table in tables if all(fits(table, name) for name in patterns)}


def _first(tables: dict[str, Table]) -> Table | None:
    return next(iter(tables.values()), None)


def _joined(subject: pd.Series, clip: pd.Series) -> pd.Series:
    """Videos' names; blank where either part is."""
    return (subject + "_" + clip.mask(clip == "")).fillna("")


def _fields(table: Table, **columns: pd.Series | str) -> pd.DataFrame:
    """`LABEL_FIELDS`, each from the column of its name unless `columns` gives another, or the cells themselves."""
    cells = {}
    for name in LABEL_FIELDS:
        source = columns.get(name, name)
        cells[name] = table.cells.get(source, "") if isinstance(source, str) else source
    return pd.DataFrame(cells, index=table.cells.index, dtype=object)


def repaired(path: Path, rows: pd.DataFrame) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """A reader's `rows` from `path` as labels with frames from 0, and a sentence that counts each kind of repair."""
    repairs = []

    def note(affected: pd.Series, what: str) -> None:
        lines = [str(line) for line in affected.index[affected]]
        if lines:
            shown = ", ".join(lines[:_LINES_NAMED]) + (", ..." if len(lines) > _LINES_NAMED else "")
            repairs.append(f"{len(lines)} row(s) {what} (line {shown})")

    frames = pd.DataFrame({name: as_numbers(rows[name]) for name in ("onset", "apex", "offset")})
    # Frames may be fractional, but no event lasts so short a time that `5.562` to `5.632` could mean that.
    is_grouped = rows.offset.str.fullmatch(AMBIGUOUS_NUMBER) & (frames.offset - frames.onset < 2)
    Table(path, rows).refuse(is_grouped, "offset", "is ambiguous; drop the separator")
    frames = frames.mask(frames.abs() > LAST_FRAME)
    rows = rows.assign(kind=kinds_of(rows.kind))
    is_lacking = (rows.video == "") | (rows.kind == "") | frames.onset.isna()
    note(is_lacking, "left out: no known video, kind or onset")
    rows, frames = rows[~is_lacking], frames[~is_lacking]

    note((frames % 1 > 0).any(axis=1), "had fractional frames, which were rounded")
    frames = (frames + 0.5).apply(np.floor)

    note(frames.onset < 1, "had an onset before the first frame, which became the first frame")
    onset = frames.onset.clip(lower=1)

    is_open_ended = ~(frames.offset >= onset)
    note(is_open_ended, "had no usable offset, which became the apex")
    offset = frames.offset.mask(is_open_ended, frames.apex.where(frames.apex >= onset, onset))

    has_apex = frames.apex >= 1
    is_inside = frames.apex.between(onset, offset)
    note(~has_apex, "had no apex, which stays blank")
    note(has_apex & ~is_inside, "had the apex outside the event, so it was left blank")
    apex = frames.apex.where(is_inside)

    if "event" in rows:
        note(rows.event.duplicated(), "repeat an earlier row's name, and were kept")
    table = rows.assign(
        onset=onset.astype("int64") - 1, apex=apex.astype("Int64") - 1, offset=offset.astype("int64") - 1
    )
    return table[LABEL_FIELDS].reset_index(drop=True), tuple(repairs)
