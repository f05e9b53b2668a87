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
_LEAST_BLOCK_CHARACTERS, _MOST_BLOCK_CHARACTERS = 2**21, 2**23
_BLOCK_GROWTH = 4
_LINES_TRIED = 32  # for repeats; enough for a logger that is only a little faster than its tracker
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
        if "\0" in block:  # pandas would end the cell there without a word
            return None
        lines = block.removesuffix("\n").split("\n")
        # A logger that outruns its tracker repeats all but the first cells, which hold times. A repeat is parsed once.
        leading = 0 if '"' in block else self._changing_cells(lines)
        *first_cells, rests = self._split(lines, leading)
        is_new = np.r_[True, rests[1:] != rests[:-1]]
        parsed = self._parsed(rests[is_new].tolist(), leading)
        if parsed is None or len(parsed) != is_new.sum() or not self._fits_header(parsed):
            return None
        numbers = parsed[list(self.limits)].to_numpy(float)
        sizes = np.fmax(np.fmax.reduce(numbers), -np.fmin.reduce(numbers))
        if (sizes > list(self.limits.values())).any():
            return None

        parsed_row = is_new.cumsum() - 1
        textual = [place for place in range(leading, len(self.header)) if place not in self.limits]
        stripped = [np.fromiter(map(str.strip, cells), object) for cells in first_cells]
        text = np.column_stack([*stripped, parsed[textual].to_numpy(object)[parsed_row]])
        numeric_cells = pd.DataFrame(numbers.T.take(parsed_row, 1).T, columns=list(self.limits), copy=False)
        text_cells = pd.DataFrame(text, columns=[*range(leading), *textual], dtype=object, copy=False)
        named = [place for place, name in enumerate(self.header) if name]
        cells = text_cells.join(numeric_cells)[named]
        cells.columns = pd.Index([self.header[place] for place in named])
        cells.index += lines_before + 1

        is_kept = ~np.isnan(numbers).all(1)[parsed_row]
        for row in np.flatnonzero(~is_kept):
            is_kept[row] = self._holds_values(lines[row])
        return cells if is_kept.all() else cells[is_kept], len(lines)

    def _changing_cells(self, lines: list[str]) -> int:
        """The cells before the first number, if some lines in the middle differ only in those. Otherwise none."""
        leading = min(self.limits, default=0)
        tried = lines[len(lines) // 2 :][:_LINES_TRIED]
        rests = {line.split(self.separator, leading)[-1] for line in tried}
        return leading if len(rests) < len(tried) else 0

    def _split(self, lines: list[str], leading: int) -> list[np.ndarray]:
        """An array of text for each of the `leading` columns, and a last one for the rest of each line."""
        cells: list[str] = []  # one flat list, as a list for each row would keep the garbage collector busy
        for line in lines:
            row = line.split(self.separator, leading)
            cells += row if len(row) > leading else row + [""] * (leading + 1 - len(row))
        return list(np.fromiter(cells, object, len(cells)).reshape(len(lines), -1).T)

    def _parsed(self, rests: list[str], leading: int) -> pd.DataFrame | None:
        """Columns go by their places in the header. Those that are numeric get the type that their cells suggest."""
        text = "\n".join([*rests, ""])
        has_decimal_commas = self.separator != "," and "," in text
        places = range(leading, len(self.header))
        try:
            parsed = pd.read_csv(
                io.BytesIO(text.encode()),
                sep=self.separator,
                decimal="," if has_decimal_commas else ".",
                header=None,
                converters={place - leading: str.strip for place in places if place not in self.limits},
                na_values={place - leading: _BLANKS for place in self.limits},  # type: ignore[misc]
                keep_default_na=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
            )
        except ValueError:
            return None
        return parsed.set_axis(range(leading, leading + parsed.shape[1]), axis=1)

    def _fits_header(self, parsed: pd.DataFrame) -> bool:
        """Some loggers end each row with a separator, which makes one more column that is blank."""
        width = len(self.header)
        parsed_width = int(parsed.columns[-1]) + 1
        if parsed_width < width or any((parsed[place] != "").any() for place in range(width, parsed_width)):
            return False
        dtypes = parsed.dtypes.to_dict()
        return all(dtypes[place].kind in "if" for place in self.limits)

    def _holds_values(self, line: str) -> bool:
        row = next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))
        return self.is_row(row) and any(map(str.strip, row))
