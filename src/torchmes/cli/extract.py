"""`torchmes extract`."""

from enum import StrEnum
from typing import Annotated

from typer import Option

from torchmes.cli import options
from torchmes.cli.console import finish, printable


class Format(StrEnum):
    """The names in `features.layouts.LAYOUTS`."""

    numpy = "numpy"
    actionformer = "actionformer"
    abpn = "abpn"


def extract(
    inputs: options.Inputs,
    out: options.Out,
    formats: Annotated[
        list[Format] | None,
        Option("--format", help="numpy (the default), actionformer (also OpenTAD) or abpn (also AUW-GCN). Repeatable."),
    ] = None,
    crops: Annotated[bool, Option("--crops", help="Also write the aligned face crops: 16 kB a frame.")] = False,
    dense_flow: Annotated[bool, Option("--dense-flow", help="Also write dense flow: 131 kB a frame.")] = False,
    intensity: Annotated[bool, Option("--intensity", help="Add the intensity curve as a feature.")] = False,
    held_out: Annotated[
        list[str] | None, Option("--test-subject", metavar="NAME", help="ActionFormer's validation subset. Repeatable.")
    ] = None,
    face: options.Face = None,
    fps: options.Fps = None,
    labels: options.Labels = None,
    subjects: options.Subjects = None,
    one_subject_per_video: options.OnePerVideo = False,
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
    """Write features for learned spotters.

    \b
      torchmes extract corpus/ --out features
      torchmes extract CASME_sq/ --format abpn --crops --out features
    """
    from torchmes.corpus.inputs import find_corpus
    from torchmes.runs.extract import extract_corpus
    from torchmes.settings import check_one_face, load_settings

    settings = load_settings(
        preset, config, options.parse_changes(changes), flow=flow, face=face, raft_weights=raft_weights
    )
    check_one_face(settings.extraction, "extract")
    corpus = find_corpus(
        inputs,
        fps=fps,
        folder_fps=settings.folder_fps,
        labels=labels,
        landmarks=landmarks,
        subjects=subjects,
        one_subject_per_video=one_subject_per_video,
    )
    corpus = corpus.following(settings.extraction.face)
    chosen = sorted(set(formats or [Format.numpy]))
    with options.working(
        corpus, [settings.extraction], out, device=device, store=store, workers=workers, weights=weights
    ) as resources:
        results = extract_corpus(
            corpus,
            out,
            settings,
            resources,
            formats=chosen,
            crops=crops,
            dense_flow=dense_flow,
            intensity=intensity,
            held_out=held_out or (),
        )
    if results.inputs:
        pictures = {"crops": crops, "flow": dense_flow}
        folders = [*chosen, *(name for name, is_written in pictures.items() if is_written)]
        print(f"Wrote {'/, '.join(folders)}/ for {len(results.inputs)} video(s) in {printable(out)}")
    finish(results.log)
