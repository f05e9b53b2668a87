"""`torchmes intensity`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from torchmes.cli import options
from torchmes.cli.console import finish, printable, progress_bar, show_table

_SEQUENCES_SHOWN = 20
Inputs = Annotated[
    list[Path],
    Argument(
        metavar="INPUT...",
        help="Videos, OpenFace or py-feat tables, .npy files, folders of .pts or .bnd files, or folders of those.",
        show_default=False,
    ),
]


def intensity(
    inputs: Inputs,
    out: options.Out,
    fps: Annotated[float | None, Option(metavar="N", help="The frame rate; it overrides a file's own.")] = None,
    face: Annotated[int | None, Option(metavar="N", min=1, help="Follow the N-th face from the left.")] = None,
    flat: Annotated[bool, Option("--2d", help="Use 2D points even where there is depth.")] = False,
    approximation: Annotated[
        Path | None, Option(metavar="FILE", help="The expected course, in place of the box: video,frame,intensity.")
    ] = None,
    neutral: Annotated[
        Path | None, Option(metavar="FILE", help="Landmarks of the neutral face, to tell a lone fall from a rise.")
    ] = None,
    truth: Annotated[
        str | None, Option(metavar="NAME|FILE", help="Score against triangle, trapezoid or video,frame,intensity.")
    ] = None,
    align: Annotated[bool, Option("--align", help="Align all sequences in time.")] = False,
    cluster: Annotated[bool, Option("--cluster", help="Find subclusters of the weights.")] = False,
    emotions: Annotated[Path | None, Option(metavar="FILE", help="Cluster within each emotion: video,emotion.")] = None,
    action_units: Annotated[
        Path | None, Option(metavar="FILE", help="Labelled units: video,unit,onset,apex,offset,neutral.")
    ] = None,
    plots: Annotated[bool, Option("--plots/--no-plots", help="Write SVG plots.")] = True,
    config: Annotated[Path | None, Option(metavar="FILE", help="YAML settings.")] = None,
    changes: options.Set = None,
    device: Annotated[str, Option(metavar="D", help="auto, cpu or cuda:N.")] = "auto",
    weights: options.Weights = None,
) -> None:
    """Measure how strong an expression is in each frame, from landmarks.

    \b
      torchmes intensity smile.mp4 --out results
      torchmes intensity openface/ --truth trapezoid --align --cluster --out results
      torchmes intensity BU-4DFE/ --out results
    """
    from torchmes.config import load
    from torchmes.intensity import IntensitySettings
    from torchmes.runs.intensity.request import Request
    from torchmes.runs.intensity.run import PLOTS_FOLDER, run_intensity

    settings = load(IntensitySettings(), config, options.parse_changes(changes))
    request = Request(
        fps=fps,
        face=face,
        flat=flat,
        approximation=approximation,
        neutral=neutral,
        truth=truth,
        align=align,
        cluster=cluster,
        emotions=emotions,
        action_units=action_units,
        plots=plots,
        weights=weights,
    )
    # A folder's sequences are not counted yet, so the bar shows shares of the whole run.
    with progress_bar(len(inputs)) as advance:
        run = run_intensity(
            inputs, out, settings, request, device=device, progress=lambda name, part: advance(name, part * len(inputs))
        )
    if run.written:
        if len(run.sequences) <= _SEQUENCES_SHOWN:
            show_table(run.sequences)
        for title, table in run.summaries.items():
            show_table(table, title)
        plots_folder = f"{PLOTS_FOLDER}/"
        names = {plots_folder if name.startswith(plots_folder) else name for name in run.written}
        print(f"\n{len(run.sequences)} sequence(s). Wrote {', '.join(sorted(names))} in {printable(out)}")
    finish(run.log)
