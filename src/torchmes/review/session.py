"""A run's folder, opened for review."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from torchmes.errors import InputError
from torchmes.io.folder import visible_files
from torchmes.io.intervals import REQUIRED_COLUMNS, VIDEO_SUFFIXES, intervals_of
from torchmes.io.run_record import FORMAT_VERSION, RUN_FILE
from torchmes.io.tables import read_table
from torchmes.review.answers import Answers, merged
from torchmes.review.replays import LogReplay, Replay, VideoReplay

_RECORDINGS_HELD = 2


class Session:
    """`stimulus` is the video that everyone watched, or a folder with one named like each recording."""

    def __init__(self, out: Path, *, stimulus: Path | None = None, stimulus_start_s: float = 0) -> None:
        self.inputs, self.stimulus_start_s = _inputs(out), stimulus_start_s
        self.videos, self.events = sorted(self.inputs), _events(out / "events.csv")
        self.stimuli = _stimuli(stimulus, self.videos) if stimulus else {}
        self.replay = lru_cache(_RECORDINGS_HELD)(self._replay)
        self.answers = Answers(out, self.inputs)
        self.answers.refresh()
        self.answers.record()

    def items(self, video: str) -> list[dict[str, Any]]:
        return merged(self.events[self.events.video == video], self.answers.of(video))

    def _replay(self, video: str) -> Replay:
        return (LogReplay if "tracker" in self.inputs[video] else VideoReplay)(self.inputs[video])


def _inputs(out: Path) -> dict[str, dict[str, Any]]:
    if not all((out / name).is_file() for name in (RUN_FILE, "events.csv")):
        raise InputError(f"{out}: is not a folder that `spot` or `blendshapes spot` wrote")
    try:
        record = json.loads((out / RUN_FILE).read_bytes())
        if record["format"] == FORMAT_VERSION:
            inputs = record["inputs"].items()
            return {video: own | {"path": str(own["path"]), "frames": int(own["frames"])} for video, own in inputs}
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{out / RUN_FILE}: does not list the run's inputs; spot them again") from error
    raise InputError(f"{out / RUN_FILE}: has format {record['format']}; upgrade torchmes to read it")


def _events(path: Path) -> pd.DataFrame:
    table = read_table(path, required=(*REQUIRED_COLUMNS, "apex"))
    events = intervals_of(table)
    words = {name: table.names(name).tolist() for name in ("movement", "suggested") if table.find(name)}
    return events.assign(apex=events.apex.fillna(events.onset).astype(int), **words)


def _stimuli(path: Path, videos: list[str]) -> dict[str, Path]:
    if path.is_file() and path.suffix.lower() in VIDEO_SUFFIXES:
        return dict.fromkeys(videos, path.absolute())
    files = {file.stem: file.absolute() for file in visible_files(path, VIDEO_SUFFIXES)} if path.is_dir() else {}
    if not (found := {video: files[video] for video in videos if video in files}):
        raise InputError(
            f"{path}: is neither a video nor a folder with one named like a recording, as in {videos[0]}.mp4"
        )
    return found
