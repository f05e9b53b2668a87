"""The kinds of file that hold labels, each read into one table."""

from collections import Counter
from pathlib import Path

import pandas as pd

from torchmes.corpus.datasets import DATASETS, Dataset
from torchmes.corpus.workbooks import repaired
from torchmes.errors import InputError
from torchmes.io.elan import ELAN_SUFFIX, read_elan
from torchmes.io.finder import visible_files
from torchmes.io.intervals import REQUIRED_COLUMNS, SECONDS_COLUMNS, intervals_of
from torchmes.io.megc import MEGC_HEADERS, megc_intervals
from torchmes.io.tables import read_table
from torchmes.io.workbook import Workbook, read_workbook

_TEXT_COLUMNS = ("action_units", "subject", "emotion")


def read_label_table(path: Path) -> pd.DataFrame:
    """The rows of the CSV file at `path`: one of our own tables, or a MEGC entry."""
    table = read_table(path, required=REQUIRED_COLUMNS, or_else=(SECONDS_COLUMNS, *MEGC_HEADERS))
    entry = None if table.find("video") and table.find("kind") else megc_intervals(table)
    return intervals_of(table) if entry is None else entry


def read_label_workbook(path: Path) -> tuple[pd.DataFrame, tuple[str, ...], Dataset | None]:
    """The labels in the workbook at `path`, their repairs, and the standard dataset that they are of, if any."""
    book = read_workbook(path)
    sheets = {name: intervals_of(table) for name, table in book.tables(REQUIRED_COLUMNS, SECONDS_COLUMNS)}
    if sheets:
        return *_joined_sheets(path, sheets), None
    if found := dataset_labels(book):
        return found
    titles = ", ".join(dataset.title for dataset in DATASETS)
    raise InputError(f"{path}: is not the workbook of {titles}, and has no columns {', '.join(REQUIRED_COLUMNS)}")


def dataset_labels(book: Workbook) -> tuple[pd.DataFrame, tuple[str, ...], Dataset] | None:
    """The labels in `book`, their repairs and their standard dataset; None if it is the workbook of none."""
    for dataset in DATASETS:
        rows = dataset.read(book)
        if rows is None:
            continue
        table, repairs = repaired(book.path, rows)
        if dataset.has_macro and (rows.kind == "micro").all():
            repairs += ("lists no macro-expressions, so only the score for micro means anything",)
        return table, repairs, dataset
    return None


def read_elan_files(path: Path) -> pd.DataFrame:
    """The events of the ELAN document at `path`, or of each one in that folder."""
    files = sorted(visible_files(path, {ELAN_SUFFIX})) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path}: is a folder without ELAN documents; name the file that holds the labels")
    tables = [read_elan(file) for file in files]
    file_of: dict[str, Path] = {}
    for file, table in zip(files, tables, strict=True):
        for video in table.video.unique():
            if (earlier := file_of.setdefault(video, file)) != file:
                raise InputError(f"{path}: {earlier.name} and {file.name} both label video {video!r}; move one away")
    return _stacked(tables)


def _joined_sheets(path: Path, sheets: dict[str, pd.DataFrame]) -> tuple[pd.DataFrame, tuple[str, ...]]:
    sheets = {name: table for name, table in sheets.items() if len(table)} or sheets
    table = _stacked(list(sheets.values()))
    if len(sheets) == 1:
        return table, ()
    if "onset" not in table and "onset_s" not in table:
        raise InputError(f"{path}: some sheets are in frames and others in seconds; use one of the two throughout")
    if "subject" in table:
        pairs = table[table.subject != ""].filter(["video", "face", "subject"]).drop_duplicates()
        if torn := pairs.video[pairs.drop(columns="subject").duplicated()].tolist():
            raise InputError(f"{path}: its sheets give video {torn[0]!r} more than one subject")

    # A sheet may be a copy of another, or a selection from it.
    key = list(REQUIRED_COLUMNS if "onset" in table else SECONDS_COLUMNS)
    if "face" in table and table.face.notna().all():
        key.append("face")
    sheet = pd.Series([name for name, rows in sheets.items() for _ in range(len(rows))])
    is_repeat = sheet != sheet.groupby([table[name] for name in key]).transform("first")
    counts = ", ".join(f"{count} from {name!r}" for name, count in Counter(sheet).items())
    repairs = [f"read the labels of {len(sheets)} sheets: {counts}"]
    if is_repeat.any():
        repairs.append(f"{is_repeat.sum()} row(s) repeat those of an earlier sheet, and were left out")
    return table[~is_repeat].reset_index(drop=True), tuple(repairs)


def _stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Text that only some tables have is blank in the others. Frames, or seconds, are kept if all have them."""
    tables = [table for table in tables if len(table)] or tables[:1]
    stacked = pd.concat(tables, ignore_index=True)
    stacked = stacked.fillna({name: "" for name in _TEXT_COLUMNS if name in stacked})
    for unit in ("", "_s"):
        if not all(f"onset{unit}" in table for table in tables):
            stacked = stacked.drop(columns=[f"onset{unit}", f"apex{unit}", f"offset{unit}"], errors="ignore")
    return stacked
