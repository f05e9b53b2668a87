"""Writing long tables of rounded numbers. `tables.write_table` gives the same file, but spells every cell anew."""

from pathlib import Path

import numpy as np
import pandas as pd

from torchmes.io.files import write_text
from torchmes.io.tables import csv_text


def write_number_table(path: Path, table: pd.DataFrame) -> None:
    """Write a `table` of at least two columns, which hold only NumPy's numbers, to `path` as CSV."""
    cells = np.empty(table.shape, object)
    for dtype in set(table.dtypes):
        is_own = (table.dtypes == dtype).to_numpy()
        numbers = table.loc[:, is_own].to_numpy()
        codes, distinct = pd.factorize(numbers.ravel())
        # Python spells a float64 twice as fast as NumPy does, but would give a float32 digits that it does not have.
        spelled = distinct.astype(str).tolist() if dtype == np.float32 else map(repr, distinct.tolist())
        with_blank = np.array([*spelled, ""], object)  # NaN has the code -1
        cells[:, is_own] = with_blank[codes].reshape(numbers.shape)
    write_text(path, csv_text(table[:0]) + "".join(",".join(row.tolist()) + "\n" for row in cells))
