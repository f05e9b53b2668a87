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
    """dlib's 68 points with depth, from the mesh fitted to every frame of a video or a folder of images."""
    source, seen = open_source(path, fps=fps), {}
    check_shape(path, (source.frame_count, len(DLIB_68), 3))
    tracker = FaceTracker(face_finder(weights), rate_hz=source.fps, face=face, keyframe_step_s=0)
    # Rows that repeat or stand in for a frame would only be fitted again.
    rows = (
        row for row in even_rows(source.frames(), fps=source.fps, stride=1) if row.picture and row.frame not in seen
    )
    for sighting in tracker.follow(rows):
        points = np.full((len(DLIB_68), 3), np.nan) if sighting.mesh is None else sighting.mesh[list(DLIB_68)]
        seen[sighting.row.frame] = sighting.row.time_s, points
        progress(sighting.row.frame / source.frame_count)
    if all(np.isnan(points).all() for _, points in seen.values()):
        raise NoFaceError(f"{path}: no face was found")
    times, faces = map(np.array, zip(*seen.values(), strict=True))
    return Landmarks(path, np.array(list(seen)), faces, times, source.fps)
