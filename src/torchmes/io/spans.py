"""Tables of stretches in seconds that the user names: `--windows` and `--exclude`."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from torchmes.errors import InputError
from torchmes.io.intervals import named_like
from torchmes.io.tables import Table, plain_name, read_table

SPAN_COLUMNS = ("video", "start_s", "end_s")
MAX_SPANS = 500_000


def read_spans(path: Path, videos: Mapping[str, str]) -> pd.DataFrame:
    """`video, start_s, end_s`, then the file's other columns as text. The index is the line number.

    Args:
        path: The table. A span includes its start and not its end.
        videos: The path of each video by its name. A row that means one of these gets that name.
    """
    table = read_table(path, required=SPAN_COLUMNS)
    if len(table.cells) > MAX_SPANS:
        raise InputError(f"{path}: has {len(table.cells):,} rows, more than the supported {MAX_SPANS:,}")
    spans = pd.DataFrame({"video": table.names("video")})
    table.refuse(spans.video == "", "video", "is blank")
    for name in ("start_s", "end_s"):
        spans[name] = table.numbers(name)
        table.refuse(~(spans[name] >= 0), name, "is not a number of seconds from the video's start")
    table.refuse(spans.end_s <= spans.start_s, "end_s", "is not after start_s")
    others = {name: _carried(table, name) for name in map(str, table.cells) if plain_name(name) not in SPAN_COLUMNS}
    return named_like(spans.join(pd.DataFrame(others, spans.index)), videos, paths=videos, origin=path)


def _carried(table: Table, name: str) -> pd.Series:
    """A column of the user's. Where the seconds have decimal commas, a column of numbers gets points too."""
    cells = table.names(name).str.normalize("NFC")
    has_commas = any(table.text(edge).str.contains(",").any() for edge in ("start_s", "end_s"))
    if has_commas and cells.str.fullmatch(r"(-?\d+(,\d+)?)?").all():
        return cells.str.replace(",", ".")
    return cells
