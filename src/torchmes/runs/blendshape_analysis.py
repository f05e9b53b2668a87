"""`torchmes blendshapes analyse` and `tune`, without the printing."""

from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from torchmes.blendshapes import summaries
from torchmes.blendshapes.channels import FACE_CHANNELS
from torchmes.blendshapes.clips import MEASURES, patterns_of, read_clips
from torchmes.blendshapes.emotions import BASIC, emotions_in
from torchmes.blendshapes.flame import FLAME_COLUMNS, Bases, to_ovr
from torchmes.blendshapes.statistics import residuals
from torchmes.blendshapes.tuning import passing, search
from torchmes.errors import InputError, SettingsError
from torchmes.evaluation.matching import hitting_pairs, one_to_one
from torchmes.io.finder import plain_text
from torchmes.io.intervals import REQUIRED_COLUMNS, intervals_of
from torchmes.io.number_writing import write_number_table
from torchmes.io.output import OutputFolder
from torchmes.io.tables import read_table, write_table
from torchmes.review.answers import LABELS_FILE, REVIEW_FOLDER
from torchmes.run_log import RunLog
from torchmes.runs.results import CANDIDATES_FILE

Tables = dict[str, pd.DataFrame]
"""By file stem."""
MAX_CLIPS = 50_000
_DECIMALS = 6
_PER_FRAME = ("ovr", "flame")  # the tables of `translate`, which are long and hold only numbers


def write_tables(out: Path, command: str, tables: Tables, options: Mapping[str, object], log: RunLog) -> None:
    """Write an analysis into its folder.

    Args:
        out: The folder.
        command: The word after `blendshapes`.
        tables: What it found.
        options: For the record. The paths among them are inputs, which are never replaced.
        log: The run's.
    """
    inputs = [value for value in options.values() if isinstance(value, Path)]
    with OutputFolder(out, f"blendshapes {command}", log=log, inputs=inputs) as folder:
        for stem, table in tables.items():
            write = write_number_table if stem in _PER_FRAME else write_table
            write(folder / f"{stem}.csv", table.round(_DECIMALS))
        folder.commit({"settings": options, "tables": list(tables)}, outdates=["*.csv"])


def analyse(source: Path, log: RunLog, *, reference: Path | None = None, bases: Bases | None = None) -> Tables:
    """Every table that the inputs allow.

    Args:
        source: A folder that `blendshapes spot` wrote, or a table of clips.
        log: It gets the notes.
        reference: Another dataset's clips, in either form, to compare with.
        bases: For clips that hold FLAME's values, and for comparing in FLAME's space.
    """
    clips = _read(source, bases)
    if clips.empty:
        raise InputError(f"{source}: holds no micro-expressions")
    if (reviewed := source / REVIEW_FOLDER / LABELS_FILE).is_file():
        clips = clips.assign(self_report=_reviewed_emotions(clips, reviewed))
    datasets = {"clips": clips}
    if reference:
        datasets["reference"] = _read(reference, bases)

    tables = {"emotions": summaries.emotion_table(clips.emotion)}
    if {"onset_s", "offset_s", "samples"} <= set(clips):
        tables["durations"] = summaries.duration_table(clips)
    if "self_report" in clips:
        tables |= _self_report_tables(clips, log)
    tables |= _pattern_tables(datasets, bases)
    for own in datasets.values():
        if len(own) and {FLAME_COLUMNS[0], "action_units"} <= set(own):
            tables["retention"] = summaries.retention_table(own.action_units, patterns_of(own))
    return tables


