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
    face: Annotated[
        str | None, Option(metavar="N|all", help="Follow the N-th face from the left, or all, not the largest.")
    ] = None,
    fps: options.Fps = None,
    labels: options.Labels = None,
    subjects: options.Subjects = None,
    one_subject_per_video: options.OnePerVideo = False,
    exclude: options.Exclude = None,
    report: options.WithReport = True,
    export: options.Exports = None,
    intensity: Annotated[
        bool, Option("--intensity", help="Add each event's intensity curve and most active points to the report.")
    ] = False,
    spotter: options.SpotterName = None,
    checkpoint: options.Checkpoint = None,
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
    from torchmes.corpus.exclusions import with_exclusions
    from torchmes.corpus.inputs import find_corpus
    from torchmes.registry import spotting_settings
    from torchmes.runs.spot import spot_corpus

    settings = spotting_settings(
        preset,
        config,
        options.parse_changes(changes),
        spotter=spotter,
        checkpoint=checkpoint,
        sensitivity=sensitivity,
        flow=flow,
        face=face,
        raft_weights=raft_weights,
    )
    corpus = find_corpus(
        inputs,
        fps=fps,
        folder_fps=settings.folder_fps,
        labels=labels,
        landmarks=landmarks,
        subjects=subjects,
        one_subject_per_video=one_subject_per_video,
    )
    corpus = with_exclusions(corpus, exclude).following(settings.extraction.face)
    with options.working(
        corpus, [settings.extraction], out, device=device, store=store, workers=workers, weights=weights
    ) as resources:
        results = spot_corpus(
            corpus, out, settings, resources, report=report, exports=export or (), intensity=intensity
        )
    show_results(results, out)
