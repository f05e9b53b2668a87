"""Landmark files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from torchmes.errors import InputError
from torchmes.io.finder import POINTS_SUFFIXES, visible_files
from torchmes.io.folder import numbered
from torchmes.io.frames import check_limits
from torchmes.io.landmark_faces import rows_of_face
from torchmes.io.landmark_tables import frame_numbers, read_landmark_rows
from torchmes.io.point_files import read_points

MAX_COORDINATES = 50_000_000
"""Per sequence: over two hours of 68 points in 3D at 30 frames/s."""
_LEAST_POINTS = 4
_LARGEST_COORDINATE = 1e9  # some trackers mark a failure with a huge number
_LEAST_EYE_SPAN_PX = 8  # less is a row of zeros, or points that are not in pixels
_USUAL_STEPS = 2.5  # a step this many times the median is a pause; rounding alone can double one
_RIGHT_EYE_CORNER, _LEFT_EYE_CORNER, _NOSE_ROOT, _CHIN = 36, 45, 27, 8  # among dlib's 68 points


@dataclass(frozen=True, eq=False)
class Landmarks:
    """One face's points over time."""

    path: Path
    frames: np.ndarray
    """`(T,)`, from 0."""
    points: np.ndarray
    """`(T, N, 2 or 3)`, NaN where tracking failed."""
    time_s: np.ndarray | None = None
    """`(T,)`, where known."""
    fps: float | None = None
    notes: tuple[str, ...] = ()
    """What the user should know about how the file was read. Each names the file."""

    def by_frame_68(self) -> dict[int, np.ndarray]:
        """`(68, 2)` points for each frame that has them all."""
        if self.points.shape[1] != 68:
            raise InputError(f"{self.path}: has {self.points.shape[1]} points per frame, not dlib's 68")
        flat = self.points[..., :2]
        across = flat[:, _LEFT_EYE_CORNER] - flat[:, _RIGHT_EYE_CORNER]
        down = flat[:, _CHIN] - flat[:, _NOSE_ROOT]
        usable = np.isfinite(flat).all((1, 2)) & (np.linalg.norm(across, axis=-1) >= _LEAST_EYE_SPAN_PX)
        if not usable.any():
            raise InputError(f"{self.path}: no frame has a whole face in pixels of the video")
        handedness = across[:, 0] * down[:, 1] - across[:, 1] * down[:, 0]
        if np.median(handedness[usable]) <= 0:
            raise InputError(
                f"{self.path}: the face is mirrored; points must be x (right) then y (down), in dlib's order"
            )
        return dict(zip(self.frames[usable].tolist(), flat[usable], strict=True))

    def timed(self, fps: float | None = None) -> Self:
        """With a plausible frame rate: `fps`, or else that of the timestamps. With neither, times stay unknown."""
        if fps is not None:
            check_limits(self.path, fps=fps, frame_count=len(self.frames))
            return replace(self, time_s=self.frames / fps, fps=fps)
        if self.time_s is None or np.isfinite(self.time_s).sum() < 2:
            return replace(self, time_s=None)

        known = np.isfinite(self.time_s)
        frames = self.frames[known]
        steps_s = np.diff(self.time_s[known]) / np.diff(frames)
        if steps_s.min() < 0 or np.median(steps_s) == 0:
            frame = frames[1:][steps_s.argmin()]
            raise InputError(f"{self.path}: its timestamps do not increase at frame {frame}; give the rate with --fps")
        # Timestamps are rounded, so one step says less than all the usual ones.
        step_s = float(steps_s[steps_s < _USUAL_STEPS * np.median(steps_s)].mean())
        try:
            check_limits(self.path, fps=1 / step_s, frame_count=len(self.frames))
        except InputError as error:
            raise InputError(f"{error}. Its timestamps step by {step_s:.3g} s") from None
        return replace(self, fps=1 / step_s)


def check_shape(origin: object, shape: Sequence[int]) -> None:
    """Refuse landmarks whose `shape` is not `(T, N, 2 or 3)`, or is too large. Errors name `origin`."""
    if len(shape) != 3 or not shape[0] or shape[1] < _LEAST_POINTS or shape[2] not in (2, 3):
        raise InputError(f"{origin}: has shape {tuple(shape)}, not (frames, {_LEAST_POINTS} or more points, 2 or 3)")
    most = MAX_COORDINATES // (shape[1] * shape[2])
    if shape[0] > most:
        raise InputError(f"{origin}: {shape[0]:,} frames are more than the {most:,} supported for its points; split it")


