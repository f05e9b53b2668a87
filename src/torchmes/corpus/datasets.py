"""The standard datasets: their workbooks, their folders, and what has been published on them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from torchmes.errors import InputError
from torchmes.io.tables import Table
from torchmes.io.workbook import Sheet, find_table

LABEL_FIELDS = ["video", "subject", "kind", "onset", "apex", "offset", "action_units", "emotion"]
Published = dict[str, tuple[float | None, float | None, float | None]]


@dataclass(frozen=True)
class Dataset:
    title: str
    fps: float
    preset: str
    """The paper's settings for it."""
    read: Callable[[Path, dict[str, Sheet]], pd.DataFrame | None]
    """`LABEL_FIELDS` as the workbook's text, by line number; None if the workbook is not this dataset's."""
    layout: str
    """Matches the end of a video's path; the groups are its subject and its own name."""
    video_name: Callable[[str, str], str]
    subject_name: Callable[[str], str]
    published: Published
    """F1 for micro, macro and all, under each paper's own protocol."""

    def identify(self, path: str) -> tuple[str, str] | None:
        """The video's name and its subject."""
        found = re.search(f"(?:^|/){self.layout}$", path, re.IGNORECASE)
        return found and (self.video_name(found[1], found[2]), self.subject_name(found[1]))


def _fields(table: Table, **columns: pd.Series | str) -> pd.DataFrame:
    """A string names a column of the workbook, which may be absent."""
    named: dict[str, pd.Series | str] = {name: name for name in LABEL_FIELDS} | columns
    cells = {name: table.cells.get(column, "") if isinstance(column, str) else column for name, column in named.items()}
    return pd.DataFrame(cells, index=table.cells.index, dtype=object)


def _read_casme_sq(path: Path, sheets: dict[str, Sheet]) -> pd.DataFrame | None:
    def is_event(row: list[str]) -> bool:
        return len(row) > 7 and bool(re.fullmatch(r"[a-z]+\d_\d+", row[1], re.IGNORECASE)) and row[0].isdigit()

    events = next((sheet for sheet in sheets.values() if any(map(is_event, sheet))), None)
    if events is None:
        return None
    others = [[*row, "", ""] for sheet in sheets.values() if sheet is not events for row in sheet if row]
    subjects = {row[2]: row[1][1:] for row in others if re.fullmatch(r"[sS]\d+", row[1])}
    clips = {row[1].lower(): row[0].zfill(4) for row in others if re.fullmatch(r"\d{3,4}", row[0])}
    if not subjects or not clips:
        raise InputError(f"{path}: lacks the two naming-rule sheets, which tie CAS(ME)2's rows to its videos")
    rows = {}
    for line, row in enumerate(events, 1):
        if any(row):
            subject, clip = subjects.get(row[0]), clips.get(row[1].lower().rpartition("_")[0])
            kind = next((cell for cell in row[6:] if cell.lower().endswith("expression")), "")
            rows[line] = (f"{subject}_{clip}" if subject and clip else "", f"s{subject}", kind, *row[2:7])
    return pd.DataFrame(list(rows.values()), index=list(rows), columns=LABEL_FIELDS, dtype=object)


def _read_samm_lv(path: Path, sheets: dict[str, Sheet]) -> pd.DataFrame | None:
    table = find_table(path, sheets, ("subject", "filename", "onset", "offset", "type"), prefer="FACS_Movement_Only")
    if table is None:
        return None
    parts = table.text("filename").str.extract(r"^(\d+)_(\d+)")
    subject = parts[0].str.zfill(3)
    fields = _fields(table, video=(subject + "_" + parts[1]).fillna(""), subject=subject, kind="type")
    return fields.assign(event=table.text("filename"))


def _read_casme_ii(path: Path, sheets: dict[str, Sheet]) -> pd.DataFrame | None:
    if (table := find_table(path, sheets, ("subject", "filename", "onset", "offset", "estimated_emotion"))) is None:
        return None
    subject, clip = "sub" + table.text("subject").str.extract(r"(\d+)")[0].str.zfill(2), table.text("filename")
    video = (subject + "_" + clip.mask(clip == "")).fillna("")
    return _fields(table, video=video, subject=subject, emotion="estimated_emotion").assign(kind="micro")


def _read_casme_3(path: Path, sheets: dict[str, Sheet]) -> pd.DataFrame | None:
    if (table := find_table(path, sheets, ("subject", "filename", "onset", "offset", "expression_type"))) is None:
        return None
    subject, clip = "spNO." + table.text("subject").str.extract(r"(\d+)")[0], table.text("filename").str.lower()
    video = (subject + "_" + clip.mask(clip == "")).fillna("")
    return _fields(table, video=video, subject=subject, kind="expression_type", action_units="au")


DATASETS = (
    Dataset(
        "SAMM-LV",
        200,
        "samm-lv",
        _read_samm_lv,
        r"(\d{3})_(\d+)",
        "{}_{}".format,
        str,
        {
            "MDMD": (0.036, 0.063, 0.045),
            "SP-FD": (0.133, 0.073, 0.100),
            "OF-FD": (0.216, 0.415, 0.364),
            "SOFTNet": (0.152, 0.217, 0.188),
            "TSMSNet": (0.088, 0.252, 0.247),
            "ABPN": (0.169, 0.335, 0.291),
            "AUW-GCN": (0.198, 0.429, 0.373),
            "LGSNet": (None, None, 0.388),
            "M-pattern": (0.287, 0.372, 0.342),
        },
    ),
    Dataset(
        "CASME II",
        200,
        "casme-ii",
        _read_casme_ii,
        r"sub(\d\d)[/_](EP[^/]+)",
        "sub{}_{}".format,
        "sub{}".format,
        {"S-pattern": (0.470, None, None), "M-pattern": (0.857, None, None)},
    ),
    Dataset(
        "CAS(ME)3",
        30,
        "casme-sq",
        _read_casme_3,
        r"spNO\.(\d+)[/_]([a-z]+)/color",
        lambda subject, clip: f"spNO.{subject}_{clip.lower()}",
        "spNO.{}".format,
        {},
    ),
    Dataset(
        "CAS(ME)2",
        30,
        "casme-sq",
        _read_casme_sq,
        r"(\d\d)_(\d{4})[^/]*",  # by the digits, as one folder is misspelt
        "{}_{}".format,
        "s{}".format,
        {
            "MDMD": (0.008, 0.120, 0.038),
            "SP-FD": (0.055, 0.213, 0.140),
            "OF-FD": (0.197, 0.378, 0.344),
            "SOFTNet": (0.117, 0.241, 0.202),
            "TSMSNet": (0.197, 0.240, 0.228),
            "ABPN": (0.159, 0.336, 0.312),
            "AUW-GCN": (0.154, 0.424, 0.383),
            "LGSNet": (None, None, 0.464),
            "M-pattern": (0.261, 0.506, 0.456),
        },
    ),
)
