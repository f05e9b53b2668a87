"""Faces in one picture."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from torchmes.face.boxes import box_shift, cropped, same_place, to_picture
from torchmes.face.covers import SURE_LOGIT, cover_logits, site_features
from torchmes.face.models import BlazeFace, FaceMesh
from torchmes.face.tiles import TILE_SHRINK, tiled
from torchmes.io.frames import MIN_FPS, Picture
from torchmes.io.timeline import Row

_MIN_DETECTION_LOGIT = 0.0  # even odds, which is MediaPipe's default
_MIN_PRESENCE_LOGIT = 2.0  # odds of 7 to 1
_MIN_HALF_PRESENCE_LOGIT = -10.0  # painted covers lower the logit to -8, while the mesh stays on the face
_SETTLED_SHIFT = 0.04  # of the box's side; a mesh that lands further from its box is fitted again from there
_MOST_FITS = 3
_MIN_FACE_PX = 24  # a region of a smaller face would be a pixel or two wide
_FINEST_LEVEL = 2  # of tiles; it takes some fifty of them for a 1080p picture
_OUTER_EYE_CORNERS = [33, 263]
_SKIN_POINTS = [6, 197, 195, 5, 50, 101, 117, 118, 205, 280, 330, 346, 347, 425]  # above a beard, and off the eyes


def mesh_box(mesh: np.ndarray) -> np.ndarray:
    """`(4,)`: the square around a `(468, 3)` mesh that is upright on its face, as in `face.boxes`."""
    right_corner, left_corner = mesh[_OUTER_EYE_CORNERS].tolist()
    angle = math.atan2(left_corner[1] - right_corner[1], left_corner[0] - right_corner[0])
    axes = np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
    upright = axes @ mesh[:, :2].T
    low, high = upright.min(1), upright.max(1)
    centre = (low + high) / 2 @ axes
    return np.array([*centre, (high - low).max(), angle])


@dataclass(frozen=True, eq=False)
class Fit:
    """The mesh network's view of one face."""

    mesh: np.ndarray
    """`(468, 3)` in the picture's pixels."""
    cover: np.ndarray
    """`(2,)`: the log-odds that the upper and the lower half are covered."""
    skin: np.ndarray
    """`(3,)`: the mean RGB of the nose bridge and the cheeks."""

    @cached_property
    def box(self) -> np.ndarray:
        """The mesh's `mesh_box`."""
        return mesh_box(self.mesh)

    @property
    def half_covered(self) -> bool:
        """Whether one half is plainly a face's, and the other plainly covered."""
        return self.cover.min() < -SURE_LOGIT and self.cover.max() > SURE_LOGIT


class FaceFinder:
    """Both face models. It keeps no state, so threads can share one.

    Args:
        weights: The models' folder, in place of the cache.
    """

    def __init__(self, weights: Path | None = None) -> None:
        self._detector = BlazeFace(weights)
        self._mesh = FaceMesh(weights)

    def faces(self, rgb: np.ndarray) -> list[np.ndarray]:
        """The `(468, 3)` mesh of each face in an `(H, W, 3)` uint8 picture, largest first."""
        from torchmes.io.memory import MemoryFrames  # it imports torch, which worker processes do without

        (frame,) = MemoryFrames([rgb], fps=MIN_FPS, name="the picture").frames()
        row = Row(frame.index, frame.time_s, frame.picture.grey(), frame.picture)
        return [fit.mesh for fit in self.search(row)]

    def fit(self, row: Row, box: np.ndarray) -> Fit | None:
        """The face near a `box` in a `row`'s picture, or None if there is none."""
        picture, (height, width) = _picture_and_size(row)
        for _ in range(_MOST_FITS):
            around = box * (1, 1, FaceMesh.MARGIN, 1)
            image = cropped(picture, around, FaceMesh.SIZE)
            points, presence, feature_maps = self._mesh(image)
            cover = cover_logits(site_features(points, feature_maps, FaceMesh.SIZE))
            fit = Fit(to_picture(points, around, FaceMesh.SIZE), cover, _skin(image, points))

            x, y, side, _ = fit.box
            is_face = presence >= (_MIN_HALF_PRESENCE_LOGIT if fit.half_covered else _MIN_PRESENCE_LOGIT)
            if not (is_face and side >= _MIN_FACE_PX and 0 <= x < width and 0 <= y < height):
                return None
            if box_shift(fit.box, box) < _SETTLED_SHIFT:
                break
            box = fit.box
        return fit

    def search(
        self,
        row: Row,
        *,
        tiles: bool = True,
        thorough: bool = False,
        near: Sequence[np.ndarray] = (),
        known: Sequence[np.ndarray] = (),
    ) -> list[Fit]:
        """Each face in a row's picture, largest first.

        Args:
            row: One with a picture.
            tiles: Whether to search tiles of the picture too. The detector misses a face that is small in its input.
            thorough: Whether to search the finest tiles even when coarser ones have shown a face.
            near: Boxes to search around as well.
            known: Boxes of faces to leave out.
        """
        picture, size = _picture_and_size(row)
        fits: list[Fit] = []
        taken = list(known)
        saw_a_face = False
        for level in range(_FINEST_LEVEL + 1 if tiles else 1):
            if level == _FINEST_LEVEL and saw_a_face and not thorough:
                break
            views = list(tiled(picture, size, level, BlazeFace.SIZE))
            if level == 0:
                surroundings = [box * (1, 1, TILE_SHRINK, 0) for box in near]
                views += [(box, cropped(picture, box, BlazeFace.SIZE)) for box in surroundings]
            for box in self._detect(views):
                if _is_among(box, taken):
                    saw_a_face = True
                elif (fit := self.fit(row, box)) and not _is_among(fit.box, taken):
                    saw_a_face = True
                    fits.append(fit)
                    taken.append(fit.box)
        return sorted(fits, key=lambda fit: -fit.box[2])

    def _detect(self, views: Sequence[tuple[np.ndarray, np.ndarray]]) -> list[np.ndarray]:
        """Boxes that may hold a face, best first. Each of the `views` is an upright box and its cut-out."""
        candidates = []
        for view, image in views:
            boxes, logits = self._detector(image)
            likely = logits > _MIN_DETECTION_LOGIT
            boxes = boxes[likely]
            boxes[:, :3] = to_picture(boxes[:, :3], view, BlazeFace.SIZE)  # the side scales as a depth does
            candidates += list(zip(logits[likely], boxes, strict=True))
        distinct: list[np.ndarray] = []
        for _, box in sorted(candidates, key=lambda candidate: -candidate[0]):
            if box[2] >= _MIN_FACE_PX and not _is_among(box, distinct):
                distinct.append(box)
        return distinct


@cache
def face_finder(weights: Path | None = None) -> FaceFinder:
    """This process's one `FaceFinder` for a folder of `weights`."""
    return FaceFinder(weights)


def _picture_and_size(row: Row) -> tuple[Picture, tuple[int, int]]:
    assert row.picture is not None and row.grey is not None
    height, width = row.grey.shape
    return row.picture, (height, width)


def _is_among(box: np.ndarray, others: Sequence[np.ndarray]) -> bool:
    return any(same_place(box, other) for other in others)


def _skin(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    x, y = points[_SKIN_POINTS, :2].round().astype(int).clip(0, FaceMesh.SIZE - 1).T
    return image[y, x].mean(0)
