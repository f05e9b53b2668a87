"""What a run that finds events leaves behind, whatever it read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from torchmes.corpus.labels import Labels
from torchmes.evaluation.breakdown import SCORED_KINDS, breakdown
from torchmes.events import Events
from torchmes.io.exports import write_elan, write_megc
from torchmes.io.files import file_name
from torchmes.io.run_record import RUN_FILE, write_run_record
from torchmes.io.stretches import SPEECH_FILE, UNUSABLE_FILE, remove_speech
from torchmes.io.tables import write_table
from torchmes.report.page import Report, remove_pages

_MEGC_NAMES = {"CAS(ME)2": "cas_pred.csv", "CAS(ME)3": "cas_pred.csv", "SAMM-LV": "samm_pred.csv"}


@dataclass(eq=False)
class Results:
    events: Events = field(default_factory=Events)
    inputs: dict[str, dict[str, Any]] = field(default_factory=dict)
    """What was analysed, by video: its `path`, `fps` and `frames`, and whatever else finds it again."""
    failures: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    labels: Labels | None = None
    scores: pd.DataFrame | None = None
    speech_sought: bool = True
    """False for a run that does not look for speech, and so cannot say that there was none."""

    def use_labels(self, labels: Labels) -> Labels:
        """Fit labels to the videos' lengths, and note every repair."""
        self.labels = labels.within({video: facts["frames"] for video, facts in self.inputs.items()})
        self.notes += [f"{labels.path}: {repair}" for repair in self.labels.repairs]
        return self.labels

    def score(self, labels: Labels, subjects: Mapping[str, str] = {}) -> None:
        """Videos that failed keep their labels, which count as missed."""
        videos = [*self.inputs, *self.failures]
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
        out: Path,
        command: str,
        settings: Mapping[str, Any],
        *,
        method: str,
        report: Report | None,
        exports: Iterable[str] = (),
    ) -> None:
        earlier = {"megc": "*_pred.csv", "elan": "elan", "curves": "curves"}
        for name in (
            path.name for export, pattern in earlier.items() if export not in exports for path in out.glob(pattern)
        ):
            self.notes.append(f"{name} is from an earlier run, and may not match these events")
        write_table(out / "events.csv", self.events.table)
        write_table(out / UNUSABLE_FILE, self.events.unusable)
        if self.speech_sought:
            write_table(out / SPEECH_FILE, self.events.speech)
        else:
            remove_speech(out)
        if self.scores is None:
            (out / "scores.csv").unlink(missing_ok=True)
        else:
            write_table(out / "scores.csv", self.scores)
        if "megc" in exports:
            title = self.labels.dataset.title if self.labels and self.labels.dataset else ""
            write_megc(out / _MEGC_NAMES.get(title, "megc_pred.csv"), self.events)
        last_run = (out / RUN_FILE).stat().st_mtime if (out / RUN_FILE).exists() else 0
        for video, events in self.events.by_video(self.inputs).items() if "elan" in exports else ():
            facts = self.inputs[video]
            media = Path(facts["path"]) if command == "spot" else None
            path = out / "elan" / file_name(video, ".eaf")
            if path.exists() and (saved := path.stat().st_mtime) > last_run:
                path.rename(path.with_suffix(f".edited-{saved:.0f}.eaf"))
            write_elan(path, events, frame_s=1 / facts["fps"], media=media, speech_sought=self.speech_sought)
        if report:
            report.finish(method=method, failures=self.failures, notes=self.notes, tables=self.score_tables())
        else:
            remove_pages(out)
        write_run_record(
            out,
            command,
            of_events=True,
            settings=settings,
            inputs=self.inputs,
            failures=self.failures,
            notes=self.notes,
        )
