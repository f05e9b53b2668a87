"""`torchmes score`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from torchmes.cli import options
from torchmes.cli.console import complain, show_table


def score(
    events: Annotated[Path, Argument(help="A table with video, kind, onset and offset, or a MEGC entry.")],
    labels: Annotated[Path, Argument(help="Such a table, a dataset's workbook, or ELAN documents.")],
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
    protocol: options.Protocol = "default",
) -> None:
    """Score events against labels.

    \b
      torchmes score results/events.csv labels.csv
      torchmes score results/events.csv code_final.xlsx --protocol paper --json
    """
    import pandas as pd

    from torchmes.api.scoring import score_noted
    from torchmes.corpus.labels import read_labels
    from torchmes.evaluation.scoring import blanked

    scores, notes = score_noted(read_labels(events), read_labels(labels), protocol)  # type: ignore[arg-type]
    for note in notes:
        complain("note", note)
    if as_json:
        print(json.dumps(scores))
    else:
        table = pd.DataFrame([{"kind": kind, **values} for kind, values in scores.items()])
        show_table(blanked(table).round(4))
