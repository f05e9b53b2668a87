"""CSV tables as people really save them: any common separator, letter case, empty rows, a title above the header."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from torchmes.errors import InputError
from torchmes.io.files import write_text

MAX_TABLE_BYTES = 2**29  # a whole table takes 17 times its size in memory
_SEPARATORS = ",;\t|"
_HEADER_SEARCH_LINES, _LONGEST_LINE, _PART_LINES = 100, 2**20, 2048
_BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")
# What a spreadsheet would run as a formula, behind any quotes that already guard it.
_FORMULA = r"'*[=+\-@\t\r]"

Lacking = Callable[[list[str]], str]
"""Says what a line's names lack to be the header; nothing, if they are it."""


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


def read_table(path: Path, *, required: Sequence[str]) -> Table:
    """Read a UTF-8 table. Its header is the first line with every `required` name."""

    def lacking(names: list[str]) -> str:
        present = set(map(plain_name, names))
        missing = [name for name in required if plain_name(name) not in present]
        return f"the column(s) {', '.join(missing)}" if missing else ""

    return Table(path, pd.concat([part.cells for part in read_parts(path, lacking)]))


def read_parts(
    path: Path, lacking: Lacking, *, is_row: Callable[[list[str]], bool] = any, max_bytes: int = MAX_TABLE_BYTES
) -> Iterator[Table]:
    """A table in parts, of which the last is empty. Held whole as text, a long log would take gigabytes."""
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path}: is larger than the supported {max_bytes // 2**20} MiB; split it")
        with path.open(encoding="utf-8-sig") as file:
            number, header, separator = _header(path, file, lacking)
            reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
            lines = ((number + reader.line_num, row) for row in reader if is_row(row))
            for part in chain(iter(lambda: list(islice(lines, _PART_LINES)), []), [[]]):
                yield Table(path, cells_under_header(path, chain([(number, header)], part)))
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text; save it as CSV UTF-8") from error
    except csv.Error as error:
        raise InputError(f"{path}: is not a table ({error})") from error


def _header(path: Path, file: TextIO, lacking: Lacking) -> tuple[int, list[str], str]:
    """The header's line number, its names and its separator."""
    causes = []
    for number in range(1, _HEADER_SEARCH_LINES + 1):
        line = file.readline(_LONGEST_LINE)
        for separator in sorted(_SEPARATORS, key=line.count, reverse=True) if line.strip() else ():
            names = [name.strip() for name in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
            causes.append(lacking(names))
            if not causes[-1]:
                return number, names, separator
    raise InputError(f"{path}: has no header with {min(causes, key=len)}" if causes else f"{path}: the file is empty")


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
