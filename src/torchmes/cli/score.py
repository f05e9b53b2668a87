import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from torchmes.cli import options
from torchmes.cli.console import complain, show_table


def score(
    events: Annotated[Path, Argument(help="A table with video, kind, onset and offset.")],
    labels: Annotated[Path, Argument(help="Such a table, or a dataset's workbook.")],
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    protocol: options.Protocol = "default",
) -> None:
    """Score events against labels.

    \b
      torchmes score results/events.csv labels.csv
      torchmes score results/events.csv code_final.xlsx --protocol paper --json
    """
    import pandas as pd

    from torchmes.corpus.labels import read_labels
    from torchmes.evaluation import scoring

    found = read_labels(events).table
    truth = read_labels(labels).named_like(found.video)
    for repair in truth.repairs:
        complain("note", f"{labels}: {repair}")
    if len(found) and len(truth.table) and not truth.table.video.isin(found.video).any():
        complain(
            "note", f"the tables share no video: {found.video[0]!r} and {truth.table.video[0]!r} are the first of each"
        )
    scores = scoring.score(found, truth.table, protocol=protocol)  # type: ignore[arg-type]
    if as_json:
        print(json.dumps(scores))
    else:
        show_table(pd.DataFrame([{"kind": kind, **values} for kind, values in scores.items()]).round(4))
