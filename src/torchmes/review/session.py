"""A run's folder, opened for review."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from torchmes.action_units import units_in_words
from torchmes.errors import InputError
from torchmes.events import SPEECH_COLUMNS, UNUSABLE_COLUMNS
from torchmes.intensity.event_regions import part_of
from torchmes.io.finder import VIDEO_SUFFIXES, visible_files
from torchmes.io.intervals import REQUIRED_COLUMNS, intervals_of
from torchmes.io.run_record import READABLE_FORMATS, RUN_FILE
from torchmes.io.stretches import SPEECH_FILE, UNUSABLE_FILE, read_stretches
from torchmes.io.tables import read_table
from torchmes.review.answers import Answers
from torchmes.review.items import merged
from torchmes.review.replays import LogReplay, Replay, VideoReplay

_RECORDINGS_HELD = 2


class Session:
    """`stimulus` is the video that everyone watched, or a folder with one named like each recording."""

    def __init__(self, out: Path, *, stimulus: Path | None = None, stimulus_start_s: float = 0) -> None:
        self.inputs, self.stimulus_start_s = _inputs(out), stimulus_start_s
        self.videos, self.events = sorted(self.inputs), _events(out / "events.csv")
        self._unusable = read_stretches(out / UNUSABLE_FILE, UNUSABLE_COLUMNS)
        self._speech = read_stretches(out / SPEECH_FILE, SPEECH_COLUMNS)
        self.stimuli = _stimuli(stimulus, self.videos) if stimulus else {}
        self.replay = lru_cache(_RECORDINGS_HELD)(self._replay)
        named = self.events[self.events.subject != ""]
        self.answers = Answers(out, self.inputs, dict(zip(named.video, named.subject, strict=True)))
        self.answers.refresh()
        self.answers.record()

    def items(self, video: str) -> list[dict[str, Any]]:
        """A recording's events and answers as one list."""
        items = merged(self.events[self.events.video == video], self.answers.of(video))
        return [item | {"units_in_words": units_in_words(item["action_units"])} for item in items]

    def stretches(self, video: str) -> dict[str, list[dict[Any, Any]]]:
        """A recording's rows of `unusable.csv` and of `speech.csv`."""
        tables = {"unusable": self._unusable, "speech": self._speech}
        return {name: table[table.video == video].to_dict("records") for name, table in tables.items()}

    def _replay(self, video: str) -> Replay:
        facts = self.inputs[video]
        if "tracker" in facts:
            return LogReplay(facts)
        return VideoReplay(facts, self._unusable[self._unusable.video == video])


def _inputs(out: Path) -> dict[str, dict[str, Any]]:
    if not all((out / name).is_file() for name in (RUN_FILE, "events.csv")):
        raise InputError(f"{out}: is not a folder that `spot` or `blendshapes spot` wrote")
    try:
        record = json.loads((out / RUN_FILE).read_bytes())
        if record["format"] in READABLE_FORMATS:
            inputs = record["inputs"].items()
            return {video: own | {"path": str(own["path"]), "frames": int(own["frames"])} for video, own in inputs}
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{out / RUN_FILE}: does not list the run's inputs; spot them again") from error
    raise InputError(f"{out / RUN_FILE}: has format {record['format']}; upgrade torchmes to read it")


def _events(path: Path) -> pd.DataFrame:
    """What the page needs of `events.csv`, in any format so far."""
    table = read_table(path, required=(*REQUIRED_COLUMNS, "apex"))
    events = intervals_of(table)
    words = {name: table.names(name).tolist() for name in ("movement", "suggested") if table.find(name)}
    optional = ("regions", "action_units", "subject")
    texts = {name: table.names(name).tolist() if table.find(name) else [""] * len(events) for name in optional}
    faces = table.numbers("face").fillna(1).astype(int).tolist() if table.find("face") else 1
    parts = [part_of(regions) for regions in texts["regions"]]
    apexes = events.apex.fillna(events.onset).astype(int)
    return events.assign(apex=apexes, face=faces, part=parts, **words, **texts)


def _stimuli(path: Path, videos: list[str]) -> dict[str, Path]:
    if path.is_file() and path.suffix.lower() in VIDEO_SUFFIXES:
        return dict.fromkeys(videos, path.absolute())
    files = {file.stem: file.absolute() for file in visible_files(path, VIDEO_SUFFIXES)} if path.is_dir() else {}
    if not (found := {video: files[video] for video in videos if video in files}):
        raise InputError(
            f"{path}: is neither a video nor a folder with one named like a recording, as in {videos[0]}.mp4"
        )
    return found
