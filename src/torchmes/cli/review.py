"""`torchmes review`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from torchmes.cli.console import complain, printable


def review(
    folder: Annotated[Path, Argument(metavar="DIR", help="A folder that `spot` or `blendshapes spot` wrote.")],
    coder: Annotated[
        str | None, Option(metavar="NAME", help="Keep your answers in DIR/review/NAME, apart from other coders'.")
    ] = None,
    stimulus: Annotated[
        Path | None, Option(metavar="PATH", help="The video that was watched, or a folder with one per recording.")
    ] = None,
    stimulus_start_s: Annotated[
        float, Option(metavar="S", min=-1e6, max=1e6, help="The second of the recording at which that video began.")
    ] = 0,
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes a free one.")] = 0,
    open_page: Annotated[bool, Option("--open", help="Open the page in your browser.")] = False,
) -> None:
    """Accept, reject, adjust, add and label events on a local page.

    \b
      torchmes review results --open
      torchmes review results --coder ann
      torchmes review results --stimulus film.mp4 --stimulus-start-s 60
      torchmes score results/events.csv results/review/labels.csv
    """
    import webbrowser

    from torchmes.review.answers import LABELS_FILE
    from torchmes.review.server import listen
    from torchmes.review.session import Session

    session = Session(folder, coder=coder, stimulus=stimulus, stimulus_start_s=stimulus_start_s)
    for note in session.notes:
        complain("note", note)
    server, address = listen(session, port)
    labels = printable(session.folder.path / LABELS_FILE)
    print(f"Review at {address}")
    print(f"Each answer is saved at once, to {labels}. Ctrl-C stops.", flush=True)
    if open_page:
        webbrowser.open(address)
    server.serve_forever()
