"""`torchmes blendshapes spot`, without the printing."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from torchmes.blendshapes import Blendshapes, Rules, Spotted, read_log, spot
from torchmes.blendshapes.clips import clips_table, samples_table
from torchmes.blendshapes.emotions import read_stimuli
from torchmes.config import as_dict
from torchmes.corpus.inputs import Corpus, find_corpus
from torchmes.errors import InputError
from torchmes.events import Events
from torchmes.io.files import file_name
from torchmes.io.finder import TABLE_SUFFIXES, Kind, find_inputs, plain_text, visible_files
from torchmes.io.frame_times import FrameTimes
from torchmes.io.intervals import named_like
from torchmes.io.number_writing import write_number_table
from torchmes.io.output import OutputFolder
from torchmes.io.recording import Recording
from torchmes.io.tables import write_table
from torchmes.report.blendshapes import log_section, rate_notes
from torchmes.report.page import Report
from torchmes.run_log import RunLog
from torchmes.runs.results import CANDIDATES_FILE, EVENTS_FILE, Results

COMMAND = "blendshapes spot"
_METHOD = "Found in blendshape logs by TRM"
_SAMPLE_EXPORTS = ("curves", "clips")  # each is a folder with a table per log


def find_logs(
    paths: Sequence[Path],
    *,
    fps: float | None = None,
    labels: Path | None = None,
    subjects: Path | None = None,
    besides: Sequence[Path | None] = (),
) -> Corpus:
    """Find and name the logs, and give them their labels.

    Args:
        paths: Logs and folders. A folder stands for its tables, other than our own results and the files named below.
        fps: For logs without times.
        labels: A table of events to score against.
        subjects: A table of `video` and `subject`.
        besides: Other files that the run reads.
    """
    files = []
    for path in paths:
        if not path.is_dir():
            files.append(path)
        elif inside := find_inputs(path, [Kind.BLENDSHAPE_LOG], nested=False, ignored=[labels, subjects, *besides]):
            files += [one.path for one in inside]
        else:
            raise InputError(f"{path}: holds no {', '.join(sorted(TABLE_SUFFIXES))} files")
    return find_corpus(files, fps=fps, labels=labels, subjects=subjects)


def spot_logs(
    corpus: Corpus,
    out: Path,
    rules: Rules,
    *,
    neutral: Path | tuple[float, float] | None = None,
    stimuli: Path | None = None,
    device: str | torch.device = "auto",
    report: bool = True,
    exports: Collection[str] = (),
    progress: Callable[[str, float], None] = lambda video, share: None,
) -> Results:
    """Spot, score if there are labels, and write `out`. If no log can be analysed, nothing is written.

    Args:
        corpus: From `find_logs`.
        out: The folder to write.
        rules: The spotter's settings.
        neutral: The face at rest: a log, a folder with one named like each log, or a stretch of each log in seconds.
        stimuli: A table of `time_s` and `emotion`.
        device: Where to compute.
        report: Whether to write `report.html`.
        exports: Any of `elan`, `megc`, `curves` and `clips`.
        progress: Is called with a log's name and 1 when that log is done.
    """
    results = Results.of(corpus, speech_sought=False)
    rest = _Rest(neutral)
    shown = _read_shown(stimuli, corpus, results.log) if stimuli else None
    results.subjects = subjects = _subjects(corpus, shown)
    with OutputFolder(out, COMMAND, log=results.log, inputs=[*corpus.files, stimuli, *rest.files]) as folder:
        exported = [_export_name(kind, video) for kind in _SAMPLE_EXPORTS if kind in exports for video in corpus.videos]
        folder.check_free(EVENTS_FILE, CANDIDATES_FILE, *exported)
        page = Report(folder.staging, videos=len(corpus.recordings)) if report else None
        events, candidates = [], []
        for place, one in enumerate(corpus.recordings):
            own_stimuli = None if shown is None else shown[shown.video.isin(("", one.name))]
            try:
                log = read_log(one.path, fps=one.fps, name=one.name)
                spotted = spot(log, rules, neutral=rest.of(one), stimuli=own_stimuli, device=device)
            except InputError as error:
                results.log.failures[one.name] = str(error)
                continue
            finally:
                progress(one.name, 1)
            events.append(spotted.events)
            candidates.append(spotted.candidates)
            results.log.note(*rate_notes(log))
            results.add_input(one.name, _facts(one, log))
            results.clocks[one.name] = FrameTimes(np.arange(log.frame_count), log.row_time_s, log.fps)
            _export(spotted, folder, exports)
            if page:
                labels = corpus.labels and corpus.labels.within({one.name: log.frame_count}, results.clocks)
                page.add(log_section(spotted, labels, f"v{place}"))
        if not results.inputs:
            return results

        results.events = Events.joined(events).with_subjects(subjects)
        if corpus.labels:
            results.score(corpus.labels, subjects)
        table = pd.concat(candidates, ignore_index=True)
        table.insert(1, "subject", [subjects.get(video, "") for video in table.video])
        write_table(folder / CANDIDATES_FILE, table)
        settings = {"rules": as_dict(rules), "neutral": neutral, "stimuli": stimuli}
        shown_settings = as_dict(rules) | {"neutral": neutral, "stimuli": stimuli}  # under the names that --set takes
        results.write(folder, settings, method=_METHOD, report=page, exports=exports, shown_settings=shown_settings)
    return results


@dataclass(frozen=True)
class _Rest:
    """Finds each log's face at rest, from the `neutral` of `spot_logs`."""

    given: Path | tuple[float, float] | None

    @cached_property
    def files(self) -> list[Path]:
        if not isinstance(self.given, Path):
            return []
        return visible_files(self.given, TABLE_SUFFIXES) if self.given.is_dir() else [self.given]

    def of(self, recording: Recording) -> Blendshapes | tuple[float, float] | None:
        if not isinstance(self.given, Path):
            return self.given
        path = self._named_like(recording.path, self.given) if self.given.is_dir() else self.given
        return read_log(path, fps=recording.fps)

    def _named_like(self, log: Path, folder: Path) -> Path:
        if (folder / log.name).is_file():
            return folder / log.name
        alike = [path for path in self.files if plain_text(path.stem).casefold() == plain_text(log.stem).casefold()]
        if len(alike) != 1:
            found = "more than one neutral log" if alike else "no neutral log"
            raise InputError(f"{folder}: holds {found} named like {log.name}")
        return alike[0]


