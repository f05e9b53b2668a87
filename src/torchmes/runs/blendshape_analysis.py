"""`torchmes blendshapes analyse`, `tune` and `translate`, without the printing. Each gives its tables by name."""

from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from torchmes.blendshapes import read_log, summaries
from torchmes.blendshapes.baseline import find_baseline
from torchmes.blendshapes.channels import CHANNELS, FACE_CHANNELS
from torchmes.blendshapes.clips import MEASURES, patterns_of, read_clips
from torchmes.blendshapes.emotions import BASIC, emotions_in
from torchmes.blendshapes.flame import FLAME_COLUMNS, Bases, Translation, read_flame, to_flame, to_ovr
from torchmes.blendshapes.statistics import residuals
from torchmes.blendshapes.tuning import passing, search
from torchmes.errors import InputError, OutputError, SettingsError
from torchmes.evaluation.matching import hitting_pairs, one_to_one
from torchmes.io.intervals import REQUIRED_COLUMNS, intervals_of
from torchmes.io.output import OutputFolder
from torchmes.io.run_record import RUN_FILE
from torchmes.io.tables import read_table, write_table
from torchmes.review.answers import LABELS_FILE, REVIEW_FOLDER
from torchmes.run_log import RunLog
from torchmes.runs.results import CANDIDATES_FILE

Tables = dict[str, pd.DataFrame]
MAX_CLIPS = 50_000


def write_tables(out: Path, command: str, tables: Mapping[str, pd.DataFrame], **given: object) -> RunLog:
    """Write the `tables` of this `command` into `out`. `given` are its options; the paths among them are inputs."""
    if (out / "events.csv").exists() and (out / RUN_FILE).exists():
        raise OutputError(f"{out}: holds a run's events, whose {RUN_FILE} would be lost; use a folder of its own")
    inputs = [value for value in given.values() if isinstance(value, Path)]
    with OutputFolder(out, f"blendshapes {command}", inputs=inputs) as folder:
        for name, table in tables.items():
            write_table(folder / f"{name}.csv", table.round(6))
        folder.commit({"settings": given, "tables": list(tables)}, outdates=["*.csv"])
    return folder.log


def _read(source: Path, bases: Bases | None, *, tunable: bool = False) -> pd.DataFrame:
    """A table of clips with channels. Of a run's candidates, its micro-expressions, or all that a filter may keep."""
    clips = read_clips(path := source / CANDIDATES_FILE if source.is_dir() else source)
    if tunable and "tunable" in clips:
        clips = clips[clips.tunable.str.casefold() == "true"]
    elif {"kind", "reason"} <= set(clips):
        clips = clips[(clips.kind == "micro") & (clips.reason == "")]
    if len(clips) > MAX_CLIPS:
        raise InputError(f"{path}: has {len(clips):,} clips, more than the supported {MAX_CLIPS:,}")
    if FLAME_COLUMNS[0] in clips:
        if bases is None:
            raise SettingsError(f"{path}: holds FLAME's values, which need --bases")
        weights = to_ovr(patterns_of(clips, FLAME_COLUMNS), bases).values.cpu().numpy()
        clips = clips.join(pd.DataFrame(weights[:, : len(FACE_CHANNELS)], clips.index, FACE_CHANNELS))
    return clips.reset_index(drop=True)


def _self_reports(clips: pd.DataFrame, path: Path) -> pd.Series:
    """The emotion that the review page holds for each clip."""
    table, reports = read_table(path, required=(*REQUIRED_COLUMNS, "emotion")), pd.Series("", clips.index)
    emotions = emotions_in(table, "emotion").tolist()
    for label, clip in one_to_one(*hitting_pairs(clips, intervals_of(table))).items():
        reports[clip] = emotions[label]
    return reports


