from pathlib import Path
from typing import Annotated

from typer import Option

from torchmes.cli import options
from torchmes.cli.console import show_results, show_table


def demo(
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write to.")] = Path("demo"),
    device: options.Device = "auto",
    weights: options.Weights = None,
) -> None:
    """Animate a portrait with scripted expressions, and spot them.

    \b
      torchmes demo --out demo
    """
    from torchmes.corpus.inputs import find_corpus
    from torchmes.run_log import RunLog
    from torchmes.runs.demo import found_against_scripted, write_demo
    from torchmes.runs.spot import spot_corpus
    from torchmes.settings import Settings

    print("Rendering a scripted video. The first run also fetches the face models and compiles the flow kernel.")
    log = RunLog()
    video, labels, scripted = write_demo(out, log, weights=weights)
    corpus = find_corpus([video], labels=labels)
    with options.working(corpus, [], out, device=device, weights=weights) as resources:
        results = spot_corpus(corpus, out, Settings(), resources)
    results.log.note(*log.notes)
    show_table(found_against_scripted(results.events, scripted), "Found against scripted (frames)")
    show_results(results, out, list_events=False)
