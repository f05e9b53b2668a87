"""What the commands print."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from pathlib import Path

    import pandas as pd

    from torchmes.run_log import RunLog
    from torchmes.runs.results import Results

_EVENTS_SHOWN = 20
_EVENT_COLUMNS_SHOWN = "video kind onset offset onset_s offset_s score face action_units movement"


def printable(text: object) -> str:
    """A file's name must not steer the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def complain(level: str, message: object) -> None:
    """Print one line on standard error: the `level`, such as `note`, and the `message`."""
    print(f"{level}: {printable(message)}", file=sys.stderr)


def show_table(table: "pd.DataFrame", title: str = "") -> None:
    """Print a `table` in aligned columns, under its `title`."""
    cells = table.astype(object).map(printable).where(table.notna(), "")
    widths = [max(len(str(name)), *map(len, cells[name]), 0) for name in cells]
    print(f"\n{title}" if title else "")
    for row in (tuple(map(str, cells.columns)), *cells.itertuples(index=False)):
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


@contextmanager
def progress_bar(videos: int) -> Iterator[Callable[[str, float], None]]:
    """Yields what `Resources.progress` takes. Only a terminal shows the bar."""
    from rich.console import Console
    from rich.progress import Progress

    console, shares = Console(stderr=True), dict[str, float]()
    if not console.is_terminal:
        yield lambda video, share: None
        return
    with Progress(console=console, transient=True) as progress:
        task = progress.add_task(f"Measuring {videos} video(s)", total=videos)

        def update(video: str, share: float) -> None:
            progress.advance(task, share - shares.get(video, 0))
            shares[video] = share

        yield update


def finish(log: "RunLog") -> None:
    """Print the notes and failures in `log`, and exit with its status unless that is 0."""
    for note in log.notes:
        complain("note", note)
    for cause in (*log.refused, *log.failures.values()):
        complain("error", cause)
    if log.failures and log.done:
        complain("error", f"{len(log.failures)} of {len(log.done | log.failures.keys())} inputs could not be analysed")
    if log.status:
        raise typer.Exit(log.status)


def _show_rows(table: "pd.DataFrame", title: str = "", *, with_faces: bool) -> None:
    """Print a table of events or stretches, unless it is empty or too long to take in."""
    if 0 < len(table) <= _EVENTS_SHOWN:
        shown = table if with_faces else table.drop(columns="face")
        show_table(shown.round(2), title)


def _counts(results: "Results") -> str:
    events = results.events
    micro = int((events.table.kind == "micro").sum())
    counts = f"{micro} micro, {len(events) - micro} macro, {len(events.unusable)} unusable stretch(es)"
    return f"{counts}, {len(events.speech)} of speech" if results.speech_sought else counts


def show_results(results: "Results", out: "Path", *, list_events: bool = True) -> None:
    """Print a run's summary and notes, and exit if any input failed.

    Args:
        results: The run's.
        out: The folder that it wrote.
        list_events: Whether the events are listed, if they are few.
    """
    if results.inputs:
        events = results.events
        if list_events:
            _show_rows(events.table[_EVENT_COLUMNS_SHOWN.split()], with_faces=events.several_faces)
        _show_rows(events.speech, "Speech", with_faces=events.several_faces)
        _show_rows(events.unusable, "Could not be analysed", with_faces=events.several_faces)
        for title, table in results.score_tables().items():
            if not title.startswith("Per "):
                show_table(table, title)
        names = ("events.csv", "unusable.csv", "speech.csv", "scores.csv", "report.html")
        files = [name for name in names if name in results.written]
        print(f"\n{_counts(results)} in {len(results.inputs)} recording(s).")
        print(f"Wrote {', '.join(files)} in {printable(out)}")
    finish(results.log)
