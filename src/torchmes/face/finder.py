"""Faces in one picture."""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import torch

from torchmes.face.boxes import box_axes, cut_out, to_picture
from torchmes.face.covers import SURE_LOGIT, cover_logits, site_features
from torchmes.face.models import BlazeFace, FaceMesh

_MIN_DETECTION_SCORE = 0.5
_MIN_PRESENCE_LOGIT = 2.0
_MIN_HALF_PRESENCE_LOGIT = -10.0  # painted covers lower the logit to -8, while the mesh stays on the face
_SMALLEST_TILE_PX = 200
_TILE_SHRINK = 2.5
_TILE_LEVELS = 3
_SETTLED_SHIFT = 0.04  # of the box's side
_MOST_FITS = 3
_MIN_FACE_PX = 24
_OUTER_EYE_CORNERS = 33, 263
_SKIN_POINTS = [6, 197, 195, 5, 50, 101, 117, 118, 205, 280, 330, 346, 347, 425]  # above a beard, and off the eyes


def mesh_box(mesh: np.ndarray) -> np.ndarray:
    """The upright square around a `(468, 3)` mesh."""
    across = mesh[_OUTER_EYE_CORNERS[1]] - mesh[_OUTER_EYE_CORNERS[0]]
    angle = math.atan2(across[1], across[0])
    axes = box_axes(np.array([0, 0, 1, angle]), 1)
    upright = mesh[:, :2] @ axes.T
    low, high = upright.min(0), upright.max(0)
    return np.array([*(low + high) / 2 @ axes, (high - low).max(), angle])


def same_place(box: np.ndarray, other: np.ndarray) -> bool:
    return math.dist(box[:2], other[:2]) < 0.5 * max(box[2], other[2])


@dataclass(frozen=True)
class Fit:
    """The mesh network's view of one face."""

    mesh: np.ndarray
    """`(468, 3)` in the picture's pixels."""
    features: np.ndarray
    """`(sites, C)`, as `covers.site_features` gives them."""
    skin: np.ndarray
    """`(3,)`: the mean RGB of the nose bridge and the cheeks."""

    @cached_property
    def cover(self) -> np.ndarray:
        """`(2,)`: the log-odds that the upper and the lower half are covered."""
        return cover_logits(self.features)

    @property
    def half_covered(self) -> bool:
        """Whether one half is plainly a face's, and the other plainly covered."""
        return self.cover.min() < -SURE_LOGIT and self.cover.max() > SURE_LOGIT


class FaceFinder:
    def __init__(self, weights: Path | None = None) -> None:
        self._detector, self._mesh = BlazeFace(weights), FaceMesh(weights)

    @torch.inference_mode()
    def fit(self, rgb: np.ndarray, box: np.ndarray) -> Fit | None:
        """The face near a box, or None if there is none."""
        for _ in range(_MOST_FITS):
            around = box * (1, 1, FaceMesh.MARGIN, 1)
            image = cut_out(rgb, around[None], FaceMesh.SIZE)
            points, presence, feature_maps = self._mesh(image)
            mesh = to_picture(points[0].numpy(), around, FaceMesh.SIZE)
            fit = Fit(mesh, site_features(points, feature_maps)[0].numpy(), _skin(image[0].numpy(), points[0].numpy()))
            if presence.item() < (_MIN_HALF_PRESENCE_LOGIT if fit.half_covered else _MIN_PRESENCE_LOGIT):
                return None
            box, before = mesh_box(mesh), box
            if box[2] < _MIN_FACE_PX or not (0 <= box[0] < rgb.shape[1] and 0 <= box[1] < rgb.shape[0]):
                return None
            if np.abs(box - before)[:3].max() < _SETTLED_SHIFT * box[2]:
                break
        return fit

    def detect(self, rgb: np.ndarray) -> list[np.ndarray]:
        """Boxes that may hold a near face, best first."""
        return self._detect(rgb, _tiles(rgb, 0))

    @torch.inference_mode()
    def _detect(self, rgb: np.ndarray, tiles: np.ndarray) -> list[np.ndarray]:
        if not len(tiles):
            return []
        outputs = [
            self._detector(cut_out(rgb, some, BlazeFace.SIZE)) for some in np.array_split(tiles, -(-len(tiles) // 8))
        ]
        boxes, scores = (torch.cat(parts).numpy() for parts in zip(*outputs, strict=True))
        boxes = np.concatenate((to_picture(boxes[..., :3], tiles, BlazeFace.SIZE), boxes[..., 3:]), axis=-1)
        likely = scores > _MIN_DETECTION_SCORE
        distinct: list[np.ndarray] = []
        for box in boxes[likely][np.argsort(-scores[likely])]:
            if box[2] >= _MIN_FACE_PX and not any(same_place(box, other) for other in distinct):
                distinct.append(box)
        return distinct

    def faces(self, rgb: np.ndarray) -> list[np.ndarray]:
        """The `(468, 3)` mesh of each face, largest first."""
        return [fit.mesh for fit in self.search(rgb)]

    def search(self, rgb: np.ndarray, *, tiles: bool = True, near: np.ndarray | None = None) -> list[Fit]:
        """Each face, largest first.

        The detector is made for near faces. `tiles` searches for far ones too, and `near` around one box.
        """
        fits: list[Fit] = []
        for level in range(_TILE_LEVELS if tiles else 1):
            if level > 1 and fits:
                break
            around = near[None] * (1, 1, _TILE_SHRINK, 0) if near is not None and not level else np.empty((0, 4))
            for box in self._detect(rgb, np.r_[_tiles(rgb, level), around]):
                known = [mesh_box(fit.mesh) for fit in fits]
                if any(same_place(box, other) for other in known) or (fit := self.fit(rgb, box)) is None:
                    continue
                if not any(same_place(mesh_box(fit.mesh), other) for other in known):
                    fits.append(fit)
        return sorted(fits, key=lambda fit: -mesh_box(fit.mesh)[2])


def _skin(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    x, y = points[_SKIN_POINTS, :2].round().astype(int).clip(0, FaceMesh.SIZE - 1).T
    return image[:, y, x].mean(1)


def _tiles(rgb: np.ndarray, level: int) -> np.ndarray:
    """Level 0 is the whole picture; the next are ever smaller, overlapping tiles."""
    height, width = rgb.shape[:2]
    side = max(height, width) / _TILE_SHRINK**level
    if level and side < _SMALLEST_TILE_PX:
        return np.empty((0, 4))
    centres = [
        np.linspace(side / 2, length - side / 2, math.ceil((length - side) / (0.7 * side)) + 1)
        if length > side
        else [length / 2]
        for length in (width, height)
    ]
    return np.array([(x, y, side, 0) for y in centres[1] for x in centres[0]])


@cache
def face_finder(weights: Path | None = None) -> FaceFinder:
    return FaceFinder(weights)
