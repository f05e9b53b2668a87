from pathlib import Path
from typing import Annotated

from typer import Option

from torchmes.cli import options
from torchmes.cli.console import finish, printable, show_table

_SETTINGS_SHOWN = 30


def sweep(
    inputs: options.Inputs,
    out: options.Out,
    config: Annotated[
        Path | None, Option(metavar="FILE", help="The grid. Without it, the spotter's main threshold.")
    ] = None,
    preset: options.Preset = None,
    spotter: options.SpotterName = None,
    checkpoint: options.Checkpoint = None,
    fps: options.Fps = None,
    labels: options.Labels = None,
    subjects: options.Subjects = None,
    one_subject_per_video: options.OnePerVideo = False,
    landmarks: options.Landmarks = None,
    device: options.Device = "auto",
    store: options.Store = None,
    workers: options.Workers = None,
    weights: options.Weights = None,
) -> None:
    """Score a grid of settings on a labelled corpus.

    \b
      torchmes sweep corpus/ --out sweep
      torchmes sweep CASME_sq/ --config configs/paper/table2.yaml --store motion --out table2
    """
    from torchmes.corpus.inputs import find_corpus
    from torchmes.report.sweep import f1_by_kind
    from torchmes.runs.sweep import sweep_corpus
    from torchmes.runs.sweep_plan import read_plan

    plan = read_plan(config, preset, spotter=spotter, checkpoint=checkpoint)
    corpus = find_corpus(
        inputs,
        fps=fps,
        labels=labels,
        landmarks=landmarks,
        subjects=subjects,
        one_subject_per_video=one_subject_per_video,
    )
    settings = plan.expanded(corpus, config)
    corpus = corpus.with_folder_fps(next(iter(settings.values())).folder_fps)
    extractions = list(dict.fromkeys(one.extraction for one in settings.values()))
    if len({one.face for one in extractions}) == 1:
        corpus = corpus.following(extractions[0].face)
    with options.working(
        corpus, extractions, out, device=device, store=store, workers=workers, weights=weights
    ) as resources:
        swept = sweep_corpus(corpus, out, plan, settings, resources)
    if swept.results.inputs:
        if len(settings) <= _SETTINGS_SHOWN:
            show_table(f1_by_kind(swept.table), printable(plan.title))
        if swept.picked is not None:
            picked = f1_by_kind(swept.picked)
            advice = "report the leave-one-subject-out score" if len(picked) > 1 else "tuned on these videos"
            show_table(picked, f"Picked (in best.yaml); {advice}")
        print(f"\nWrote sweep.csv, sweep.md and sweep.png for {len(settings)} setting(s) in {printable(out)}")
    finish(swept.results.log)
