"""Checks that the user's own landmarks belong to their video."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from torchmes.errors import InputError
from torchmes.face.finder import FaceFinder, face_finder, mesh_box
from torchmes.face.regions import DLIB_68
from torchmes.face.tracking import Sighting, follow_given
from torchmes.face.weights import has_models
from torchmes.io.frames import Source
from torchmes.io.landmarks import Landmarks
from torchmes.io.timeline import Row

_INNER_POINTS = list(DLIB_68[17:])  # trackers disagree about the jaw line
_SAME_PLACE = 0.08  # of the face's size; on the test portraits, their own points lie 0.03 from the mesh's
_LEAST_INSIDE = 0.25  # of the points; a face that is half out of the picture keeps twice that
_LOOKS, _LOOK_STEP_S = 5, 0.5  # enough to outlast a blink or a passing hand


def follow_checked(
    rows: Iterable[Row], source: Source, landmarks: Landmarks, *, weights: Path | None
) -> Iterator[Sighting]:
    """Sightings from `landmarks`. Those of another length or scale than the video's are an `InputError`.

    Args:
        rows: Of `source`.
        source: The video.
        landmarks: The user's.
        weights: The face models' folder. Where the models are at hand they check the scale; they are never fetched.
    """
    by_frame = landmarks.by_frame_68()
    finder = face_finder(weights) if has_models(weights) else None
    looks_left, next_look_s = _LOOKS, -np.inf
    for sighting in follow_given(rows, by_frame):
        row = sighting.row
        if sighting.mesh is not None and row.picture is not None and looks_left and row.time_s >= next_look_s:
            rgb = row.picture.rgb()
            if looks_left == _LOOKS:
                _check_inside(np.stack(list(by_frame.values())), rgb, landmarks.path)
            is_settled = finder is None or _lies_on_a_face(sighting.mesh, rgb, finder, landmarks.path)
            looks_left, next_look_s = 0 if is_settled else looks_left - 1, row.time_s + _LOOK_STEP_S
        yield sighting


def check_length(landmarks: Landmarks, source: Source, *, exactly: bool) -> None:
    """Refuse `landmarks` that go past the end of `source`, or, with `exactly`, that stop before it."""
    if exactly and len(landmarks.frames) != source.frame_count:
        expected = f"({source.frame_count}, 68, 2), with a row for each frame of {source.path}"
        raise InputError(f"{landmarks.path}: expected shape {expected}; got {landmarks.points.shape}")
    if (last := max(landmarks.by_frame_68())) >= source.frame_count:
        raise InputError(f"{landmarks.path}: has points for frame {last}, past the end of {source.path}")


def _check_inside(faces: np.ndarray, rgb: np.ndarray, origin: Path) -> None:
    height, width = rgb.shape[:2]
    inside = ((faces >= 0) & (faces < (width, height))).all(-1)
    if inside.mean(1).max() < _LEAST_INSIDE:
        raise InputError(f"{origin}: its points lie outside the {width}x{height} picture; give them in its pixels")


def _lies_on_a_face(given: np.ndarray, rgb: np.ndarray, finder: FaceFinder, origin: Path) -> bool:
    """Whether the models see a face at the `given` mesh. Raises if they see one where a scaled copy would lie.

    A face that they cannot see is no error, as that is one reason to bring landmarks.
    """
    ours = given[_INNER_POINTS, :2]

    def matches(points: np.ndarray, mesh: np.ndarray) -> bool:
        distance = np.linalg.norm(points - mesh[_INNER_POINTS, :2], axis=1).mean()
        return bool(distance < _SAME_PLACE * mesh_box(mesh)[2])

    near = finder.fit(rgb, mesh_box(given))
    if near and matches(ours, near.mesh):
        return True
    meshes = finder.faces(rgb)
    if any(matches(ours, mesh) for mesh in meshes):
        return True
    for mesh in meshes:
        scale = (ours * mesh[_INNER_POINTS, :2]).sum(0) / (ours * ours).sum(0)  # least squares, for x and for y
        if matches(ours * scale, mesh):
            height, width = rgb.shape[:2]
            raise InputError(
                f"{origin}: its points are at another scale than the {width}x{height} picture; "
                f"they would lie on the face with x times {scale[0]:.2f} and y times {scale[1]:.2f}"
            )
    return False
