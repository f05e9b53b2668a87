"""Excel workbooks, as text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from torchmes.errors import InputError
from torchmes.io.tables import Table, cells_under_header, lacking_columns, plain_name

WORKBOOK_SUFFIXES = frozenset({".xlsx", ".xlsm", ".xls", ".ods"})
MAX_WORKBOOK_BYTES = 2**26
_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # how a ZIP archive starts, and an old .xls file
_HEADER_SEARCH_ROWS = 100  # far more than any title takes

Sheet = list[list[str]]
"""Rows of stripped text, from the first."""


@dataclass(frozen=True)
class Workbook:
    """A workbook's sheets, by name."""

    path: Path
    sheets: dict[str, Sheet]

    def tables(self, *choices: Sequence[str]) -> Iterator[tuple[str, Table]]:
        """The name and the table of each sheet whose header holds one of the `choices` of columns.

        Columns get their `plain_name`, less a closing "frame": `Onset Frame` is `onset`.
        """
        for name, rows in self.sheets.items():
            origin = Path(f"{self.path}, sheet {name!r}") if len(self.sheets) > 1 else self.path
            for place, row in enumerate(rows[:_HEADER_SEARCH_ROWS]):
                header = [plain_name(cell).removesuffix("frame").rstrip("_") for cell in row]
                if lacking_columns(header, *choices):
                    continue
                lines = [(line, cells) for line, cells in enumerate(rows, 1) if line > place + 1 and cells != row]
                yield name, Table(origin, cells_under_header(origin, header, lines))
                break


def is_workbook(path: Path) -> bool:
    """Whether the file at `path` starts like a workbook, whatever its name."""
    try:
        with path.open("rb") as file:
            return file.read(4) in _SIGNATURES
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error


def read_workbook(path: Path) -> Workbook:
    """Read every sheet of the workbook at `path`. Whole numbers lose their `.0`."""
    sheets = {}
    try:
        if path.stat().st_size > MAX_WORKBOOK_BYTES:
            raise InputError(f"{path}: is larger than the supported {MAX_WORKBOOK_BYTES // 2**20} MiB")
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            for name in book.sheet_names:
                rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
                sheets[name] = [list(map(_text, row)) for row in rows]
    except (OSError, CalamineError) as error:
        raise InputError(f"{path}: is damaged or not a workbook ({error})") from error
    return Workbook(path, sheets)


def _text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell).strip()
