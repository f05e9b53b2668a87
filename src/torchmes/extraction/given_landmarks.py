"""Following a face by the user's own landmarks, and checking that they belong to their video."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np

from torchmes.errors import InputError, SettingsError
from torchmes.face.boxes import box_shift
from torchmes.face.finder import FaceFinder, Fit, face_finder, mesh_box
from torchmes.face.following import JUMP_SHIFT, Sighting
from torchmes.face.regions import DLIB_68, mesh_from_68
from torchmes.face.weights import has_models
from torchmes.io.frames import Source
from torchmes.io.landmarks import Landmarks, read_landmarks
from torchmes.io.recording import Recording
from torchmes.io.timeline import Row
from torchmes.motion.settings import ALL_FACES, Extraction

_INNER_POINTS = list(DLIB_68[17:])  # trackers disagree about the jaw line
_SAME_PLACE = 0.08  # of the face's size; on the test portraits, their own points lie 0.03 from the mesh's
_LEAST_INSIDE = 0.25  # of the points; a face that is half out of the picture keeps twice that
_LOOKS = 5
_LOOK_STEP_S = 0.5  # together, enough to outlast a blink or a passing hand


def given_landmarks(recording: Recording, settings: Extraction) -> Landmarks:
    """A `recording`'s own landmarks. Of a table with several faces, they are the one that `settings` name."""
    if settings.face == ALL_FACES:
        raise SettingsError("--face all finds the faces by itself; with --landmarks, pick one with --face N")
    if recording.points:
        return recording.points
    assert recording.landmarks is not None
    return read_landmarks(recording.landmarks, face=settings.face)


def follow_checked(rows: Iterable[Row], landmarks: Landmarks, *, weights: Path | None) -> Iterator[Sighting]:
    """A sighting for each row, from `landmarks`. Those at another scale than the video's are an `InputError`.

    Args:
        rows: The video's.
        landmarks: The user's.
        weights: The face models' folder. Where the models are at hand they check the scale; they are never fetched.
    """
    by_frame = landmarks.by_frame_68()
    finder = face_finder(weights) if has_models(weights) else None
    looks_left = _LOOKS
    next_look_s = -np.inf
    for sighting in _follow(rows, by_frame):
        row = sighting.row
        if sighting.mesh is not None and looks_left and row.time_s >= next_look_s:
            if looks_left == _LOOKS:
                _check_inside(np.stack(list(by_frame.values())), row, landmarks.path)
            is_settled = finder is None or _lies_on_a_face(sighting.mesh, row, finder, landmarks.path)
            looks_left = 0 if is_settled else looks_left - 1
            next_look_s = row.time_s + _LOOK_STEP_S
        yield sighting


def landmark_notes(landmarks: Landmarks, weights: Path | None) -> tuple[str, ...]:
    """What to tell the user about their `landmarks`. `weights` is as for `follow_checked`."""
    if has_models(weights):
        return landmarks.notes
    unchecked = "the points were not checked against the face, as the face models are not here (`torchmes weights`)"
    return (*landmarks.notes, f"{landmarks.path.name}: {unchecked}")


def check_length(landmarks: Landmarks, source: Source, *, exactly: bool) -> None:
    """Refuse `landmarks` that go past the end of `source`, or, with `exactly`, that stop before it."""
    if exactly and len(landmarks.frames) != source.frame_count:
        expected = f"({source.frame_count}, 68, 2), with a row for each frame of {source.path}"
        raise InputError(f"{landmarks.path}: expected shape {expected}; got {landmarks.points.shape}")
    if (last := max(landmarks.by_frame_68())) >= source.frame_count:
        raise InputError(f"{landmarks.path}: has points for frame {last}, past the end of {source.path}")


def _follow(rows: Iterable[Row], by_frame: Mapping[int, np.ndarray]) -> Iterator[Sighting]:
    track = -1
    last_box = None
    for row in rows:
        if row.picture is None or row.frame not in by_frame:
            last_box = None
            yield Sighting(row)
            continue
        mesh = mesh_from_68(by_frame[row.frame])
        box = mesh_box(mesh)
        if last_box is None or box_shift(box, last_box) > JUMP_SHIFT:
            track += 1
        last_box = box
        yield Sighting(row, mesh, track, faces=1)


def _check_inside(faces: np.ndarray, row: Row, origin: Path) -> None:
    """Refuse `(T, 68, 2)` points if they lie mostly outside the picture in every frame."""
    width, height = _size(row)
    inside = ((faces >= 0) & (faces < (width, height))).all(-1)
    if inside.mean(1).max() < _LEAST_INSIDE:
        raise InputError(f"{origin}: its points lie outside the {width}x{height} picture; give them in its pixels")


def _lies_on_a_face(given: np.ndarray, row: Row, finder: FaceFinder, origin: Path) -> bool:
    """Whether the models see a face at the `given` mesh. Raises if they see one where a scaled copy would lie.

    A face that they cannot see is no error, as that is one reason to bring landmarks.
    """
    points = given[_INNER_POINTS, :2]
    near = finder.fit(row, mesh_box(given))
    if near and _matches(points, near):
        return True
    fits = finder.search(row)
    if any(_matches(points, fit) for fit in fits):
        return True
    for fit in fits:
        on_face = fit.mesh[_INNER_POINTS, :2]
        scale = (points * on_face).sum(0) / (points * points).sum(0)  # least squares, for x and for y
        if _matches(points * scale, fit):
            width, height = _size(row)
            raise InputError(
                f"{origin}: its points are at another scale than the {width}x{height} picture; "
                f"they would lie on the face with x times {scale[0]:.2f} and y times {scale[1]:.2f}"
            )
    return False


def _matches(points: np.ndarray, fit: Fit) -> bool:
    distance = np.linalg.norm(points - fit.mesh[_INNER_POINTS, :2], axis=1).mean()
    return bool(distance < _SAME_PLACE * fit.box[2])


def _size(row: Row) -> tuple[int, int]:
    assert row.grey is not None
    height, width = row.grey.shape
    return width, height
