"""The commands that turn events into a study's numbers."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from torchmes.cli import options
from torchmes.cli.console import finish, printable, show_table

_ROWS_SHOWN, _COLUMNS_SHOWN = 24, 8


def summarize(
    results: Annotated[Path, Argument(metavar="RESULTS", help="A folder that `spot` or `blendshapes spot` wrote.")],
    out: Annotated[Path, Option(metavar="TABLE.csv", help="The table to write. Its plot goes beside it.")],
    windows: Annotated[
        Path | None, Option(metavar="FILE", help="A table of video, start_s, end_s, window, and columns of your own.")
    ] = None,
    by: Annotated[str | None, Option(metavar="COLUMN", help="The conditions of the plot. [default: condition]")] = None,
    subjects: options.Subjects = None,
    coder: Annotated[str | None, Option(metavar="NAME", help="Count the events as this coder left them.")] = None,
    review: Annotated[bool, Option("--review/--no-review", help="Apply a review's answers, if there are any.")] = True,
) -> None:
    """Count events per video, window and kind, in a tidy table for R or pandas.

    \b
      torchmes summarize results --out summary.csv
      torchmes summarize results --windows trials.csv --coder ana --out summary.csv
    """
    from torchmes.runs.summarize import summarize_run

    done = summarize_run(results, out, windows=windows, subjects=subjects, by=by, coder=coder, use_review=review)
    if len(done.table) <= _ROWS_SHOWN:
        show_table(done.table.iloc[:, :_COLUMNS_SHOWN].round(2))
    print(f"\n{len(done.table)} row(s). Wrote {printable(' and '.join(done.written))} in {printable(out.parent)}")
    finish(done.log)


def agree(
    first: Annotated[Path, Argument(metavar="A", help="One coder's labels, or their folder under review/.")],
    second: Annotated[Path, Argument(metavar="B", help="The other's.")],
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Measure how well two coders agree on events, times, kinds, emotions and action units.

    \b
      torchmes agree results/review/ana results/review/ben
      torchmes agree first.csv second.csv --json
    """
    import pandas as pd

    from torchmes.run_log import RunLog
    from torchmes.runs.agree import compare_coders

    log = RunLog()
    figures = compare_coders(first, second, log)
    if as_json:
        print(json.dumps(figures))
    else:
        shown = {name: "undefined" if value is None else str(round(value, 3)) for name, value in figures.items()}
        show_table(pd.DataFrame(shown.items(), columns=["measure", "value"]))
    finish(log)
