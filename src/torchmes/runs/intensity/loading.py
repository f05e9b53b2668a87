"""Reading a run's landmark sequences."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from torchmes.errors import InputError
from torchmes.intensity.inputs import BU4DFE_FPS, Input
from torchmes.intensity.study import ANY_EMOTION, Take, usual_end_face
from torchmes.io.finder import distinct_names
from torchmes.io.landmark_labels import read_mmi_markers
from torchmes.io.landmarks import Landmarks, read_landmarks
from torchmes.run_log import RunLog
from torchmes.runs.intensity.request import Request

MAX_RUN_COORDINATES = 250_000_000  # 1 GB, or 16 times BU-4DFE
Progress = Callable[[str, float], None]
"""Takes a sequence's name, and the share of the whole run that it has finished so far."""


def load_takes(inputs: Sequence[Input], request: Request, log: RunLog, progress: Progress) -> list[Take]:
    """The `inputs` that can be read, with what their dataset's layout tells. The others become failures in `log`."""
    given_names = [f"{one.subject.name}/{one.path.name}" if one.subject else "" for one in inputs]
    names = distinct_names([one.path for one in inputs], given_names)
    takes = []
    by_subject = defaultdict[Path, list[Take]](list)
    partial_units = 0
    coordinates = 0

    def advance(name: str, share: float) -> None:
        progress(name, share / len(inputs))

    for name, one in zip(names, inputs, strict=True):
        try:
            units, without_markers = read_mmi_markers(one.markers) if one.markers else ({}, [])
            landmarks = _read(name, one, request, advance)
        except InputError as error:
            log.failures[name] = str(error)
            continue
        finally:
            advance(name, 1)
        log.note(*landmarks.notes)
        coordinates += landmarks.points.size
        if coordinates > MAX_RUN_COORDINATES:
            raise InputError(f"{one.path}: takes the run past {MAX_RUN_COORDINATES:,} coordinates; give fewer inputs")
        partial_units += len(without_markers)
        take = Take(name, landmarks, one.path.name.lower() if one.subject else ANY_EMOTION, units)
        takes.append(take)
        if one.subject:
            by_subject[one.subject].append(take)

    for own in by_subject.values():
        _share_neutral_face(own)
    if partial_units:
        log.note(f"{partial_units} action unit(s) lack some of their markers, and are left out")
    return takes


def read_neutral_face(path: Path, request: Request, log: RunLog) -> np.ndarray:
    """`(N, d)`: the first frame of the landmarks at `path` that has all its points. Notes go to `log`."""
    landmarks = read_landmarks(path, depth=not request.flat)
    if landmarks.notes and request.face:  # it shows several faces; with only one, that one is meant
        landmarks = read_landmarks(path, depth=not request.flat, face=request.face)
    log.note(*landmarks.notes)
    faces = _points(landmarks, request)
    is_whole = np.isfinite(faces).all((1, 2))
    if not is_whole.any():
        raise InputError(f"{path}: no frame has all the points of a neutral face")
    return faces[is_whole.argmax()]


def _read(name: str, one: Input, request: Request, advance: Progress) -> Landmarks:
    if one.is_video:
        from torchmes.intensity.video import video_landmarks  # slow to import, and tables do not need it

        landmarks = video_landmarks(
            one.path,
            fps=request.fps,
            face=request.face,
            weights=request.weights,
            progress=lambda share: advance(name, share),
        )
    else:
        dataset_fps = BU4DFE_FPS if one.subject else None
        landmarks = read_landmarks(one.path, depth=not request.flat, face=request.face)
        landmarks = landmarks.timed(request.fps or dataset_fps)
    return replace(landmarks, points=_points(landmarks, request))


def _points(landmarks: Landmarks, request: Request) -> np.ndarray:
    axes = 2 if request.flat else 3
    return np.ascontiguousarray(landmarks.points[..., :axes], np.float32)


def _share_neutral_face(takes: Sequence[Take]) -> None:
    """Among the takes of one person."""
    neutral = usual_end_face([take.landmarks.points for take in takes])
    for take in takes:
        if neutral is not None and neutral.shape == take.face_shape:
            take.neutral = neutral