def tune(
    source: Path,
    calibration: Collection[str],
    *,
    one_subject_per_video: bool = False,
    reference: Path | None = None,
    bases: Bases | None = None,
    device: torch.device | str = "cpu",
) -> Tables:
    """Search for the best quality filter on some subjects, and give the other subjects' clips that pass it.

    Args:
        source: A folder that `blendshapes spot` wrote, or its table of candidates.
        calibration: The subjects to search on.
        one_subject_per_video: Each log whose subject is not known is of another person, who goes by its name.
        reference: Clips whose patterns are the ideal, in place of the FACS prototypes.
        bases: For a reference that holds FLAME's values.
        device: Where to search.
    """
    candidates = _read(source, bases, tunable=True)
    if lacking := [name for name in MEASURES if name not in candidates]:
        raise InputError(f"{source}: has no column(s) {', '.join(lacking)}")
    candidates = candidates[candidates.emotion.isin(BASIC)]
    candidates = _with_subjects(candidates, source, one_subject_per_video)
    chosen = [plain_text(subject) for subject in calibration]
    if unknown := sorted(set(chosen) - set(candidates.subject)):
        raise InputError(f"{source}: subject {unknown[0]!r} has no candidate with a basic emotion; spot with --stimuli")

    is_calibration = candidates.subject.isin(chosen)
    ideal = _read(reference, bases) if reference else None
    grid = search(candidates[is_calibration], ideal, device=device)
    if np.isnan(grid.objective[0]):
        raise InputError(f"{source}: the calibration subjects have too few candidates, or of only one emotion")
    others = candidates[~is_calibration].drop(columns=["reason", "tunable"], errors="ignore")
    passes_best = passing(others, grid[:1])[0].numpy()
    return {"grid": grid, "clips": others[passes_best]}


def _read(source: Path, bases: Bases | None, *, tunable: bool = False) -> pd.DataFrame:
    """A table of clips with channels. Of a run's candidates, its micro-expressions, or all that a filter may keep."""
    path = source / CANDIDATES_FILE if source.is_dir() else source
    clips = read_clips(path)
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


def _reviewed_emotions(clips: pd.DataFrame, path: Path) -> pd.Series:
    """The emotion that the review page holds for each clip. It is blank for one that was not answered."""
    table = read_table(path, required=(*REQUIRED_COLUMNS, "emotion"))
    emotions = emotions_in(table, "emotion").tolist()
    reports = pd.Series("", clips.index)
    for label, clip in one_to_one(*hitting_pairs(clips, intervals_of(table))).items():
        reports[clip] = emotions[label]
    return reports


def _self_report_tables(clips: pd.DataFrame, log: RunLog) -> Tables:
    """Of the clips that have a self-report. To count the others would make every share depend on how many were seen."""
    answered = clips[clips.self_report != ""]
    if left_out := len(clips) - len(answered):
        log.note(f"{left_out} of {len(clips)} clips have no self-report, so the tables of self-reports leave them out")
    if answered.empty:
        return {}
    return {
        "self_reports": summaries.emotion_table(answered.self_report),
        "agreement": summaries.agreement_table(answered.emotion, answered.self_report),
    }


def _pattern_tables(datasets: Mapping[str, pd.DataFrame], bases: Bases | None) -> Tables:
    """Those that relate patterns to emotions, and so take only the clips with a label."""
    labelled = {name: clips[clips.emotion != ""] for name, clips in datasets.items()}
    labelled = {name: clips for name, clips in labelled.items() if len(clips)}
    tables = {}
    if labelled:
        tables["separation"] = summaries.separation_table(labelled)
    if "clips" in labelled:
        ours = labelled["clips"]
        tables["residuals"] = residuals(patterns_of(ours), ours.emotion).reset_index()
        if "reference" in labelled:
            tables["comparison"] = summaries.comparison_table(ours, labelled["reference"], bases)
    return tables


def _with_subjects(candidates: pd.DataFrame, source: Path, one_subject_per_video: bool) -> pd.DataFrame:
    """Every candidate's subject must be known. A guess could apply the filter to a person that it was tuned on."""
    blank = pd.Series("", candidates.index)
    subjects = candidates.get("subject", blank)
    videos = candidates.get("video", blank)
    if one_subject_per_video:
        subjects = subjects.mask(subjects == "", videos)
    if (subjects == "").any():
        example = videos[subjects == ""].iloc[0]
        raise InputError(
            f"{source}: does not say whose {f'log {example!r}' if example else 'each clip'} is, so one person could be "
            "both calibrated and tested on. Spot with --subjects or with a subject column in the stimuli, or pass "
            "--one-subject-per-video if each log is of another person"
        )
    return candidates.assign(subject=subjects.map(plain_text))
