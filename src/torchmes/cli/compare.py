from pathlib import Path
from typing import Annotated

from typer import Option

from torchmes.cli import options
from torchmes.cli.console import finish, printable, show_table
from torchmes.cli.train import Corpus, Recipes, Seed, say


def compare(
    corpus: Corpus,
    out: options.Out,
    methods: Annotated[
        list[str] | None, Option(metavar="A,B", help="Such as default,learned,of-fd; also class paths and checkpoints.")
    ] = None,
    quick: Annotated[bool, Option("--quick", help="3 folds, fewer epochs, and TV-L1 flow for MDMD.")] = False,
    folds: Annotated[int | None, Option(metavar="K", help="K folds by subject. [default: one per subject]")] = None,
    test: Annotated[
        Path | None, Option(metavar="CORPUS", help="Train on all of CORPUS and predict this one, labelled or not.")
    ] = None,
    seed: Seed = None,
    config: Recipes = None,
    changes: options.Set = None,
    fps: options.Fps = None,
    labels: options.Labels = None,
    subjects: options.Subjects = None,
    one_subject_per_video: options.OnePerVideo = False,
    device: options.Device = "auto",
    store: options.Store = None,
    workers: options.Workers = None,
    weights: options.Weights = None,
) -> None:
    """Score our spotters and the published ones on the same subjects. What has finished is not run again.

    \b
      torchmes compare corpus/ --quick --out comparison
      torchmes compare CASME_sq/ --methods default,learned,of-fd --out comparison
      torchmes compare CASME_sq/ --test SAMM_longvideos/ --out across
    """
    from torchmes.baselines.experiment import load_experiment
    from torchmes.corpus.inputs import find_corpus
    from torchmes.runs.compare import compare_methods

    given = {name: value for name, value in {"folds": folds, "training.seed": seed}.items() if value is not None}
    experiment = load_experiment(config, options.parse_changes(changes) | given, quick=quick)
    names = experiment.chosen([name.strip() for listed in methods or () for name in listed.split(",")])
    found = find_corpus(
        [corpus], fps=fps, labels=labels, subjects=subjects, one_subject_per_video=one_subject_per_video
    )
    test_corpus = find_corpus([test], fps=fps, one_subject_per_video=one_subject_per_video) if test else None
    found = found.following(experiment.extraction.face)
    test_corpus = test_corpus and test_corpus.following(experiment.extraction.face)
    with options.working(
        found, [experiment.extraction], out, device=device, store=store, workers=workers, weights=weights
    ) as resources:
        result = compare_methods(found, out, experiment, resources, methods=names, test_corpus=test_corpus, say=say)
    if result.table is not None:
        show_table(result.table)
        print(f"\nWrote results.csv, results.md, results.tex, precision_recall.png and events/ in {printable(out)}")
    elif result.predicted:
        print(f"The test videos have no labels. Wrote each method's predictions in {printable(out / 'events')}")
    finish(result.log)
