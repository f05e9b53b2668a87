"""A long log as a series of small tables. Held whole as text, an hour's cells would take gigabytes."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from torchmes.blendshapes.channels import channels_of
from torchmes.errors import InputError
from torchmes.io.tables import Table, cells_under_header

MAX_LOG_BYTES = 3 * 2**30
_FEWEST_CHANNELS = 5
_HEADER_SEARCH_LINES, _LONGEST_LINE = 100, 2**20
_PART_LINES = 2048
# A row without any of these holds units or decoration. Counted, it would shift every frame.
_VALUE = re.compile(r"\d|^(nan|null|n/?a|false)$", re.IGNORECASE)


def read_parts(path: Path) -> Iterator[Table]:
    try:
        if not (size := path.stat().st_size):
            raise InputError(f"{path}: the file is empty")
        if size > MAX_LOG_BYTES:
            raise InputError(f"{path}: is larger than the supported {MAX_LOG_BYTES // 2**30} GiB; split it")
        with path.open(encoding="utf-8-sig") as file:
            number, header, separator = _header(path, file)
            reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
            lines = ((number + reader.line_num, row) for row in reader if any(map(_VALUE.search, row)))
            while some := list(islice(lines, _PART_LINES)):
                if len(cells := cells_under_header(path, chain([(number, header)], some))):
                    yield Table(path, cells)
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: is not UTF-8 text; save it as CSV UTF-8") from error
    except csv.Error as error:
        raise InputError(f"{path}: is not a table ({error})") from error


def _header(path: Path, file: TextIO) -> tuple[int, list[str], str]:
    for number in range(1, _HEADER_SEARCH_LINES + 1):
        line = file.readline(_LONGEST_LINE)
        separator = max(",;\t|", key=line.count)
        names = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        if sum(bool(channels_of(name)) for name in names) >= _FEWEST_CHANNELS:
            return number, names, separator
    raise InputError(f"{path}: has no header with the blendshapes of a Quest Pro, Live Link Face or MediaPipe")
