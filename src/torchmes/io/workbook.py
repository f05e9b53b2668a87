"""Excel workbooks, as text."""

from collections.abc import Sequence
from pathlib import Path

from python_calamine import CalamineError, CalamineWorkbook

from torchmes.errors import InputError
from torchmes.io.tables import Table, cells_under_header, plain_name

WORKBOOK_SUFFIXES = frozenset({".xlsx", ".xlsm", ".xls", ".ods"})
MAX_WORKBOOK_BYTES = 2**26
_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

Sheet = list[list[str]]


def is_workbook(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(4) in _SIGNATURES
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error


def read_sheets(path: Path) -> dict[str, Sheet]:
    """Each sheet's rows, from its first. Whole numbers lose their `.0`."""
    try:
        if path.stat().st_size > MAX_WORKBOOK_BYTES:
            raise InputError(f"{path}: is larger than the supported {MAX_WORKBOOK_BYTES // 2**20} MiB")
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            sheets = {
                name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
                for name in book.sheet_names
            }
    except (OSError, CalamineError) as error:
        raise InputError(f"{path}: is damaged or not a workbook ({error})") from error
    return {name: [[_text(cell) for cell in row] for row in rows] for name, rows in sheets.items()}


def _text(cell: object) -> str:
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def find_table(path: Path, sheets: dict[str, Sheet], required: Sequence[str], *, prefer: str = "") -> Table | None:
    """The first table whose header has all `required` names, looking in the sheet `prefer` first."""
    for name in sorted(sheets, key=lambda name: plain_name(name) != plain_name(prefer)):
        for place, row in enumerate(sheets[name]):
            header = [plain_name(cell).removesuffix("frame").rstrip("_") for cell in row]
            if set(required) <= set(header):
                return Table(path, cells_under_header(path, enumerate([header, *sheets[name][place + 1 :]], place + 1)))
    return None
