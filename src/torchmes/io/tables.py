"""CSV tables as people really save them: any common separator, letter case, empty rows, a title above the header."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from torchmes.errors import InputError
from torchmes.io.files import write_text

MAX_TABLE_BYTES = 2**29  # an hour of blendshapes is 200 MB; reading takes 17 times that
_SEPARATORS = ",;\t|"
_HEADER_SEARCH_LINES = 100
_BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")
# What a spreadsheet would run as a formula, behind any quotes that already guard it.
_FORMULA = r"'*[=+\-@\t\r]"

HeaderTest = Callable[[list[str]], bool]


def plain_name(name: str) -> str:
    """A column's name without letter case, and with `_` between words."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


@dataclass(frozen=True)
class Table:
    """`cells` holds stripped text under the file's own column names. Its index is the line number."""

    path: Path
    cells: pd.DataFrame

    def find(self, name: str) -> str | None:
        """The column with this name, or else with this name spelled in another case."""
        matches = [column for column in self.cells if column == name]
        matches = matches or [str(column) for column in self.cells if plain_name(str(column)) == plain_name(name)]
        if len(matches) > 1:
            raise InputError(f"{self.path}: has {len(matches)} columns named {name!r}")
        return str(matches[0]) if matches else None

    def text(self, name: str) -> pd.Series:
        if (column := self.find(name)) is None:
            raise InputError(f"{self.path}: has no column {name!r}")
        return self.cells[column]

    def names(self, name: str) -> pd.Series:
        """Text, without the quote that `write_table` puts before what looks like a formula."""
        return self.text(name).str.replace(f"^'(?={_FORMULA})", "", regex=True)

    def numbers(self, name: str, *, whole: bool = False) -> pd.Series:
        """Floats, with NaN for blanks. A comma is a decimal mark.

        In a column of `whole` numbers, `1,234` and `1.234` could be either, and are refused.
        """
        text = self.text(name)
        if whole:
            self.refuse(text.str.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}"), name, "is ambiguous; drop the separator")
        try:
            values = text.astype(float)
        except ValueError:
            values = pd.to_numeric(
                text.str.replace(",", ".").str.replace("\N{MINUS SIGN}", "-"), errors="coerce"
            ).astype(float)
            self.refuse(values.isna() & ~text.str.casefold().isin(_BLANKS), name, "is not a number")
        self.refuse(values.abs() == np.inf, name, "is not a finite number")
        return values

    def refuse(self, wrong: pd.Series, name: str, cause: str) -> None:
        """Raise for the first row that is `wrong`, if there is one."""
        if wrong.any():
            line = wrong.index[wrong.to_numpy(bool)][0]
            raise InputError(f"{self.path}, line {line}: {name} {self.text(name)[line]!r} {cause}")


def read_table(path: Path, *, required: Sequence[str] = (), is_header: HeaderTest | None = None) -> Table:
    """Read a UTF-8 table. Its header is the first line with every `required` name that passes `is_header`."""
    text, wanted = _read_text(path), {plain_name(name) for name in required}
    lacking = wanted
    for skipped, line in enumerate(islice(io.StringIO(text), _HEADER_SEARCH_LINES)):
        for separator in sorted(_SEPARATORS, key=line.count, reverse=True):
            names = [name.strip().strip('"').strip() for name in line.split(separator)]
            missing = wanted - {plain_name(name) for name in names}
            if not missing and (is_header is None or is_header(names)):
                return Table(path, _cells(path, text, separator, skipped))
            lacking = min(lacking, missing, key=len)
    columns = ", ".join(name for name in required if plain_name(name) in lacking)
    raise InputError(
        f"{path}: has no header with the column(s) {columns}" if columns else f"{path}: has no known header"
    )


def _read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_TABLE_BYTES:
            raise InputError(f"{path}: is larger than the supported {MAX_TABLE_BYTES // 2**20} MiB; split it")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text; save it as CSV UTF-8") from error
    if not text.strip():
        raise InputError(f"{path}: the file is empty")
    return text


def _cells(path: Path, text: str, separator: str, skipped: int) -> pd.DataFrame:
    reader = csv.reader(islice(io.StringIO(text), skipped, None), delimiter=separator, skipinitialspace=True)
    try:
        return cells_under_header(path, ((skipped + reader.line_num, row) for row in reader))
    except csv.Error as error:
        raise InputError(f"{path}, line {skipped + reader.line_num}: {error}") from error


def cells_under_header(path: Path, lines: Iterator[tuple[int, list[str]]]) -> pd.DataFrame:
    """`Table.cells` from numbered lines, of which the first is the header."""
    header, rows = [name.strip() for name in next(lines)[1]], {}
    for line, raw in lines:
        row = [cell.strip() for cell in raw]
        if any(row[len(header) :]):
            raise InputError(f"{path}, line {line}: has {len(row)} values under {len(header)} column names")
        if any(row) and row != header:
            rows[line] = row[: len(header)] + [""] * (len(header) - len(row))
    if twice := [name for name, count in Counter(header).items() if name and count > 1]:
        raise InputError(f"{path}: has more than one column named {twice[0]!r}")
    cells = pd.DataFrame(list(rows.values()), index=list(rows), columns=header, dtype=object)
    return cells.loc[:, [bool(name) for name in header]]


def csv_text(table: pd.DataFrame) -> str:
    """Text that a spreadsheet would run as a formula gets a quote before it."""
    guarded = {
        str(name): column.replace(f"^(?={_FORMULA})", "'", regex=True)
        for name, column in table.select_dtypes(exclude=["number", "bool"]).items()
    }
    return table.assign(**guarded).to_csv(index=False, lineterminator="\n")


def write_table(path: Path, table: pd.DataFrame) -> None:
    write_text(path, csv_text(table))
