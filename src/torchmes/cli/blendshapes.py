"""`torchmes blendshapes` and its subcommands."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from torchmes.cli import options
from torchmes.cli.console import finish, printable, progress_bar, show_results, show_table
from torchmes.errors import SettingsError
from torchmes.run_log import RunLog

if TYPE_CHECKING:
    import pandas as pd

    from torchmes.blendshapes.flame import Bases

app = typer.Typer(no_args_is_help=True, help="Find and analyse expressions in the logs of face trackers.")
_ROWS_SHOWN, _COLUMNS_SHOWN = 30, 10


class Export(StrEnum):
    """The formats that `spot` can also write."""

    elan = "elan"
    curves = "curves"
    megc = "megc"
    clips = "clips"


class Space(StrEnum):
    """What `translate` can give: a headset's channels, or FLAME's values."""

    ovr = "ovr"
    flame = "flame"


Fps = Annotated[
    float | None, Option(metavar="N", help="For logs without times: frames/s of the `frame` column, or of the rows.")
]
Source = Annotated[Path, Argument(help="A folder that `blendshapes spot` wrote, or a table of clips.")]
Reference = Annotated[Path | None, Option(metavar="FILE", help="Another dataset's clips, as channels or FLAME values.")]
BasesFile = Annotated[Path | None, Option("--bases", metavar="FILE", help="An .npz with the FLAME and OVR bases.")]


@app.command()
def spot(
    logs: Annotated[
        list[Path],
        Argument(metavar="LOG...", help="Quest Pro, Live Link Face or MediaPipe tables, or folders of them."),
    ],
    out: options.Out,
    fps: Fps = None,
    neutral: Annotated[
        Path | None, Option(metavar="PATH", help="A log of the face at rest, or a folder with one named like each log.")
    ] = None,
    neutral_s: Annotated[
        tuple[float, float] | None, Option(metavar="FIRST LAST", help="The seconds of each log that show rest.")
    ] = None,
    stimuli: Annotated[
        Path | None, Option(metavar="FILE", help="A table of time_s and emotion; turns the FACS gate on.")
    ] = None,
    labels: options.Labels = None,
    subjects: options.Subjects = None,
    report: Annotated[bool, Option("--report/--no-report", help="Write report.html.")] = True,
    export: Annotated[list[Export] | None, Option(help="Also write this format. Repeatable.")] = None,
    preset: Annotated[str | None, Option(metavar="NAME", help="default or paper.")] = None,
    config: options.Config = None,
    changes: options.Set = None,
    device: options.Device = "auto",
) -> None:
    """Find expressions in blendshape logs.

    \b
      torchmes blendshapes spot session.csv --out results
      torchmes blendshapes spot logs/ --neutral-s 0 60 --stimuli shown.csv --out results
      torchmes blendshapes spot mediapipe.csv --fps 25 --export clips --out results
    """
    from torchmes.blendshapes import load_rules
    from torchmes.devices import devices
    from torchmes.runs.blendshapes import find_logs, spot_logs

    if neutral and neutral_s:
        raise SettingsError("give --neutral or --neutral-s, not both")
    rules = load_rules(preset, config, options.parse_changes(changes))
    corpus = find_logs(logs, fps=fps, labels=labels, subjects=subjects, besides=(neutral, stimuli))
    with progress_bar(len(corpus.recordings)) as progress:
        results = spot_logs(
            corpus,
            out,
            rules,
            neutral=neutral or neutral_s,
            stimuli=stimuli,
            device=devices(device)[0],
            report=report,
            exports=export or (),
            progress=progress,
        )
    show_results(results, out)


@app.command()
def analyse(
    source: Source,
    out: options.Out,
    reference: Reference = None,
    bases: BasesFile = None,
    device: options.Device = "auto",
) -> None:
    """Tabulate emotions, durations, d' and residuals, and compare with another dataset.

    \b
      torchmes blendshapes analyse results --out results/analysis
      torchmes blendshapes analyse results --reference casme2.csv --bases bases.npz --out comparison
    """
    from torchmes.runs import blendshape_analysis

    log = RunLog()
    tables = blendshape_analysis.analyse(source, log, reference=reference, bases=_bases(bases, device))
    _finish(out, "analyse", tables, {"source": source, "reference": reference, "bases": bases}, log)


@app.command()
def tune(
    source: Source,
    out: options.Out,
    calibration: Annotated[list[str], Option(metavar="SUBJECT", help="A subject to search on. Repeatable.")],
    one_subject_per_video: options.OnePerVideo = False,
    reference: Reference = None,
    bases: BasesFile = None,
    device: options.Device = "auto",
) -> None:
    """Search 864 quality filters on some subjects, and apply the best to the others.

    \b
      torchmes blendshapes tune results --calibration p01 --calibration p02 --out tuned
    """
    from torchmes.devices import devices
    from torchmes.runs import blendshape_analysis

    tables = blendshape_analysis.tune(
        source,
        calibration,
        one_subject_per_video=one_subject_per_video,
        reference=reference,
        bases=_bases(bases, device),
        device=devices(device)[0],
    )
    show_table(tables["grid"][:5].round(3), f"The best filters; the first keeps {len(tables['clips'])} other clip(s)")
    given = {
        "source": source,
        "calibration": calibration,
        "one_subject_per_video": one_subject_per_video,
        "reference": reference,
        "bases": bases,
    }
    _finish(out, "tune", tables, given, RunLog())


@app.command()
def translate(
    frames: Annotated[Path, Argument(help="FLAME values per frame (.csv or .npy), or a blendshape log.")],
    out: options.Out,
    to: Annotated[Space, Option(help="The space to translate to.")],
    bases: Annotated[Path, Option(metavar="FILE", help="An .npz with the FLAME and OVR bases.")],
    neutral: Annotated[
        Path | None, Option(metavar="FILE", help="Frames of the face at rest, in the same form.")
    ] = None,
    fps: Fps = None,
    device: options.Device = "auto",
) -> None:
    """Translate FLAME values to OVR channels, or back.

    \b
      torchmes blendshapes translate tracked.npy --to ovr --bases bases.npz --fps 30 --out translated
    """
    from torchmes.blendshapes.flame import Bases
    from torchmes.devices import devices
    from torchmes.runs.blendshape_translation import flame_to_ovr, ovr_to_flame

    direction = flame_to_ovr if to == Space.ovr else ovr_to_flame
    tables = direction(frames, Bases.read(bases, devices(device)[0]), neutral=neutral, fps=fps)
    given = {"frames": frames, "to": to, "bases": bases, "neutral": neutral, "fps": fps}
    _finish(out, "translate", tables, given, RunLog())


@app.command()
def hit_rates(
    ratings: Annotated[Path, Argument(help="A table with stimulus, target and reported: a row per viewing.")],
    out: options.Out,
) -> None:
    """How often each stimulus drew the emotion it was meant to.

    \b
      torchmes blendshapes hit-rates pilot.csv --out pilot
    """
    from torchmes.blendshapes import summaries

    _finish(out, "hit-rates", {"hit_rates": summaries.hit_rates(ratings)}, {"ratings": ratings}, RunLog())


def _bases(path: Path | None, device: str) -> "Bases | None":
    from torchmes.blendshapes.flame import Bases
    from torchmes.devices import devices

    chosen = devices(device)[0]
    return Bases.read(path, chosen) if path else None


def _finish(out: Path, command: str, tables: "dict[str, pd.DataFrame]", given: dict[str, object], log: RunLog) -> None:
    """Write the `tables`, print the small ones, and exit with the log's status."""
    from torchmes.runs.blendshape_analysis import write_tables

    write_tables(out, command, tables, given, log)
    for name, table in tables.items():
        if 0 < len(table) <= _ROWS_SHOWN and table.shape[1] <= _COLUMNS_SHOWN:
            show_table(table.round(4), name.replace("_", " ").capitalize())
    print(f"\nWrote {', '.join(f'{name}.csv' for name in tables)} in {printable(out)}")
    finish(log)
