"""Landmarks of videos."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from torchmes.errors import NoFaceError
from torchmes.face.finder import face_finder
from torchmes.face.regions import DLIB_68
from torchmes.face.tracking import FaceTracker
from torchmes.io.landmarks import Landmarks, check_shape
from torchmes.io.sources import open_source
from torchmes.io.timeline import even_rows


def video_landmarks(
    path: Path,
    *,
    fps: float | None = None,
    face: int | None = None,
    weights: Path | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> Landmarks:
    """dlib's 68 points with depth, in pixels, from the face mesh fitted to every frame.

    Args:
        path: A video, or a folder of images.
        fps: The frame rate, in place of the video's own. A folder needs it.
        face: Follow this face from the left, counting from 1, and not the largest.
        weights: A folder with the face models.
        progress: Is called with the share of the frames that are done.
    """
    source = open_source(path, fps=fps)
    check_shape(path, (source.frame_count, len(DLIB_68), 3))
    tracker = FaceTracker(face_finder(weights), rate_hz=source.fps, face=face, keyframe_step_s=0)
    no_face = np.full((len(DLIB_68), 3), np.nan)
    faces: dict[int, np.ndarray] = {}
    times: dict[int, float] = {}

    # Rows that repeat or stand in for a frame would only be fitted again.
    rows = even_rows(source.frames(), fps=source.fps, stride=1)
    new_pictures = (row for row in rows if row.picture and row.frame not in faces)
    for sighting in tracker.follow(new_pictures):
        frame = sighting.row.frame
        faces[frame] = no_face if sighting.mesh is None else sighting.mesh[list(DLIB_68)]
        times[frame] = sighting.row.time_s
        progress(frame / source.frame_count)
    points = np.array(list(faces.values()))
    if np.isnan(points).all():
        raise NoFaceError(f"{path}: no face was found")
    return Landmarks(path, np.array(list(faces)), points, np.array(list(times.values())), source.fps)