def read_landmarks(path: Path | str, *, depth: bool = False, face: int | None = None) -> Landmarks:
    """Read one face's landmarks.

    Args:
        path: A `(T, N, 2 or 3)` NumPy file, a table from OpenFace or py-feat, or a folder of `.pts` or `.bnd` files.
        depth: Prefer OpenFace's 3D points, which are in millimetres, to its 2D points in the video's pixels.
        face: Which of a table's several faces, from 1 at the left. With None it is the main one, with a note.
    """
    path = Path(path)
    if path.is_dir() or path.suffix.lower() in POINTS_SUFFIXES:
        found = _read_frames(path)
    elif path.suffix.lower() == ".npy":
        found = _read_array(path)
    else:
        return _read_table(path, depth, face)
    return replace(found, points=_without_failures(found.points), notes=_one_face_notes(path, face))


def _without_failures(points: np.ndarray) -> np.ndarray:
    is_real = (np.abs(points) < _LARGEST_COORDINATE).all(2, keepdims=True)
    return np.where(is_real, points, np.nan)


def _one_face_notes(path: Path, face: int | None) -> tuple[str, ...]:
    return () if face in (None, 1) else (f"{path}: has one face, which is taken for face {face}",)


def _read_array(path: Path) -> Landmarks:
    try:
        # Mapped, so that a file past the limit is refused before it is read.
        stored = np.lib.format.open_memmap(path, mode="r")
        check_shape(path, stored.shape)
        return Landmarks(path, np.arange(len(stored)), np.asarray(stored).astype(float, casting="same_kind"))
    except InputError:
        raise
    except (OSError, ValueError, TypeError, EOFError) as error:
        raise InputError(f"{path}: cannot be read as an array of numbers ({error})") from error


def _read_table(path: Path, depth: bool, face: int | None) -> Landmarks:
    table, points, flat = read_landmark_rows(path, depth=depth)
    frame_of_row = frame_numbers(table, "frame").to_numpy()
    frames, rows = np.unique(frame_of_row, return_index=True)
    check_shape(path, (len(frames), *points.shape[1:]))
    points = _without_failures(points)

    if len(frames) == len(frame_of_row):
        points, notes = points[rows], list(_one_face_notes(path, face))
    else:
        if table.find("input") and table.text("input").groupby(frame_of_row).nunique().max() > 1:
            raise InputError(f"{path}: has rows of several inputs under one frame; keep one recording's rows")
        # Faces are placed by their 2D points, so that their numbers do not depend on `depth`.
        own_rows, notes = rows_of_face(table, frame_of_row, _without_failures(flat), face)
        own_points = np.full((len(frames), *points.shape[1:]), np.nan)
        own_points[frames.searchsorted(frame_of_row[own_rows])] = points[own_rows]
        points = own_points

    time_s = table.numbers("timestamp").to_numpy()[rows] if table.find("timestamp") else None
    counts_from_1 = table.find("success") is not None and frames[0] > 0  # as OpenFace does
    return Landmarks(path, frames - int(counts_from_1), points, time_s, notes=tuple(notes))


def _read_frames(path: Path) -> Landmarks:
    files = numbered(visible_files(path, POINTS_SUFFIXES)) if path.is_dir() else {0: path}
    if not files:
        raise InputError(f"{path}: holds no numbered .pts or .bnd files")
    first, last = min(files), max(files)
    points = None
    for frame, file in files.items():
        face = read_points(file)
        if not face.size:
            continue
        if points is None:
            check_shape(path, (last - first + 1, *face.shape))
            points = np.full((last - first + 1, *face.shape), np.nan)
        if face.shape != points.shape[1:]:
            usual = f"{points.shape[1]} in {points.shape[2]}D"
            raise InputError(f"{file}: has {len(face)} points in {face.shape[1]}D, not {usual}")
        points[frame - first] = face
    if points is None:
        raise InputError(f"{path}: holds no points")
    return Landmarks(path, np.arange(first, last + 1), points)
