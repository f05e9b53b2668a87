"""Options that several commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from torchmes.cli.console import progress_bar
from torchmes.errors import SettingsError

if TYPE_CHECKING:
    from torchmes.corpus.inputs import Corpus
    from torchmes.extraction.runner import Resources
    from torchmes.motion.settings import Extraction


class Export(StrEnum):
    """What `--export` takes."""

    elan = "elan"
    curves = "curves"
    megc = "megc"


Inputs = Annotated[
    list[Path],
    Argument(
        metavar="INPUT...", help="Videos, frame folders, folders of either, or a dataset's root.", show_default=False
    ),
]
Out = Annotated[Path, Option(metavar="DIR", help="The folder to write to.", show_default=False)]
Preset = Annotated[str | None, Option(metavar="NAME", help="default, paper, casme-sq, samm-lv or casme-ii.")]
Config = Annotated[Path | None, Option(metavar="FILE", help="YAML settings, applied over the preset.")]
Set = Annotated[list[str] | None, Option("--set", metavar="NAME=VALUE", help="Change one setting. Repeatable.")]
Flow = Annotated[str | None, Option(metavar="NAME", help="tvl1 (the default), tvl1-reference, raft or opencv.")]
RaftWeights = Annotated[Path | None, Option(metavar="FILE", help="Weights for --flow raft, in place of torchvision's.")]
Fps = Annotated[
    float | None, Option(metavar="N", help="The frame rate. Frame folders need it; it overrides a video's own.")
]
Face = Annotated[int | None, Option(metavar="N", help="Follow the N-th face from the left, not the largest.")]
Labels = Annotated[Path | None, Option(metavar="FILE", help="A labels table or a dataset's workbook.")]
Subjects = Annotated[Path | None, Option(metavar="FILE", help="A table of video and subject, if the labels lack them.")]
Exclude = Annotated[Path | None, Option(metavar="FILE", help="Stretches to leave out: video, start_s, end_s.")]
OnePerVideo = Annotated[
    bool, Option("--one-subject-per-video", help="Each video without a known subject shows another person.")
]
SpotterName = Annotated[
    str | None,
    Option("--spotter", metavar="NAME", help="default, paper, mdmd, of-fd, fixed-rf, or the class path of your own."),
]
Checkpoint = Annotated[Path | None, Option(metavar="FILE", help="Spot with a model from `torchmes train`.")]
Landmarks = Annotated[
    Path | None, Option(metavar="PATH", help="Your own 68 points: a .npy or .csv file, or a folder with one per video.")
]
Device = Annotated[str, Option(metavar="D", help="auto (every GPU, else the CPU), cpu or cuda:N.")]
Store = Annotated[
    Path | None, Option(metavar="DIR", help="Keep motion here, to share it between runs. [default: OUT/motion]")
]
Workers = Annotated[
    int | None, Option(metavar="N", min=0, max=1024, help="Processes that decode and crop; 0 uses threads.")
]
Weights = Annotated[Path | None, Option(metavar="DIR", help="A folder with the face models; see `torchmes weights`.")]
Exports = Annotated[list[Export] | None, Option("--export", help="Also write this format. Repeatable.")]
WithReport = Annotated[bool, Option("--report/--no-report", help="Write report.html, which shows faces.")]
Protocol = Annotated[str, Option(metavar="NAME", help="default, paper, paper-table5 or megc2020.")]


def parse_changes(pairs: list[str] | None) -> dict[str, Any]:
    """The `pairs` of `--set NAME=VALUE` by name, with each value read as YAML."""
    import yaml

    changes = {}
    for pair in pairs or ():
        try:
            name, value = pair.split("=", 1)
            changes[name.strip()] = yaml.safe_load(value)
        except (ValueError, yaml.YAMLError):
            raise SettingsError(f"--set {pair}: expected NAME=VALUE, such as default.sensitivity=1.5") from None
    return changes


@contextmanager
def working(
    corpus: "Corpus",
    extractions: "list[Extraction]",
    out: Path,
    *,
    device: str,
    store: Path | None = None,
    workers: int | None = None,
    weights: Path | None = None,
) -> "Iterator[Resources]":
    """The run's resources, under a progress bar. In a cluster, ranks above 0 do their share here, and exit."""
    from torchmes.devices import devices
    from torchmes.extraction.cluster import extract_share
    from torchmes.extraction.runner import Resources

    with progress_bar(len(corpus.recordings)) as progress:
        resources = Resources(
            devices(device), workers=workers, store=store or out / "motion", weights=weights, progress=progress
        )
        if not extract_share(corpus.recordings, extractions, resources):
            raise typer.Exit
        yield resources
