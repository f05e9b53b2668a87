"""What a run that finds events leaves behind, whatever it read."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from torchmes.corpus.inputs import Corpus
from torchmes.corpus.labels import Labels
from torchmes.evaluation.breakdown import SCORED_KINDS, breakdown
from torchmes.events import Events
from torchmes.io.exports import write_elan, write_megc
from torchmes.io.files import file_name
from torchmes.io.output import OutputFolder
from torchmes.io.stretches import SPEECH_FILE, UNUSABLE_FILE
from torchmes.io.tables import write_table
from torchmes.report.page import REPORT_FILES, Report
from torchmes.run_log import RunLog

EVENTS_FILE, SCORES_FILE, CANDIDATES_FILE = "events.csv", "scores.csv", "candidates.csv"
_OUTDATED = (SCORES_FILE, SPEECH_FILE, CANDIDATES_FILE, *REPORT_FILES)
"""An earlier run's would pass for part of this one's. Exports stay, as the user may be working with them."""
_EXPORT_PATTERNS = {"megc": "*_pred.csv", "elan": "elan", "curves": "curves"}
_MEGC_NAMES = {"CAS(ME)2": "cas_pred.csv", "CAS(ME)3": "cas_pred.csv", "SAMM-LV": "samm_pred.csv"}


@dataclass(eq=False)
class Results:
    """Filled as a run goes."""

    log: RunLog = field(default_factory=RunLog)
    events: Events = field(default_factory=Events)
    inputs: dict[str, dict[str, Any]] = field(default_factory=dict)
    """What was analysed, by video: its `path`, `fps` and `frames`, and whatever else finds it again."""
    labels: Labels | None = None
    scores: pd.DataFrame | None = None
    speech_sought: bool = True
    """False for a run that does not look for speech, and so cannot say that there was none."""
    written: list[str] = field(default_factory=list)
    """The run's files, by their paths within its folder."""

    @classmethod
    def of(cls, corpus: Corpus, *, speech_sought: bool = True) -> "Results":
        """Empty ones for a run on `corpus`, with its notes."""
        results = cls(speech_sought=speech_sought)
        results.log.note(*corpus.notes)
        return results

    def add_input(self, video: str, facts: dict[str, Any]) -> None:
        """Count `video` as analysed. `facts` are as in `inputs`."""
        self.inputs[video] = facts
        self.log.done.add(video)

    def use_labels(self, labels: Labels) -> Labels:
        """Fit `labels` to the videos' lengths, and note every repair."""
        self.labels = labels.within({video: facts["frames"] for video, facts in self.inputs.items()})
        self.log.note(*(f"{labels.path}: {repair}" for repair in self.labels.repairs))
        return self.labels

    def score(self, labels: Labels, subjects: Mapping[str, str] = {}) -> None:
        """Videos that failed keep their labels, which count as missed."""
        videos = [*self.inputs, *self.log.failures]
        self.scores = breakdown(self.events.table, self.use_labels(labels).table, videos=videos, subjects=subjects)

    def score_tables(self) -> dict[str, pd.DataFrame]:
        """By title: the overall score, the published ones for a known dataset, then per subject and per video."""
        if self.scores is None or self.labels is None:
            return {}
        scopes = {
            scope: rows.drop(columns="scope").dropna(axis=1).round(3) for scope, rows in self.scores.groupby("scope")
        }
        interval = ", with a 95% interval over subjects" * ("f1_low" in scopes["overall"])
        tables = {f"Score{interval}": scopes["overall"].drop(columns="name")}
        if (dataset := self.labels.dataset) and dataset.published:
            rows = {"this run": tuple(scopes["overall"].f1)} | dataset.published
            title = f"F1 beside published results on all of {dataset.title}, whose protocols differ"
            tables[title] = pd.DataFrame(list(rows.values()), list(rows), SCORED_KINDS).reset_index(names="method")
        return tables | {
            f"Per {scope}": scopes[scope].rename(columns={"name": scope})
            for scope in ("subject", "video")
            if scopes[scope].name.nunique() > 1
        }

    def write(
        self,
        folder: OutputFolder,
        settings: Mapping[str, Any],
        *,
        method: str,
        report: Report | None,
        exports: Collection[str] = (),
    ) -> None:
        """Write the tables, the exports and the report's index, and put all of the run's files in place.

        Args:
            folder: The run's.
            settings: For its record.
            method: A sentence for the report on how the events were found.
            report: With every video's section added.
            exports: Any of `elan`, `megc` and `curves`. The caller has written the curves.
        """
        write_table(folder / EVENTS_FILE, self.events.table)
        write_table(folder / UNUSABLE_FILE, self.events.unusable)
        if self.speech_sought:
            write_table(folder / SPEECH_FILE, self.events.speech)
        if self.scores is not None:
            write_table(folder / SCORES_FILE, self.scores)
        if "megc" in exports:
            title = self.labels.dataset.title if self.labels and self.labels.dataset else ""
            write_megc(folder / _MEGC_NAMES.get(title, "megc_pred.csv"), self.events)
        if "elan" in exports:
            self._write_elan(folder)
        for export in sorted(_EXPORT_PATTERNS.keys() - set(exports)):
            for path in folder.path.glob(_EXPORT_PATTERNS[export]):
                self.log.note(f"{path.name} is from an earlier run, and may not match these events")
        if report:
            report.finish(method=method, failures=self.log.failures, notes=self.log.notes, tables=self.score_tables())
        folder.commit({"settings": settings, "inputs": self.inputs}, outdates=_OUTDATED)
        self.written = folder.written

    def _write_elan(self, folder: OutputFolder) -> None:
        for video, events in self.events.by_video(self.inputs).items():
            facts = self.inputs[video]
            media = Path(facts["path"]) if folder.command == "spot" else None
            path = folder / f"elan/{file_name(video, '.eaf')}"
            write_elan(path, events, frame_s=1 / facts["fps"], media=media, speech_sought=self.speech_sought)
