"""A run's tables of stretches: `unusable.csv` and `speech.csv`."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from torchmes.events import COLUMN_DEFAULTS, PARTS, completed, empty_table
from torchmes.io.intervals import kinds_of
from torchmes.io.tables import read_table

UNUSABLE_FILE, SPEECH_FILE = "unusable.csv", "speech.csv"


def read_stretches(path: Path, columns: Mapping[str, str]) -> pd.DataFrame:
    """A table of any format so far. It has no rows if there is no such file.

    Args:
        path: The file.
        columns: `UNUSABLE_COLUMNS` or `SPEECH_COLUMNS`.
    """
    if not path.exists():
        return empty_table(columns)
    table = read_table(path, required=[name for name in columns if name not in COLUMN_DEFAULTS])
    cells = {}
    for name in filter(table.find, columns):
        if columns[name] == "str":
            cells[name] = table.names(name)
        else:
            cells[name] = table.numbers(name)
            table.refuse(cells[name].isna(), name, "is not a number")
    if "kind" in cells:
        cells["kind"] = kinds_of(cells["kind"])
        table.refuse(cells["kind"] == "", "kind", "is neither micro nor macro")
    if "part" in cells:
        table.refuse(~cells["part"].isin(PARTS), "part", f"is not one of {', '.join(PARTS)}")
    return completed(pd.DataFrame(cells).reset_index(drop=True), columns)
