"""`torchmes summarize`, without the printing."""

import glob
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from torchmes.corpus.subjects import read_subjects
from torchmes.errors import OutputError, SettingsError
from torchmes.io.output import OutputFolder
from torchmes.io.tables import plain_name, write_table
from torchmes.report.summary import MOST_CONDITIONS, write_summary_plot
from torchmes.review.outcome import coders, reviewed_events
from torchmes.run_log import RunLog
from torchmes.study.run_folder import RunFolder, read_run_folder
from torchmes.study.summary import FIRST_COLUMNS, summary_table
from torchmes.study.windows import read_windows, whole_videos

_RUN_FILES = ("events.csv", "unusable.csv", "speech.csv", "scores.csv", "candidates.csv", "review/**/*.csv")


@dataclass(frozen=True, eq=False)
class Summarized:
    """What `summarize_run` made."""

    table: pd.DataFrame
    written: list[str]
    log: RunLog


def summarize_run(
    results: Path,
    out: Path,
    *,
    windows: Path | None = None,
    subjects: Path | None = None,
    by: str | None = None,
    coder: str | None = None,
    use_review: bool = True,
) -> Summarized:
    """Write a run's summary, and its plot beside it.

    Args:
        results: The run's folder.
        out: The table's file.
        windows: A table of `video, start_s, end_s`. Without it, each video is one window.
        subjects: A table of `video, subject` and perhaps `face`, for a run that knew none.
        by: The column of the plot's conditions. Without it `condition`, the user's first, or `window`.
        coder: Whose review counts, where there are several.
        use_review: False counts the spotter's events, whatever a review says.
    """
    if out.suffix.lower() != ".csv" or out.is_dir():
        raise OutputError(f"{out}: --out names the table to write, such as summary.csv")
    if coder and not use_review:
        raise SettingsError("give --coder or --no-review, not both")
    log, run = RunLog(), read_run_folder(results)
    if use_review:
        run = _reviewed(run, results, coder, log)
    if subjects:
        run = _with_subjects(run, subjects, log)
    if run.failed and not windows:
        log.note(f"{len(run.failed)} video(s) could not be analysed, and have no rows: {', '.join(run.failed)}")
    spans = read_windows(windows, run, log) if windows else whole_videos(run)
    table = summary_table(run, spans, windows)
    by = _conditions_column([name for name in spans.columns if name not in FIRST_COLUMNS], by)

    inputs = [windows, subjects, *(path for pattern in _RUN_FILES for path in results.glob(pattern))]
    plot = out.with_suffix(".png").name
    with OutputFolder(out.parent, "summarize", log=log, inputs=inputs) as folder:
        write_table(folder / out.name, table)
        if table[by].nunique() <= MOST_CONDITIONS:
            write_summary_plot(folder / plot, table, by)
        else:
            log.note(f"there is no plot, as {by} has over {MOST_CONDITIONS} values; name the conditions with --by")
        folder.commit(None, outdates=[glob.escape(plot)])
    return Summarized(table, folder.written, log)


def _with_subjects(run: RunFolder, path: Path, log: RunLog) -> RunFolder:
    listed = read_subjects(path, list(run.recordings))
    recordings = {}
    for video, one in run.recordings.items():
        if len(one.faces) > 1 and video in listed.of_videos and video not in listed.of_faces:
            log.note(f"{path}: {video} shows {len(one.faces)} people; to name each one's subject, add a column face")
        face_subjects = one.face_subjects | listed.of_faces.get(video, {})
        recordings[video] = one._replace(subject=listed.of_videos.get(video, one.subject), face_subjects=face_subjects)
    return replace(run, recordings=recordings)


def _reviewed(run: RunFolder, results: Path, coder: str | None, log: RunLog) -> RunFolder:
    """The `run` with the answers of `coder`, or of its only one."""
    present = coders(results)
    listed = ", ".join(name for name in present if name)
    if coder and coder not in present:
        raise SettingsError(f"{results}: has no answers of a coder {coder!r}; its coders are {listed or 'none'}")
    if not coder and None not in present and len(present) != 1:
        if present:
            log.note(f"these are the spotter's events; to count those of {listed}, name one with --coder")
        return run
    chosen = coder or (None if None in present else present[0])
    events = reviewed_events(results, chosen)
    unanswered = int((~events.reviewed).sum())
    rest = f"; {unanswered} without an answer count as they were spotted, and are in `unreviewed`" * bool(unanswered)
    log.note(f"these are the events as {chosen or 'the review'} left them{rest}")
    has_units = run.has_units or bool((events.action_units != "").any())
    return replace(run, events=replace(run.events, table=events), has_units=has_units)


def _conditions_column(users: list[str], asked: str | None) -> str:
    by_name = {plain_name(name): name for name in (*users, "window", "video", "subject", "face")}
    if asked is None:
        return by_name.get("condition") or next(iter(users), "window")
    if plain_name(asked) not in by_name:
        raise SettingsError(f"--by {asked}: expected one of the columns {', '.join(by_name.values())}")
    return by_name[plain_name(asked)]
