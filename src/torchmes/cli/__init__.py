"""The `torchmes` command. Each subcommand imports what it needs when it runs, so that help comes at once."""

import gc
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer

from torchmes import __version__
from torchmes.cli import (
    bench,
    blendshapes,
    compare,
    demo,
    doctor,
    extract,
    intensity,
    labels,
    review,
    score,
    spot,
    study,
    sweep,
    train,
    weights,
)
from torchmes.cli.console import complain
from torchmes.errors import TorchmesError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    demo.demo,
    spot.spot,
    score.score,
    labels.labels,
    extract.extract,
    sweep.sweep,
    train.train,
    compare.compare,
    intensity.intensity,
    review.review,
    study.agree,
    study.summarize,
    doctor.doctor,
    bench.bench,
    weights.weights,
):
    app.command()(command)
app.add_typer(blendshapes.app, name="blendshapes")


def _show_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Find facial micro- and macro-expressions in long recordings.

    \b
      torchmes demo
      torchmes spot interview.mp4 --out results
      torchmes score results/events.csv labels.csv
    """


@contextmanager
def _warnings_as_notes() -> Iterator[None]:
    """Print torchmes's own kinds of warning, such as that a GPU cannot be used, like any other note."""
    usual = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *where: Any, **more: Any) -> None:
        if category.__module__.startswith("torchmes."):
            complain("note", message)
        else:
            usual(message, category, *where, **more)

    warnings.showwarning = show
    try:
        yield
    finally:
        warnings.showwarning = usual


def main() -> None:
    """Run the command in `sys.argv`. An error that the user can act on is printed as one line."""
    try:
        with _warnings_as_notes():
            app(prog_name="torchmes")
    except TorchmesError as error:
        complain("error", error)
        sys.exit(1)


def start() -> None:
    """The installed command. Torch's million objects make each full garbage collection slow, the last one too."""
    gc.set_threshold(100_000)
    try:
        main()
    finally:
        gc.freeze()
