"""The steps of a run, from its inputs to its folder."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from torchmes.config import as_dict
from torchmes.devices import devices
from torchmes.intensity import Intensity, IntensitySettings, estimate
from torchmes.intensity.inputs import find_sequences
from torchmes.intensity.study import Take
from torchmes.intensity.tables import SEQUENCE_TABLES, sequence_tables
from torchmes.io.files import file_name, write_bytes
from torchmes.io.output import OutputFolder
from torchmes.io.tables import write_table
from torchmes.limits import checked_fps
from torchmes.report.intensity import sequence_plot
from torchmes.run_log import RunLog
from torchmes.runs.intensity.labelling import Labelling
from torchmes.runs.intensity.loading import Progress, load_takes
from torchmes.runs.intensity.request import Request
from torchmes.runs.intensity.uses import ALIGNED_FILE, Uses

COMMAND = "intensity"
PLOTS_FOLDER = "plots"
_LEAST_FRAMES = 3  # a transition needs a frame on each side
_FAINT_RADII = 0.03  # a still face on video measures 0.02, and a broad smile 0.18


@dataclass(eq=False)
class IntensityRun:
    """What there is to tell of a run."""

    log: RunLog
    sequences: pd.DataFrame = field(default_factory=pd.DataFrame)
    """A row for each sequence that was analysed."""
    summaries: dict[str, pd.DataFrame] = field(default_factory=dict)
    """By title."""
    written: list[str] = field(default_factory=list)
    """The run's files, by their paths within its folder."""


def run_intensity(
    paths: Sequence[Path],
    out: Path,
    settings: IntensitySettings,
    request: Request,
    *,
    device: str = "auto",
    progress: Progress = lambda video, share: None,
) -> IntensityRun:
    """Estimate, run the uses that were asked for, and write `out`. If nothing can be analysed, nothing is written.

    Args:
        paths: Videos, landmark files, and folders of either. BU-4DFE's root turns on the triangle, alignment and
            clusters by itself.
        out: The folder to write.
        settings: The method's.
        request: The other options.
        device: `auto`, `cpu` or `cuda:N`.
        progress: Is called as the inputs are read.
    """
    target = devices(device)[0]
    checked_fps(request.fps)
    inputs, failures = find_sequences(paths, ignored=request.files)
    is_bu4dfe = all(one.subject for one in inputs)
    log = RunLog(failures=failures)
    with OutputFolder(out, COMMAND, log=log, inputs=[*request.files, *(one.path for one in inputs)]) as folder:
        folder.check_free(*(f"{stem}.csv" for stem in SEQUENCE_TABLES))
        labelling = Labelling(request, log)
        takes = load_takes(inputs, request, log, progress)
        labelling.apply(takes)
        takes, found = _estimated(takes, settings, target, log)
        if not takes:
            return IntensityRun(log)
        _note_doubts(takes, found, settings, log)

        uses = Uses(takes, found, settings, log, sequence_tables(takes, found))
        uses.follow_units(target)
        if request.truth or is_bu4dfe:
            uses.score(request.truth or "triangle", published=is_bu4dfe)
        if request.align or is_bu4dfe:
            with log.attempt():
                uses.align()
        if request.cluster or request.emotions or is_bu4dfe:
            with log.attempt():
                uses.cluster()
        _write(folder, uses, request)
    return IntensityRun(log, uses.tables["sequences"], uses.summaries, folder.written)


def _estimated(
    takes: Sequence[Take], settings: IntensitySettings, device: torch.device, log: RunLog
) -> tuple[list[Take], list[Intensity]]:
    """The takes that show a face for long enough, and their intensities."""
    found = estimate(
        [take.landmarks.points for take in takes],
        rate_hz=[take.rate_hz for take in takes],
        approximations=[take.approximation for take in takes],
        neutrals=[take.neutral for take in takes],
        settings=settings,
        device=device,
    )
    kept_takes, kept = [], []
    for take, one in zip(takes, found, strict=True):
        if len(one.rows) < _LEAST_FRAMES:
            cause = f"has {len(one.rows)} frame(s) with a face, and intensity needs {_LEAST_FRAMES}"
            log.failures[take.video] = f"{take.landmarks.path}: is too short, as it {cause}"
        else:
            log.done.add(take.video)
            kept_takes.append(take)
            kept.append(one)
    return kept_takes, kept


def _note_doubts(takes: Sequence[Take], found: Sequence[Intensity], settings: IntensitySettings, log: RunLog) -> None:
    """One note for each doubt, however many sequences it concerns."""
    untimed, faint, guessed = [], [], []
    for take, one in zip(takes, found, strict=True):
        if take.landmarks.fps is None:
            untimed.append(take.video)
        if one.size < _FAINT_RADII:
            faint.append(take.video)
        is_unguided = settings.shape == "auto" and take.neutral is None and take.approximation is None
        if is_unguided and one.shape == "rise":
            guessed.append(take.video)
    doubts = {
        "no frame rate, so time_s is blank; give it with --fps": untimed,
        "hardly any movement, so the curve may be noise": faint,
        "one transition, taken as a rise; if it starts in the expression, use --neutral or --set shape=fall": guessed,
    }
    for doubt, videos in doubts.items():
        if videos:
            others = f" and {len(videos) - 1} more" if len(videos) > 1 else ""
            log.note(f"{videos[0]}{others}: {doubt}")


def _write(folder: OutputFolder, uses: Uses, request: Request) -> None:
    for stem, table in uses.tables.items():
        write_table(folder / f"{stem}.csv", table)
    if uses.aligned_file:
        write_bytes(folder / ALIGNED_FILE, uses.aligned_file)
    if request.plots:
        _write_plots(folder, uses)
    inputs = {
        take.video: {"path": take.landmarks.path.absolute(), "fps": take.landmarks.fps, "rows": one.length}
        for take, one in zip(uses.takes, uses.found, strict=True)
    }
    folder.commit({"settings": as_dict(uses.settings), "options": asdict(request), "inputs": inputs}, outdates=["*"])


def _write_plots(folder: OutputFolder, uses: Uses) -> None:
    for stem, plot in uses.plots.items():
        plot.save(folder / f"{stem}.svg")
    for take, found, baseline in zip(uses.takes, uses.found, uses.baseline, strict=True):
        if take.landmarks.time_s is None:
            title = f"{take.video} (times assume {take.rate_hz:.3g} rows/s)"
            time_s = np.arange(found.length) / take.rate_hz
        else:
            title = take.video
            time_s = pd.Series(take.landmarks.time_s).interpolate().bfill().to_numpy()
        plot = sequence_plot(found, time_s, title=title, baseline=baseline, units=uses.units.get(take.video, {}))
        plot.save(folder / f"{PLOTS_FOLDER}/{file_name(take.video, '.svg')}")
