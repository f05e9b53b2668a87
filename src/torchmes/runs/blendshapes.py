"""`torchmes blendshapes spot`, without the printing."""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from torchmes.blendshapes import Rules, Spotted, read_log, spot
from torchmes.blendshapes.clips import clips_table, samples_table
from torchmes.blendshapes.emotions import read_stimuli
from torchmes.config import as_dict
from torchmes.corpus.inputs import Corpus, find_corpus
from torchmes.errors import InputError
from torchmes.events import Events
from torchmes.io.files import file_name
from torchmes.io.finder import TABLE_SUFFIXES, Kind, find_inputs
from torchmes.io.intervals import named_like
from torchmes.io.output import OutputFolder
from torchmes.io.tables import write_table
from torchmes.report.blendshapes import log_section, rate_notes
from torchmes.report.page import Report
from torchmes.runs.results import CANDIDATES_FILE, Results

COMMAND = "blendshapes spot"


def find_logs(
    paths: Sequence[Path], *, fps: float | None = None, labels: Path | None = None, besides: Sequence[Path | None] = ()
) -> Corpus:
    """A folder stands for its tables, other than our own results, the labels and those named in `besides`."""
    files = []
    for path in paths:
        if not path.is_dir():
            files.append(path)
        elif inside := find_inputs(path, [Kind.BLENDSHAPE_LOG], nested=False, ignored=[labels, *besides]):
            files += [one.path for one in inside]
        else:
            raise InputError(f"{path}: holds no {', '.join(sorted(TABLE_SUFFIXES))} files")
    return find_corpus(files, fps=fps, labels=labels)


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
    """Spot, score if there are labels, and write `out`. `neutral` may be a folder with a file named like each log."""
    results, parts, tables = Results.of(corpus, speech_sought=False), [], []
    rests = neutral.iterdir() if isinstance(neutral, Path) and neutral.is_dir() else [neutral]
    inputs = [*corpus.files, stimuli, *(rest for rest in rests if isinstance(rest, Path))]
    with OutputFolder(out, COMMAND, log=results.log, inputs=inputs) as folder:
        page = Report(folder.staging, videos=len(corpus.recordings)) if report else None
        shown, subjects = None, dict(corpus.subjects)
        if stimuli:
            shown = named_like(read_stimuli(stimuli), corpus.videos, origin=stimuli)
            subjects.update(shown[shown.subject != ""][["video", "subject"]].itertuples(index=False))
            if unknown := sorted(set(shown.video) - {"", *corpus.videos}):
                results.log.note(f"{stimuli}: {len(unknown)} video(s) are not among the logs, such as {unknown[0]!r}")
        for place, one in enumerate(corpus.recordings):
            try:
                log = read_log(one.path, fps=one.fps, name=one.name)
                rest = neutral / one.path.name if isinstance(neutral, Path) and neutral.is_dir() else neutral
                spotted = spot(
                    log,
                    rules,
                    neutral=read_log(rest, fps=one.fps) if isinstance(rest, Path) else rest,
                    stimuli=None if shown is None else shown[shown.video.isin(("", one.name))],
                    device=device,
                )
            except InputError as error:
                results.log.failures[one.name] = str(error)
                continue
            finally:
                progress(one.name, 1)
            parts.append(spotted.events)
            tables.append(spotted.candidates.copy())
            tables[-1].insert(1, "subject", subjects.get(one.name, one.name))
            results.log.note(*rate_notes(log))
            facts = {"path": one.path.absolute(), "fps": log.fps, "frames": log.frame_count, "given_fps": one.fps}
            results.add_input(one.name, facts | {"tracker": log.tracker, "rate_hz": log.rate_hz})
            _export(spotted, folder, exports)
            if page:
                labels = corpus.labels.within({one.name: log.frame_count}).table if corpus.labels else None
                page.add(
                    log_section(spotted, None if labels is None else labels[labels.video == one.name], f"v{place}")
                )
        if results.inputs:
            results.events = Events.joined(parts).with_subjects(subjects)
            if corpus.labels:
                results.score(corpus.labels, subjects)
            write_table(folder / CANDIDATES_FILE, pd.concat(tables))
            settings = {"rules": as_dict(rules), "neutral": neutral, "stimuli": stimuli}
            results.write(folder, settings, method="Found in blendshape logs by TRM", report=page, exports=exports)
    return results


def _export(spotted: Spotted, folder: OutputFolder, exports: Collection[str]) -> None:
    log, name = spotted.log, file_name(spotted.log.video, ".csv")
    if "curves" in exports:
        write_table(folder / f"curves/{name}", samples_table(log, np.arange(len(log))).assign(trm=spotted.activity))
    if "clips" in exports:
        write_table(folder / f"clips/{name}", clips_table(log, spotted.events))
