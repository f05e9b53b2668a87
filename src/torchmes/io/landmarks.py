"""Landmark files."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count, takewhile
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from torchmes.errors import InputError
from torchmes.io.finder import POINTS_SUFFIXES, visible_files
from torchmes.io.folder import numbered
from torchmes.io.frames import MAX_FRAMES, check_limits
from torchmes.io.tables import Table, plain_name, read_table

MAX_COORDINATES = 50_000_000
"""Per sequence: over two hours of 68 points in 3D at 30 frames/s."""
_LEAST_POINTS = 4
_MAX_FRAME_BYTES = 2**20
_LARGEST_COORDINATE = 1e9


@dataclass(frozen=True, eq=False)
class Landmarks:
    path: Path
    frames: np.ndarray
    """`(T,)`, from 0."""
    points: np.ndarray
    """`(T, N, 2 or 3)`, NaN where tracking failed."""
    time_s: np.ndarray | None = None
    fps: float | None = None
    notes: tuple[str, ...] = ()
    """What the user should know about how the file was read. Each names the file."""

    def by_frame_68(self) -> dict[int, np.ndarray]:
        """`(68, 2)` points for each frame that has them all."""
        if self.points.shape[1] != 68:
            raise InputError(f"{self.path}: has {self.points.shape[1]} points per frame, not dlib's 68")
        flat = self.points[..., :2]
        usable = np.isfinite(flat).all((1, 2)) & (np.linalg.norm(flat[:, 45] - flat[:, 36], axis=-1) >= 8)
        if not usable.any():
            raise InputError(f"{self.path}: no frame has a whole face in pixels of the video")
        across, down = (flat[usable][:, end] - flat[usable][:, start] for start, end in ((36, 45), (27, 8)))
        if np.median(across[:, 0] * down[:, 1] - across[:, 1] * down[:, 0]) <= 0:
            raise InputError(
                f"{self.path}: the face is mirrored; points must be x (right) then y (down), in dlib's order"
            )
        return dict(zip(self.frames[usable].tolist(), flat[usable], strict=True))

    def timed(self, fps: float | None = None) -> Self:
        """With a plausible frame rate: `fps`, or else that of the timestamps. With neither, times stay unknown."""
        if fps is not None:
            check_limits(self.path, fps=fps, frame_count=len(self.frames))
            return replace(self, time_s=self.frames / fps, fps=fps)
        if self.time_s is None or (known := np.isfinite(self.time_s)).sum() < 2:
            return replace(self, time_s=None)
        frames, times = self.frames[known], self.time_s[known]
        steps = np.diff(times) / np.diff(frames)
        if steps.min() < 0 or np.median(steps) == 0:
            frame = frames[1:][steps.argmin()]
            raise InputError(f"{self.path}: its timestamps do not increase at frame {frame}; give the rate with --fps")
        # Timestamps are rounded, so one step says less than all the usual ones.
        step_s = float(steps[steps < 2.5 * np.median(steps)].mean())
        try:
            check_limits(self.path, fps=1 / step_s, frame_count=len(self.frames))
        except InputError as error:
            raise InputError(f"{error}. Its timestamps step by {step_s:.3g} s") from None
        return replace(self, fps=1 / step_s)


def check_shape(origin: object, shape: Sequence[int]) -> None:
    if len(shape) != 3 or not shape[0] or shape[1] < _LEAST_POINTS or shape[2] not in (2, 3):
        raise InputError(f"{origin}: has shape {tuple(shape)}, not (frames, {_LEAST_POINTS} or more points, 2 or 3)")
    if shape[0] > (most := MAX_COORDINATES // (shape[1] * shape[2])):
        raise InputError(f"{origin}: {shape[0]:,} frames are more than the {most:,} supported for its points; split it")


def read_landmarks(path: Path | str, *, depth: bool = False) -> Landmarks:
    """A `(T, N, 2 or 3)` NumPy file, a table from OpenFace or py-feat, or a folder of `.pts` or `.bnd` files.

    `depth` prefers OpenFace's 3D points, which are in millimetres, to its 2D points in the video's pixels.
    """
    path = Path(path)
    if path.is_dir() or path.suffix.lower() in POINTS_SUFFIXES:
        found = _read_frames(path)
    else:
        found = _read_array(path) if path.suffix.lower() == ".npy" else _read_table(path, depth)
    # Some trackers mark a failure with a huge number.
    found.points[~(np.abs(found.points) < _LARGEST_COORDINATE).all(2)] = np.nan
    return found


def frame_numbers(table: Table, name: str) -> pd.Series:
    frames = table.numbers(name, whole=True)
    table.refuse(~frames.between(0, MAX_FRAMES) | (frames % 1 != 0), name, "is not a frame number")
    return frames.astype("int64")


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


def _read_table(path: Path, depth: bool) -> Landmarks:
    table = read_table(path, required=("frame", "x_0", "y_0"))
    # Letter case is all that parts OpenFace's 2D columns from its 3D ones.
    names = {re.sub(r"[\s-]+", "_", str(column)): str(column) for column in table.cells}
    axes = next(
        (axes for axes in ("XYZ", "xyz", "xy", "XY")[not depth :] if all(f"{a}_0" in names for a in axes)), "xy"
    )
    if not depth and "x_0" not in names and "Z_0" in names:
        raise InputError(f"{path}: has OpenFace's 3D points, but not its 2D points x_0, y_0, ...")
    points = list(takewhile(lambda point: any(f"{axis}_{point}" in names for axis in axes), count()))
    if table.cells.empty:
        raise InputError(f"{path}: has a header, but no frames")
    check_shape(path, (len(table.cells), len(points), len(axes)))
    columns = [[names.get(f"{axis}_{point}", f"{axis}_{point}") for point in points] for axis in axes]
    if lacking := next((name for own in columns for name in own if name not in table.cells), None):
        raise InputError(f"{path}: has no column {lacking!r}")
    # Each column in a table of its own, as looking up a name among hundreds would take longer than reading it.
    values = np.array([[Table(path, table.cells[[name]]).numbers(name) for name in own] for own in columns]).T
    frames = frame_numbers(table, "frame")
    table.refuse(frames.duplicated(), "frame", "is repeated; keep one face's rows")
    if is_openface := table.find("success") is not None:
        succeeded = table.text("success").str.casefold().replace({"true": "1", "false": "0"})
        values[Table(path, succeeded.to_frame()).numbers("success") != 1] = np.nan
    order = frames.to_numpy().argsort()
    timed = any(plain_name(name) == "timestamp" for name in names)
    time_s = table.numbers("timestamp").to_numpy()[order] if timed else None
    return Landmarks(path, frames.to_numpy()[order] - (is_openface and frames.min() > 0), values[order], time_s)


def _read_frames(path: Path) -> Landmarks:
    files = numbered(visible_files(path, POINTS_SUFFIXES)) if path.is_dir() else {0: path}
    if not files:
        raise InputError(f"{path}: holds no numbered .pts or .bnd files")
    faces: dict[int, np.ndarray] = {}
    for frame, file in files.items():
        if not (face := _read_frame(file)).size:
            continue
        if not faces:
            check_shape(path, (max(files) - min(files) + 1, *face.shape))
        elif face.shape != (usual := next(iter(faces.values())).shape):
            raise InputError(f"{file}: has {len(face)} points in {face.shape[1]}D, not {usual[0]} in {usual[1]}D")
        faces[frame] = face
    if not faces:
        raise InputError(f"{path}: holds no points")
    frames = np.arange(min(files), max(files) + 1)
    points = np.full((len(frames), *next(iter(faces.values())).shape), np.nan)
    points[np.array(list(faces)) - frames[0]] = list(faces.values())
    return Landmarks(path, frames, points)


def _read_frame(path: Path) -> np.ndarray:
    """iBUG's `x y` rows between braces, or BU-4DFE's `index x y z` rows. An empty file is a failed frame."""
    try:
        if path.stat().st_size > _MAX_FRAME_BYTES:
            raise InputError(f"{path}: is too large for the points of one frame")
        head, _, body = path.read_text(encoding="utf-8-sig").rpartition("{")
        rows = [line.split() for line in body.partition("}")[0].replace(",", ".").splitlines() if line.strip()]
        face = np.array(rows, float).reshape(len(rows), -1 if rows else 0)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error
    except ValueError as error:
        raise InputError(f"{path}: does not hold one row of numbers for each point") from error
    if rows and (promised := re.search(r"n_points\s*:\s*(\d+)", head)) and int(promised[1]) != len(face):
        raise InputError(f"{path}: has {len(face)} of its {promised[1]} points")
    return face[:, -3:] if path.suffix.lower() == ".bnd" else face