def _read_shown(path: Path, corpus: Corpus, log: RunLog) -> pd.DataFrame:
    """The stimuli, with each video under its log's name."""
    shown = named_like(read_stimuli(path), corpus.videos, origin=path)
    if unknown := sorted(set(shown.video) - {"", *corpus.videos}):
        log.note(f"{path}: {len(unknown)} video(s) are not among the logs, such as {unknown[0]!r}")
    return shown


def _subjects(corpus: Corpus, shown: pd.DataFrame | None) -> dict[str, str]:
    """By video, only where a table of the user's names one."""
    if shown is None:
        return corpus.subjects
    named = shown[shown.subject != ""]
    return corpus.subjects | dict(zip(named.video, named.subject, strict=True))


def _facts(recording: Recording, log: Blendshapes) -> dict[str, Any]:
    """For `run.json`, from which a review finds the log again, and a summary knows its length."""
    return {
        "path": recording.path.absolute(),
        "fps": log.fps,
        "frames": log.frame_count,
        "given_fps": recording.fps,
        "tracker": log.tracker,
        "rate_hz": log.rate_hz,
        "span_s": [0.0, float(log.row_time_s[-1] + 1 / log.fps)],
    }


def _export_name(kind: str, video: str) -> str:
    return f"{kind}/{file_name(video, '.csv')}"


def _export(spotted: Spotted, folder: OutputFolder, exports: Collection[str]) -> None:
    log = spotted.log
    if "curves" in exports:
        curves = samples_table(log, np.arange(len(log))).assign(trm=spotted.activity)
        write_number_table(folder / _export_name("curves", log.video), curves)
    if "clips" in exports:
        write_table(folder / _export_name("clips", log.video), clips_table(log, spotted.events))
