"""Long tables of numbers, read about ten times as fast as `tables.read_parts` reads them, and to the same effect.

The file is read in blocks. Pandas' parser takes each block that is regular. Any other, such as one with a row of
units or a faulty cell, is read as text by `tables`, which knows what to skip and can name the line of a fault.
"""

import csv
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from torchmes.io.tables import MAX_TABLE_BYTES, Lacking, Table, cells_under_header, find_header, opened_table

# Blocks start small and grow while they are regular: a call of the parser has a fixed cost, but text is slow and large.
_LEAST_BLOCK_CHARACTERS, _MOST_BLOCK_CHARACTERS = 2**19, 2**23
_BLOCK_GROWTH = 4
ANY_SIZE = float(np.finfo(float).max)
"""The limit of a numeric column that has none."""
_BLANKS = ["", "nan", "NaN", "NA", "null"]  # the usual ones among those that `Table.numbers` knows


def read_number_parts(
    path: Path,
    lacking: Lacking,
    *,
    limit_of: Callable[[str], float | None],
    is_row: Callable[[list[str]], bool] = any,
    max_bytes: int = MAX_TABLE_BYTES,
) -> Iterator[Table]:
    """A table in parts. In a part, the numeric columns hold either text or floats; `Table.numbers` reads both.

    Args:
        path: The file.
        lacking: Tells the header.
        limit_of: Gives a column's greatest number by its name, or None if it is to stay text. A part that passes a
            limit, on either side of zero, holds text, so that a message can quote that cell.
        is_row: Tells a row of values from one that is to be skipped. It must accept any row with a number.
        max_bytes: A larger file is refused.
    """
    with opened_table(path, max_bytes) as file:
        lines_read, header, separator = find_header(path, file, lacking)
        cells_under_header(path, header, [])  # refuses a name that comes twice
        limits = {place: limit for place, name in enumerate(header) if name and (limit := limit_of(name))}
        parser = _Parser(path, header, separator, limits, is_row)
        size = _LEAST_BLOCK_CHARACTERS
        while block := file.read(size) + file.readline():
            parsed = parser.regular(block, lines_read)
            size = min(size * _BLOCK_GROWTH, _MOST_BLOCK_CHARACTERS) if parsed else _LEAST_BLOCK_CHARACTERS
            cells, line_count = parsed or parser.as_text(block, file, lines_read)
            lines_read += line_count
            yield Table(path, cells)


@dataclass(frozen=True)
class _Parser:
    """Its methods give a block's cells by line number, and how many lines they have read."""

    path: Path
    header: list[str]
    separator: str
    limits: dict[int, float]
    """Of the numeric columns, by their places."""
    is_row: Callable[[list[str]], bool]

    def as_text(self, block: str, file: TextIO, lines_before: int) -> tuple[pd.DataFrame, int]:
        lines = list(io.StringIO(block))
        # A quoted cell may hold a line break, and so go on past the block's end.
        reader = csv.reader(chain(lines, file), delimiter=self.separator, skipinitialspace=True)
        rows = []
        while reader.line_num < len(lines):
            row = next(reader)
            if self.is_row(row):
                rows.append((lines_before + reader.line_num, row))
        return cells_under_header(self.path, self.header, rows), reader.line_num

    def regular(self, block: str, lines_before: int) -> tuple[pd.DataFrame, int] | None:
        """None unless every line is one row that fits the header, with a number or a blank in each numeric column."""
        line_count = block.count("\n") + (not block.endswith("\n"))
        parsed = self._parsed(block)
        if parsed is None or len(parsed) != line_count or not self._fits_header(parsed):
            return None
        numbers = parsed[list(self.limits)].to_numpy(float)
        sizes = np.fmax(np.fmax.reduce(numbers), -np.fmin.reduce(numbers))
        if (sizes > list(self.limits.values())).any():
            return None

        lines = pd.RangeIndex(lines_before + 1, lines_before + 1 + line_count)
        text = {
            name: np.asarray(parsed[place], dtype=object)
            for place, name in enumerate(self.header)
            if name and place not in self.limits
        }
        numeric_cells = pd.DataFrame(numbers, lines, [self.header[place] for place in self.limits], copy=False)
        cells = pd.concat((numeric_cells, pd.DataFrame(text, lines, dtype=object)), axis=1)
        is_kept = ~np.isnan(numbers).all(1)
        if not is_kept.all():
            texts = block.split("\n")
            for row in np.flatnonzero(~is_kept):
                is_kept[row] = self._holds_values(texts[row])
            cells = cells[is_kept]
        return cells[[name for name in self.header if name]], line_count

    def _parsed(self, block: str) -> pd.DataFrame | None:
        """Columns are numbered. Those that are numeric get the type that their cells suggest."""
        if "\0" in block:  # pandas would end the cell there without a word
            return None
        has_decimal_commas = self.separator != "," and "," in block
        try:
            return pd.read_csv(
                io.BytesIO(block.encode()),
                sep=self.separator,
                decimal="," if has_decimal_commas else ".",
                header=None,
                converters={place: str.strip for place in range(len(self.header)) if place not in self.limits},
                na_values=dict.fromkeys(self.limits, _BLANKS),  # type: ignore[arg-type]  # the stubs know only names
                keep_default_na=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
            )
        except ValueError:
            return None

    def _fits_header(self, parsed: pd.DataFrame) -> bool:
        """Some loggers end each row with a separator, which makes one more column that is blank."""
        width = len(self.header)
        if parsed.shape[1] < width or (parsed.iloc[:, width:].to_numpy() != "").any():
            return False
        dtypes = parsed.dtypes.tolist()
        return all(dtypes[place].kind in "if" for place in self.limits)

    def _holds_values(self, line: str) -> bool:
        row = next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))
        return self.is_row(row) and any(map(str.strip, row))
