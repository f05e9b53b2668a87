"""`torchmes labels`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from torchmes.cli.console import complain


def labels(
    workbook: Annotated[
        Path, Argument(help="The workbook of CAS(ME)2, CAS(ME)3, CASME II, SAMM-LV or SAMM, or any other labels.")
    ],
) -> None:
    """Print a dataset's labels as CSV, with frames from 0. Repairs go to standard error.

    \b
      torchmes labels SAMM_LongVideos_V3_Release.xlsx > labels.csv
    """
    from torchmes.corpus.labels import read_labels
    from torchmes.io.tables import csv_text

    read = read_labels(workbook)
    print(csv_text(read.table), end="")
    source = read.dataset.title if read.dataset else workbook
    micro = int((read.table.kind == "micro").sum())
    complain("note", f"{source}: {micro} micro and {len(read.table) - micro} macro")
    for repair in read.repairs:
        complain("repair", repair)
