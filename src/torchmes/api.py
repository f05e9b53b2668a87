"""The one-call API."""

import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict, Unpack

import pandas as pd
import torch

from torchmes.corpus.inputs import Corpus, find_corpus
from torchmes.corpus.labels import Labels
from torchmes.corpus.runner import Failure, Resources, extract_all
from torchmes.devices import devices
from torchmes.errors import InputError, SettingsError
from torchmes.evaluation import scoring
from torchmes.events import Events
from torchmes.io.intervals import checked_intervals
from torchmes.motion.record import Motion
from torchmes.runs.motions import faces_note
from torchmes.runs.spot import load_spotting
from torchmes.settings import Settings
from torchmes.spotting.run import Learned, spot_motions

AnyPath = str | PathLike[str]
_EXTRACTION_OPTIONS = ("preset", "config", "flow", "face")


class Options(TypedDict, total=False):
    """The keywords of `spot` and `extract`. Each means what the command's option of that name does."""

    preset: str
    config: AnyPath
    settings: dict[str, Any]
    """Single settings by dotted name, such as `{"paper.peak_deviations": 2}`."""
    sensitivity: float
    checkpoint: AnyPath
    flow: str
    face: int
    fps: float
    landmarks: AnyPath
    device: str | torch.device
    store: AnyPath
    """A folder that keeps motion between calls. Without it, nothing is written."""
    weights: AnyPath


def _path(value: AnyPath | None) -> Path | None:
    return None if value is None else Path(value)


def _loaded(options: Options) -> tuple[Settings, Learned | None]:
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"unknown option {min(unknown)!r}; the options are {', '.join(Options.__annotations__)}")
    short = {name: options.get(name) for name in ("sensitivity", "flow", "face")}
    return load_spotting(
        options.get("preset"),
        _path(options.get("config")),
        options.get("settings") or {},
        _path(options.get("checkpoint")),
        **short,
    )


def _corpus(paths: Sequence[AnyPath], settings: Settings, options: Options) -> Corpus:
    return find_corpus(
        list(map(Path, paths)),
        fps=options.get("fps"),
        folder_fps=settings.folder_fps,
        landmarks=_path(options.get("landmarks")),
    )


def _motions(corpus: Corpus, settings: Settings, options: Options) -> Iterator[Motion]:
    resources = Resources(
        devices(options.get("device", "auto")), store=_path(options.get("store")), weights=_path(options.get("weights"))
    )
    for outcome in extract_all(corpus.recordings, settings.extraction, resources):
        if isinstance(outcome, Failure):
            raise outcome.error
        for note in faces_note(outcome):
            warnings.warn(note, stacklevel=3)
        yield outcome


def _listed(source: Any) -> list[Any]:
    if isinstance(source, Mapping):
        return list(source.values())
    return [source] if isinstance(source, str | PathLike | Motion) else list(source)


def extract(source: AnyPath, **options: Unpack[Options]) -> Motion:
    """The `Motion` of one video file or folder of frames."""
    settings, _ = _loaded(options)
    corpus = _corpus([source], settings, options)
    if len(corpus.recordings) > 1:
        raise InputError(f"{source}: holds {len(corpus.recordings)} videos; use torchmes.extract_many")
    (motion,) = _motions(corpus, settings, options)
    return motion


def extract_many(source: AnyPath | Sequence[AnyPath], **options: Unpack[Options]) -> dict[str, Motion]:
    """Each video's `Motion` by name, for a corpus or a list of inputs."""
    settings, _ = _loaded(options)
    motions = _motions(_corpus(_listed(source), settings, options), settings, options)
    return {motion.video: motion for motion in sorted(motions, key=lambda motion: motion.video)}


def spot(
    source: AnyPath | Motion | Sequence[AnyPath | Motion] | Mapping[str, Motion], **options: Unpack[Options]
) -> Events:
    """Find expressions in a video, a folder of frames, a corpus, extracted `Motion`, or a list of these.

    A bad input raises a `TorchmesError`, after the others have been extracted into the `store`.
    """
    (settings, learned), sources = _loaded(options), _listed(source)
    motions = [one for one in sources if isinstance(one, Motion)]
    if not options.keys().isdisjoint(_EXTRACTION_OPTIONS) and (
        other := next((one for one in motions if one.settings != settings.extraction), None)
    ):
        warnings.warn(f"{other.video} keeps the settings it was extracted with; give these to extract", stacklevel=2)
    subjects: Mapping[str, str] = {}
    if paths := [one for one in sources if not isinstance(one, Motion)]:
        corpus = _corpus(paths, settings, options)
        subjects = corpus.subjects
        motions += _motions(corpus, settings, options)
    elif unused := options.keys() & {"fps", "landmarks"}:
        raise SettingsError(f"{min(unused)} cannot change a Motion; give it to extract")
    if twice := [name for name, count in Counter(one.video for one in motions).items() if count > 1]:
        raise InputError(f"two inputs are named {twice[0]!r}; rename one with dataclasses.replace(motion, video=...)")
    events = spot_motions(motions, settings, device=devices(options.get("device", "auto"))[0], learned=learned)
    return events.with_subjects(subjects)


def score(
    events: Events | Labels | pd.DataFrame, labels: Labels | pd.DataFrame, *, protocol: scoring.Protocol = "default"
) -> dict[str, scoring.Score]:
    """What `torchmes score` prints. A DataFrame needs `video, kind, onset, offset`, and is read as its file is."""
    found = checked_intervals(events, "events") if isinstance(events, pd.DataFrame) else events.table
    truth = Labels(Path("labels"), checked_intervals(labels, "labels")) if isinstance(labels, pd.DataFrame) else labels
    return scoring.score(found, truth.named_like(found.video).table, protocol=protocol)
