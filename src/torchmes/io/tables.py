"""CSV tables as people really save them: any common separator, letter case, empty rows, a title above the header."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from torchmes.errors import InputError
from torchmes.io.files import write_text

MAX_TABLE_BYTES = 2**29  # a whole table takes 17 times its size in memory
AMBIGUOUS_NUMBER = r"[1-9]\d{0,2}[.,]\d{3}"
"""Its mark may part thousands, or decimals."""
_SEPARATORS = ",;\t|"
_HEADER_SEARCH_LINES = 100  # far more than any title takes
_LONGEST_LINE = 2**20  # so that a large file without line breaks is not read whole
_PART_LINES = 2048  # a few MB of a wide log
_BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")
# What a spreadsheet would run as a formula, behind any quotes that already guard it.
_FORMULA = r"'*[=+\-@\t\r]"
_SIGNED_NUMBER = r"[+-]\d*\.?\d+$"  # no formula, and a quote would keep R from reading it as a number

Lacking = Callable[[list[str]], str]
"""Says what a line's names lack to be the header; nothing, if they are it."""


def plain_name(name: str) -> str:
    """A column's `name` without letter case, and with `_` between words."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def as_numbers(text: pd.Series) -> pd.Series:
    """Each cell of `text` as a float, or NaN. A comma is a decimal mark, and a space may part thousands.

    >>> as_numbers(pd.Series(["1 200,5", "3 4"])).tolist()
    [1200.5, nan]
    """
    plain = text.str.normalize("NFKC").str.replace("\N{MINUS SIGN}", "-").str.replace(",", ".")
    ungrouped = plain.str.replace(r"(?<=\d) (?=\d{3}\b)", "", regex=True)
    return pd.to_numeric(ungrouped, errors="coerce").astype(float)


@dataclass(frozen=True)
class Table:
    """A table as text. Each method takes a column's `name` in any letter case, and its errors name the line."""

    path: Path
    cells: pd.DataFrame
    """Stripped text under the file's own column names. Its index is the line number."""

    def find(self, name: str) -> str | None:
        """The column with this `name`, or else with this name spelled in another case."""
        if name in self.cells:
            return name
        matches = [str(column) for column in self.cells if plain_name(str(column)) == plain_name(name)]
        if len(matches) > 1:
            raise InputError(f"{self.path}: has {len(matches)} columns named {name!r}")
        return matches[0] if matches else None

    def text(self, name: str) -> pd.Series:
        """The cells of the column `name`, which must be there."""
        column = self.find(name)
        if column is None:
            raise InputError(f"{self.path}: has no column {name!r}")
        return self.cells[column]

    def names(self, name: str) -> pd.Series:
        """The column's text, without the quote that `write_table` puts before what looks like a formula."""
        return self.text(name).str.replace(f"^'(?={_FORMULA})", "", regex=True)

    def numbers(self, name: str, *, whole: bool = False) -> pd.Series:
        """Floats, with NaN for blanks. A comma is a decimal mark.

        Args:
            name: The column.
            whole: Whether it holds whole numbers. There `1,234` and `1.234` could be either, and are refused.
        """
        text = self.text(name)
        if whole:
            self.refuse(text.str.fullmatch(AMBIGUOUS_NUMBER), name, "is ambiguous; drop the separator")
        try:
            values = text.astype(float)
        except ValueError:
            values = as_numbers(text)
            is_blank = text.str.casefold().isin(_BLANKS)
            self.refuse(values.isna() & ~is_blank, name, "is not a number")
        self.refuse(values.abs() == np.inf, name, "is not a finite number")
        return values

    def refuse(self, wrong: pd.Series, name: str, cause: str) -> None:
        """Raise an `InputError` for the first wrong row, if there is one.

        Args:
            wrong: A bool for each row, by line number.
            name: The column whose cell is quoted.
            cause: What is said of that cell, such as `is blank`.
        """
        if wrong.any():
            line = wrong.index[wrong.to_numpy(bool)][0]
            raise InputError(f"{self.path}, line {line}: {name} {self.text(name)[line]!r} {cause}")


def lacking_columns(names: Iterable[str], *choices: Sequence[str]) -> str:
    """What a header's `names` lack to hold the nearest of several `choices` of columns; nothing, if they hold one.

    >>> lacking_columns(["Video", "Onset"], ("video", "onset", "offset"), ("vid", "type"))
    'the column(s) offset'
    """
    present = set(map(plain_name, names))
    missing = [[name for name in required if plain_name(name) not in present] for required in choices]
    fewest = min(missing, key=len)
    return f"the column(s) {', '.join(fewest)}" if fewest else ""