def analyse(source: Path, *, reference: Path | None = None, bases: Bases | None = None) -> Tables:
    """Every table that the inputs allow. `source` is a run's folder or a table of clips."""
    clips = _read(source, bases)
    if clips.empty:
        raise InputError(f"{source}: holds no micro-expressions")
    if (reviewed := source / REVIEW_FOLDER / LABELS_FILE).is_file():
        clips = clips.assign(self_report=_self_reports(clips, reviewed))
    tables = {"emotions": summaries.emotion_table(clips.emotion)}
    if {"onset_s", "offset_s", "samples"} <= set(clips):
        tables["durations"] = summaries.duration_table(clips)
    if "self_report" in clips:
        tables["self_reports"] = summaries.emotion_table(clips.self_report)
        tables["agreement"] = summaries.agreement_table(clips.emotion, clips.self_report)
    theirs = _read(reference, bases) if reference else clips[:0]
    named = {"clips": clips, "reference": theirs}
    labelled = {name: own[own.emotion != ""] for name, own in named.items() if (own.emotion != "").any()}
    if labelled:
        tables["separation"] = summaries.separation_table(labelled)
    if (ours := labelled.get("clips")) is not None:
        tables["residuals"] = residuals(patterns_of(ours), ours.emotion).reset_index()
        if "reference" in labelled:
            tables["comparison"] = summaries.comparison_table(ours, labelled["reference"], bases)
    for own in named.values():
        if len(own) and {FLAME_COLUMNS[0], "action_units"} <= set(own):
            tables["retention"] = summaries.retention_table(own.action_units, patterns_of(own))
    return tables


def tune(
    source: Path,
    calibration: Collection[str],
    *,
    reference: Path | None = None,
    bases: Bases | None = None,
    device: torch.device | str = "cpu",
) -> Tables:
    """Search on the `calibration` subjects, and give the other subjects' clips that pass the winner."""
    candidates = _read(source, bases, tunable=True)
    if lacking := [name for name in ("subject", *MEASURES) if name not in candidates]:
        raise InputError(f"{source}: has no column(s) {', '.join(lacking)}")
    candidates = candidates[candidates.emotion.isin(BASIC)]
    if unknown := sorted(set(calibration) - set(candidates.subject)):
        raise InputError(f"{source}: subject {unknown[0]!r} has no candidate with a basic emotion; spot with --stimuli")
    held_out = candidates.subject.isin(list(calibration))
    grid = search(candidates[held_out], _read(reference, bases) if reference else None, device=device)
    if np.isnan(grid.objective[0]):
        raise InputError(f"{source}: the calibration subjects have too few candidates, or of only one emotion")
    rest = candidates[~held_out].drop(columns=["reason", "tunable"], errors="ignore")
    return {"grid": grid, "clips": rest[passing(rest, grid[:1])[0].numpy()]}


def flame_to_ovr(path: Path, bases: Bases, *, neutral: Path | None = None, fps: float | None = None) -> Tables:
    """Rest is the mean of the `neutral` frames, or else FLAME's zero. With `fps`, `ovr` is a log that `spot` reads."""
    values = read_flame(path)
    translation = to_ovr(values - read_flame(neutral).mean(0) if neutral else values, bases)
    frames = np.arange(len(values))
    return _translated("ovr", translation, CHANNELS, {"frame": frames} | ({"time_s": frames / fps} if fps else {}))


def ovr_to_flame(path: Path, bases: Bases, *, neutral: Path | None = None, fps: float | None = None) -> Tables:
    """Rest is the mean of the `neutral` log, or else estimated."""
    log = read_log(path, fps=fps)
    baseline = find_baseline(log.values, log.rate_hz, read_log(neutral, fps=fps).values if neutral else None)
    translation = to_flame(log.values, bases, baseline=baseline.levels[baseline.block_of(torch.arange(len(log)))])
    return _translated("flame", translation, FLAME_COLUMNS, {"frame": log.rows[:, 0], "time_s": log.time_s})


def _translated(name: str, translation: Translation, columns: tuple[str, ...], keys: dict[str, np.ndarray]) -> Tables:
    values = pd.DataFrame(translation.values.cpu().numpy(), columns=columns)
    fit = pd.DataFrame({"frames": [len(values)], "r2": translation.r2, "rmse": translation.rmse})
    return {name: pd.DataFrame(keys).join(values), "fit": fit}
