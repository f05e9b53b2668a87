"""From the keywords of one call to its settings, recordings and motion."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch

from torchmes.corpus.inputs import Corpus, find_corpus
from torchmes.devices import devices
from torchmes.errors import InputError, SettingsError
from torchmes.extraction.notes import faces_note
from torchmes.extraction.runner import Failure, Resources, extract_all
from torchmes.flow.own import FlowFunction, OwnFlow
from torchmes.io.recording import Recording
from torchmes.motion.record import Motion
from torchmes.motion.settings import OWN_FLOW
from torchmes.registry import spotting_settings
from torchmes.settings import Settings

AnyPath = str | PathLike[str]
Array = np.ndarray | torch.Tensor
Face = int | Literal["all"]
Regions = Mapping[str, Sequence[int]]
_CALLERS_FRAME = 3


@dataclass(frozen=True, eq=False, kw_only=True)
class Request:
    """The keywords that `extract`, `extract_many` and `spot` share. `extract` documents them."""

    fps: float | None
    landmarks: AnyPath | Array | None
    face: Face | None
    flow: str | FlowFunction | None
    regions: Regions | None
    preset: str | None
    config: AnyPath | None
    changes: Mapping[str, Any] | None
    checkpoint: AnyPath | None
    sensitivity: float | None
    device: str | torch.device
    store: AnyPath | None
    weights: AnyPath | None
    spotter: str | None = None

    def settings(self) -> Settings:
        """Checked, with the short keywords applied last."""
        return spotting_settings(
            self.preset,
            _path(self.config),
            self.changes or {},
            spotter=self.spotter,
            checkpoint=_path(self.checkpoint),
            sensitivity=self.sensitivity,
            flow=OWN_FLOW if callable(self.flow) else self.flow,
            face=self.face,
            regions=self.regions,
        )

    def corpus(self, sources: Sequence[tuple[str, Any]], settings: Settings) -> Corpus:
        """The recordings of `sources`, as `named_sources` gives them. `settings` give frame folders their rate."""
        paths = [Path(one) for _, one in sources if isinstance(one, str | PathLike)]
        file = Path(self.landmarks) if isinstance(self.landmarks, str | PathLike) else None
        corpus = find_corpus(paths, fps=self.fps, folder_fps=settings.folder_fps) if paths else Corpus([])
        in_memory = [self._in_memory(name, one) for name, one in sources if not isinstance(one, str | PathLike)]
        corpus = replace(corpus, recordings=[*corpus.recordings, *in_memory])
        corpus = corpus.following(settings.extraction.face)
        check_distinct(corpus.videos)
        if file:
            return corpus.with_landmarks(file)
        return corpus if self.landmarks is None else self._with_points(corpus)

    def motions(self, corpus: Corpus, settings: Settings) -> list[Motion]:
        """Of every recording in `corpus`, by `settings`. A bad one raises, once the others are in the store."""
        resources = Resources(devices(self.device), store=_path(self.store), weights=_path(self.weights))
        flow = OwnFlow(self.flow) if callable(self.flow) else None
        motions = []
        for outcome in list(extract_all(corpus.recordings, settings.extraction, resources, flow)):
            if isinstance(outcome, Failure):
                raise outcome.error
            for note in faces_note(outcome):
                warnings.warn(note, stacklevel=_CALLERS_FRAME)
            motions.append(outcome)
        return motions

    def _in_memory(self, name: str, frames: Any) -> Recording:
        from torchmes.io.memory import MemoryFrames

        source = MemoryFrames(frames, fps=self.fps, name=name)
        return Recording(name, source.path, source.fps, frames=source)

    def _with_points(self, corpus: Corpus) -> Corpus:
        from torchmes.io.memory import memory_landmarks

        points = memory_landmarks(self.landmarks)
        if len(corpus.recordings) > 1:
            raise SettingsError(f"landmarks: an array belongs to one video, but there are {len(corpus.recordings)}")
        return replace(corpus, recordings=[replace(one, points=points) for one in corpus.recordings])


def check_distinct(videos: Sequence[str]) -> None:
    """Refuse if two of these `videos` have one name, as their events could not be told apart."""
    if twice := [name for name, count in Counter(videos).items() if count > 1]:
        raise InputError(f"two inputs are named {twice[0]!r}; rename one with dataclasses.replace(motion, video=...)")


def name_with_face(motion: Motion) -> str:
    """The name of `motion`'s video, and its face's number if all faces were followed."""
    return f"{motion.video}.face{motion.person}" if motion.person else motion.video


def _path(value: AnyPath | None) -> Path | None:
    return None if value is None else Path(value)