def read_table(path: Path, *, required: Sequence[str], or_else: Sequence[Sequence[str]] = ()) -> Table:
    """Read a UTF-8 table.

    Args:
        path: The file.
        required: Its header is the first line with all of these names.
        or_else: Other sets of names that make a header too.
    """
    parts = read_parts(path, lambda names: lacking_columns(names, required, *or_else))
    cells = [part.cells for part in parts]
    return Table(path, pd.concat([part for part in cells if len(part)] or cells[:1]))  # pandas 2 warns of empty parts


def read_parts(
    path: Path, lacking: Lacking, *, is_row: Callable[[list[str]], bool] = any, max_bytes: int = MAX_TABLE_BYTES
) -> Iterator[Table]:
    """A table in parts, of which the last is empty. Held whole as text, a long log would take gigabytes.

    Args:
        path: The file.
        lacking: Tells the header.
        is_row: Tells a row of values from one that is to be skipped.
        max_bytes: A larger file is refused.
    """
    with opened_table(path, max_bytes) as file:
        header_line, header, separator = find_header(path, file, lacking)
        reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
        lines = ((header_line + reader.line_num, row) for row in reader if is_row(row))
        while part := list(islice(lines, _PART_LINES)):
            yield Table(path, cells_under_header(path, header, part))
        yield Table(path, cells_under_header(path, header, []))


@contextmanager
def opened_table(path: Path, max_bytes: int) -> Iterator[TextIO]:
    """The text file at `path`, if it has at most `max_bytes`. A failure to read it in the block is an `InputError`."""
    try:
        if path.stat().st_size > max_bytes:
            raise InputError(f"{path}: is larger than the supported {max_bytes // 2**20} MiB; split it")
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text; save it as CSV UTF-8") from error
    except csv.Error as error:
        raise InputError(f"{path}: is not a table ({error})") from error


def find_header(path: Path, file: TextIO, lacking: Lacking) -> tuple[int, list[str], str]:
    """The header's line number from 1, its names and its separator.

    Args:
        path: For messages.
        file: Open at its start. It is left at the line after the header.
        lacking: Tells the header.
    """
    causes = []
    for number in range(1, _HEADER_SEARCH_LINES + 1):
        line = file.readline(_LONGEST_LINE)
        if not line.strip():
            continue
        for separator in sorted(_SEPARATORS, key=line.count, reverse=True):
            fields = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            names = [field.strip() for field in fields]
            cause = lacking(names)
            if not cause:
                return number, names, separator
            causes.append(cause)
    if not causes:
        raise InputError(f"{path}: the file is empty")
    raise InputError(f"{path}: has no header with {min(causes, key=len)}")


def cells_under_header(path: Path, header: list[str], lines: Iterable[tuple[int, list[str]]]) -> pd.DataFrame:
    """`Table.cells`, without empty rows, repeats of the header, and columns that have no name.

    Args:
        path: For messages.
        header: The columns' names, stripped.
        lines: Each line's number and its cells.
    """
    width = len(header)
    rows = {}
    for line, raw in lines:
        row = list(map(str.strip, raw))
        if any(row[width:]):
            raise InputError(f"{path}, line {line}: has {len(row)} values under {width} column names")
        if any(row) and row != header:
            rows[line] = row[:width] + [""] * (width - len(row))
    if twice := [name for name, count in Counter(header).items() if name and count > 1]:
        raise InputError(f"{path}: has more than one column named {twice[0]!r}")
    cells = pd.DataFrame(list(rows.values()), index=list(rows), columns=header, dtype=object)
    return cells.loc[:, [bool(name) for name in header]]


def csv_text(table: pd.DataFrame) -> str:
    """A `table` as CSV. Text that a spreadsheet would run as a formula gets a quote before it."""
    texts = table.select_dtypes(exclude=["number", "bool"])
    before_formula = f"^(?!{_SIGNED_NUMBER})(?={_FORMULA})"
    guarded = {str(name): column.replace(before_formula, "'", regex=True) for name, column in texts.items()}
    return table.assign(**guarded).to_csv(index=False, lineterminator="\n")


def write_table(path: Path, table: pd.DataFrame) -> None:
    """Write the `csv_text` of `table` to `path`, whole or not at all."""
    write_text(path, csv_text(table))
