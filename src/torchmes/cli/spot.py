from pathlib import Path
from typing import Annotated

from typer import Option

from torchmes.cli import options
from torchmes.cli.console import show_results


def spot(
    inputs: options.Inputs,
    out: options.Out,
    sensitivity: Annotated[
        float | None, Option(metavar="S", help="Above 1 finds fainter events and more false alarms; 0.1 to 4.")
    ] = None,
    face: options.Face = None,
    fps: options.Fps = None,
    labels: options.Labels = None,
    report: options.WithReport = True,
    export: options.Exports = None,
    intensity: Annotated[
        bool, Option("--intensity", help="Add each event's intensity curve and most active points to the report.")
    ] = False,
    checkpoint: Annotated[Path | None, Option(metavar="FILE", help="Spot with a model from `torchmes train`.")] = None,
    preset: options.Preset = None,
    config: options.Config = None,
    changes: options.Set = None,
    flow: options.Flow = None,
    raft_weights: options.RaftWeights = None,
    landmarks: options.Landmarks = None,
    device: options.Device = "auto",
    store: options.Store = None,
    workers: options.Workers = None,
    weights: options.Weights = None,
) -> None:
    """Find expressions in videos, and score them if there are labels.

    \b
      torchmes spot interview.mp4 --out results
      torchmes spot frames/ --fps 200 --export elan --out results
      torchmes spot CASME_sq/ --preset casme-sq --out results
    """
    from torchmes.corpus.inputs import find_corpus
    from torchmes.runs.spot import load_spotting, spot_corpus

    short = {"sensitivity": sensitivity, "flow": flow, "face": face, "raft_weights": raft_weights}
    settings, learned = load_spotting(preset, config, options.parse_changes(changes), checkpoint, **short)
    corpus = find_corpus(inputs, fps=fps, folder_fps=settings.folder_fps, labels=labels, landmarks=landmarks)
    with options.working(
        corpus, [settings.extraction], out, device=device, store=store, workers=workers, weights=weights
    ) as resources:
        results = spot_corpus(
            corpus, out, settings, resources, report=report, exports=export or (), learned=learned, intensity=intensity
        )
    show_results(results, out)
