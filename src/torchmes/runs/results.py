"""What a run that finds events leaves behind, whatever it read."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from torchmes.corpus.datasets import Dataset
from torchmes.corpus.inputs import Corpus
from torchmes.corpus.labels import Labels
from torchmes.evaluation.breakdown import SCORED_KINDS, breakdown
from torchmes.events import Events
from torchmes.io.exports import write_elan, write_megc
from torchmes.io.files import file_name
from torchmes.io.frame_times import FrameTimes
from torchmes.io.output import OutputFolder
from torchmes.io.stretches import SPEECH_FILE, UNUSABLE_FILE
from torchmes.io.tables import write_table
from torchmes.report.page import REPORT_FILES, Report
from torchmes.report.verdicts import shared_frames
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
    subjects: dict[str, str] = field(default_factory=dict)
    """By video, where the subject is known."""
    clocks: dict[str, FrameTimes] = field(default_factory=dict)
    """By video. One that has none is taken to have a steady rate."""
    dataset: Dataset | None = None
    """The standard dataset that the inputs are, with or without labels."""
    labels: Labels | None = None
    scores: pd.DataFrame | None = None
    speech_sought: bool = True
    """False for a run that does not look for speech, and so cannot say that there was none."""
    written: list[str] = field(default_factory=list)
    """The run's files, by their paths within its folder."""

    @classmethod
    def of(cls, corpus: Corpus, *, speech_sought: bool = True) -> "Results":
        """Empty ones for a run on `corpus`, with its notes."""
        results = cls(subjects=dict(corpus.subjects), dataset=corpus.dataset, speech_sought=speech_sought)
        results.log.note(*corpus.notes)
        return results

    def add_input(self, video: str, facts: dict[str, Any]) -> None:
        """Count `video` as analysed. `facts` are as in `inputs`."""
        self.inputs[video] = facts
        self.log.done.add(video)

    def use_labels(self, labels: Labels) -> Labels:
        """Fit `labels` to the videos' lengths, and note every repair."""
        frame_counts = {video: facts["frames"] for video, facts in self.inputs.items()}
        steady = {video: FrameTimes([0], [0], facts["fps"]) for video, facts in self.inputs.items()}
        self.labels = labels.within(frame_counts, steady | self.clocks)
        self.log.note(*(f"{labels.path}: {repair}" for repair in self.labels.repairs))
        return self.labels

    def score(self, labels: Labels, subjects: Mapping[str, str] = {}) -> None:
        """Score the events against `labels`, also per subject if `subjects` gives each video's.

        Videos that failed keep their labels, which count as missed. Labels in what the user excluded are left out,
        and so are events that a review left without an answer.
        """
        self.labels = self._without_excluded(self.use_labels(labels))
        videos = [*self.inputs, *self.log.failures]
        events, notes = self.labels.reviewed(self.events.table)
        self.log.note(*notes)
        self.scores = breakdown(events, self.labels.table, videos=videos, subjects=subjects)

    def _without_excluded(self, labels: Labels) -> Labels:
        """A label goes if more than half of it is excluded, as no event could then match it."""
        unusable = self.events.unusable
        excluded = unusable[unusable.reason == "excluded"]
        # Each face of a video lists the same stretches.
        excluded = excluded.drop_duplicates(["video", "onset", "offset"])
        of_video = dict(list(excluded.groupby("video")))

        def is_excluded(video: str, onset: int, offset: int) -> bool:
            return video in of_video and 2 * shared_frames(onset, offset, of_video[video]).sum() > offset - onset + 1

        table = labels.table
        left_out = np.array(list(map(is_excluded, table.video, table.onset, table.offset)), bool)
        if left_out.any():
            self.log.note(f"{left_out.sum()} label(s) lie mostly in excluded stretches, and are not scored")
        return replace(labels, table=table[~left_out].reset_index(drop=True))

    def score_tables(self) -> dict[str, pd.DataFrame]:
        """By title: the overall score, the published ones for a known dataset, and each subject's. NaN is a blank."""
        if self.scores is None or self.labels is None:
            return {}
        scores = self.scores.round(3)
        interval = ["f1_low", "f1_high"]
        overall = scores[scores.scope == "overall"].drop(columns=["scope", "name"])
        if overall.f1_low.notna().any():
            tables = {"Score, with a 95% interval over subjects": overall}
        else:
            tables = {"Score": overall.drop(columns=interval)}
        if (dataset := self.labels.dataset) and dataset.published:
            rows = {"this run": tuple(overall.f1)} | dataset.published
            title = f"F1 beside published results on all of {dataset.title}, whose protocols differ"
            tables[title] = pd.DataFrame(list(rows.values()), list(rows), SCORED_KINDS).reset_index(names="method")
        of_subjects = scores[scores.scope == "subject"].drop(columns=["scope", *interval])
        if of_subjects.name.nunique() > 1:
            tables["Per subject"] = of_subjects.rename(columns={"name": "subject"})
        return tables

    def write(
        self,
        folder: OutputFolder,
        settings: Mapping[str, Any],
        *,
        method: str,
        report: Report | None,
        exports: Collection[str] = (),
        shown_settings: Mapping[str, Any] | None = None,
    ) -> None:
        """Write the tables, the exports and the report's index, and put all of the run's files in place.

        Args:
            folder: The run's.
            settings: For its record.
            method: A sentence for the report on how the events were found.
            report: With every video's section added.
            exports: Any of `elan`, `megc` and `curves`. The caller has written the curves.
            shown_settings: Those that the report lists, if not all.
        """
        write_table(folder / EVENTS_FILE, self.events.table)
        write_table(folder / UNUSABLE_FILE, self.events.unusable)
        if self.speech_sought:
            write_table(folder / SPEECH_FILE, self.events.speech)
        if self.scores is not None:
            write_table(folder / SCORES_FILE, self.scores)
        if "megc" in exports:
            dataset = self.dataset or (self.labels.dataset if self.labels else None)
            title = dataset.title if dataset else ""
            write_megc(folder / _MEGC_NAMES.get(title, "megc_pred.csv"), self.events)
        if "elan" in exports:
            self._write_elan(folder)
        for export in sorted(_EXPORT_PATTERNS.keys() - set(exports)):
            for path in folder.path.glob(_EXPORT_PATTERNS[export]):
                self.log.note(f"{path.name} is from an earlier run, and may not match these events")
        if report:
            self._finish(report, method, shown_settings or settings)
        for video in self.inputs.keys() & self.subjects.keys():
            self.inputs[video]["subject"] = self.subjects[video]
        folder.commit({"settings": settings, "inputs": self.inputs}, outdates=_OUTDATED)
        self.written = folder.written

    def _finish(self, report: Report, method: str, settings: Mapping[str, Any]) -> None:
        report.finish(
            method=method,
            failures=self.log.failures,
            notes=self.log.notes,
            tables=self.score_tables(),
            settings=settings,
            labels=None if self.labels is None else self.labels.table,
            scores=self.scores,
            files={video: (facts["path"], facts.get("landmarks")) for video, facts in self.inputs.items()},
        )

    def _write_elan(self, folder: OutputFolder) -> None:
        from torchmes.io.video import player_offset_s

        for video, events in self.events.by_video(self.inputs).items():
            facts = self.inputs[video]
            media = Path(facts["path"]) if folder.command == "spot" else None
            write_elan(
                folder / f"elan/{file_name(video, '.eaf')}",
                events,
                frame_s=1 / facts["fps"],
                video=video,
                media=media,
                folder=folder.path / "elan",
                player_offset_s=player_offset_s(media) if media and media.is_file() else 0,
                speech_sought=self.speech_sought,
            )
