from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from torchmes.cli import options
from torchmes.cli.console import complain, finish, printable, show_table

Corpus = Annotated[
    Path, Argument(metavar="CORPUS", help="A dataset's root, or videos with a labels.csv.", show_default=False)
]
Recipes = Annotated[Path | None, Option("--config", metavar="FILE", help="YAML that changes or adds methods.")]
Seed = Annotated[int | None, Option(metavar="N", help="Seeds folds, weights and batches. [default: 0]")]


def say(text: str) -> None:
    """Tell the user of a step, described by `text`."""
    complain("step", text)


def train(
    corpus: Corpus,
    out: options.Out,
    method: Annotated[str, Option(metavar="NAME", help="learned, a baseline, or one that --config adds.")] = "learned",
    epochs: Annotated[int | None, Option(metavar="N", help="In place of the method's own number.")] = None,
    processes: Annotated[int | None, Option(metavar="N", help="Fit by DDP, on N GPUs or in N CPU processes.")] = None,
    precision: Annotated[str | None, Option(metavar="P", help="32-true (the default), bf16-mixed or 16-mixed.")] = None,
    seed: Seed = None,
    config: Recipes = None,
    changes: options.Set = None,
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
    """Fit a spotter to labelled videos. The same command resumes a run that was stopped.

    \b
      torchmes train corpus/ --out model
      torchmes spot new.mp4 --checkpoint model/model.safetensors --out results
    """
    from torchmes.baselines.experiment import load_experiment
    from torchmes.config import changed
    from torchmes.corpus.inputs import find_corpus
    from torchmes.devices import devices
    from torchmes.extraction.runner import Resources
    from torchmes.launch import leads
    from torchmes.learning.fitting import MODEL_FILE
    from torchmes.runs.train import train_model

    short = {"processes": processes, "precision": precision, "seed": seed}
    given = {f"training.{name}": value for name, value in short.items() if value is not None}
    experiment = load_experiment(config, options.parse_changes(changes) | given)
    experiment.recipe(method)
    if epochs is not None:
        experiment = changed(experiment, {f"methods.{method}.epochs": epochs})
    found = find_corpus(
        [corpus],
        fps=fps,
        labels=labels,
        landmarks=landmarks,
        subjects=subjects,
        one_subject_per_video=one_subject_per_video,
    )
    found = found.following(experiment.extraction.face)
    # Not `options.working`, which ends every process but the first: under DDP all of them train.
    resources = Resources(devices(device), workers=workers, store=store or out / "motion", weights=weights)
    data, scores = train_model(found, out, experiment, method, resources, say=say if leads() else lambda text: None)
    if not leads():
        return
    if scores is not None:
        show_table(scores.round(3), "Score on the training videos, which flatters; torchmes compare holds subjects out")
        print(f"\nWrote {MODEL_FILE} in {printable(out)}")
    finish(data.log)
