"""Landmark files."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from torchmes.errors import InputError
from torchmes.io.tables import read_table


@dataclass(frozen=True, eq=False)
class Landmarks:
    path: Path
    frames: np.ndarray
    """`(T,)`, from 0."""
    points: np.ndarray
    """`(T, N, 2 or 3)`, NaN where tracking failed."""

    def by_frame_68(self) -> dict[int, np.ndarray]:
        """`(68, 2)` points for each frame that has them all."""
        if self.points.shape[1] != 68:
            raise InputError(f"{self.path}: has {self.points.shape[1]} points per frame, not dlib's 68")
        flat = self.points[..., :2]
        usable = np.isfinite(flat).all((1, 2)) & (np.linalg.norm(flat[:, 45] - flat[:, 36], axis=-1) >= 8)
        if not usable.any():
            raise InputError(f"{self.path}: no frame has a whole face in pixels of the video")
        return dict(zip(self.frames[usable].tolist(), flat[usable], strict=True))


def read_landmarks(path: Path) -> Landmarks:
    """A `(T, N, 2 or 3)` NumPy file, or a CSV from OpenFace or py-feat."""
    if path.suffix.lower() == ".npy":
        try:
            points = np.load(path, allow_pickle=False).astype(float)
        except (OSError, ValueError, EOFError) as error:
            raise InputError(f"{path}: cannot be read as an array of numbers ({error})") from error
        if points.ndim != 3 or points.shape[2] not in (2, 3):
            raise InputError(f"{path}: has shape {points.shape}, not (frames, points, 2 or 3)")
        return Landmarks(path, np.arange(len(points)), points)
    table = read_table(path, required=("frame", "x_0", "y_67"))
    points = np.array([[table.numbers(f"{axis}_{i}") for i in range(68)] for axis in "xy"]).T
    frames = table.numbers("frame", whole=True)
    table.refuse(frames.isna() | frames.duplicated(), "frame", "is blank or repeated; keep one face's rows")
    if is_openface := table.find("success") is not None:
        points[table.numbers("success") != 1] = np.nan
    return Landmarks(path, frames.to_numpy(int) - is_openface, points)
