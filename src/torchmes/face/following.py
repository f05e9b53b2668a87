"""Carrying a face from one keyframe to the next: the mesh is fitted where it must be, and interpolated between."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from torchmes.face.boxes import box_shift
from torchmes.face.covers import SURE_LOGIT
from torchmes.face.finder import FaceFinder, Fit, mesh_box
from torchmes.face.shake import detours
from torchmes.io.frames import window
from torchmes.io.timeline import Row

JUMP_SHIFT = 0.25
"""Of the face's size. No head moves so far in one row, so this is a cut or another face."""
_STRAIGHT_SHIFT = 0.05  # of the face's size; if any point moves further, a keyframe is put in between
_SAME_FACE_CORRELATION = 0.9  # between thumbnails of the inner face; only a large expression falls below it
_INNER_FACE = 0.6  # of the face's box: the width of what is compared, which is a quarter taller
_THUMBNAIL_PX = 16
_SAMPLED_PX = 32  # at least so many pixels a side are averaged into a thumbnail
_BOX_GRID = 0.001  # of a box's side, and in radians; on the test clips, two trackers agree after 3 s or so


@dataclass(frozen=True, eq=False)
class Sighting:
    """What a tracker knows of its face in one row."""

    row: Row
    mesh: np.ndarray | None = None
    """`(468, 3)` in the picture's pixels, or None without a face."""
    track: int = -1
    """Grows each time the face is found anew. No flow is taken between tracks."""
    faces: int = 0
    """How many faces there were at the last look."""
    cover: np.ndarray | None = None
    """`(2,)`: the log-odds that each half is covered. None without a face, and with the user's own landmarks."""
    skin: np.ndarray | None = None
    """`(3,)`: the skin's RGB at the next fit. None where `cover` is."""

    @classmethod
    def of(cls, row: Row, fit: Fit, track: int, faces: int) -> Self:
        """The sighting in a `row` that has a `fit` of its own, with its `track` and the number of `faces`."""
        return cls(row, fit.mesh, track, faces, fit.cover, fit.skin)

    @property
    def box(self) -> np.ndarray:
        """The mesh's `mesh_box`. There must be a face."""
        assert self.mesh is not None
        return mesh_box(self.mesh)


def followed(finder: FaceFinder, before: Sighting, rows: Sequence[Row], fit: Fit | None = None) -> list[Sighting]:
    """Sightings of a face in the rows after `before`. They stop short where it is lost, or jumps.

    Args:
        finder: Fits the mesh.
        before: A sighting with a face.
        rows: Those after it, up to the next keyframe.
        fit: The last row's, if that is known already.
    """
    box = before.box
    fit = fit or finder.fit(rows[-1], _on_grid(box))
    if fit and box_shift(box, fit.box) > JUMP_SHIFT:
        fit = None  # a fit from so far off may have slipped
    if fit and (len(rows) == 1 or _is_straight(before, rows, fit)):
        return _between(before, rows, fit)
    if len(rows) == 1:
        return []
    half = len(rows) // 2
    first_half = followed(finder, before, rows[:half])
    if len(first_half) < half:
        return first_half
    return first_half + followed(finder, first_half[-1], rows[half:], fit)


def traced_back(finder: FaceFinder, found: Sighting, rows: Sequence[Row]) -> list[Sighting]:
    """A sighting for each of the `rows` that lead up to `found`, as a face that was just found may have been there."""
    sightings = []
    later = found
    for row in reversed(rows):
        fit = None if later.mesh is None else finder.fit(row, later.box)
        later = Sighting.of(row, fit, found.track, found.faces) if fit else Sighting(row)
        sightings.append(later)
    return sightings[::-1]


def look(picture: np.ndarray) -> np.ndarray:
    """`(256,)`: a thumbnail of a grey `picture`, scaled so that the dot product of two is their correlation."""
    step = max(1, min(picture.shape) // _SAMPLED_PX)
    small = cv2.resize(picture[::step, ::step], (_THUMBNAIL_PX, _THUMBNAIL_PX), interpolation=cv2.INTER_AREA)
    centred = small.ravel() - cv2.mean(small)[0]
    return centred / (math.sqrt(centred @ centred) + 1e-6)


def _on_grid(box: np.ndarray) -> np.ndarray:
    """The `box`, rounded. Two trackers that follow one face soon round alike, and from then on agree exactly."""
    x, y, side, angle = box.tolist()
    side = math.exp(round(math.log(side) / _BOX_GRID) * _BOX_GRID)
    step = side * _BOX_GRID
    return np.array([round(x / step) * step, round(y / step) * step, side, round(angle / _BOX_GRID) * _BOX_GRID])


def _is_straight(before: Sighting, rows: Sequence[Row], fit: Fit) -> bool:
    """Whether the rows between `before` and the `fit` on the last row can do without fits of their own."""
    assert before.mesh is not None and before.cover is not None
    furthest_move = np.abs(fit.mesh - before.mesh)[:, :2].max()
    if furthest_move > _STRAIGHT_SHIFT * fit.box[2]:
        return False
    cover_flips = (fit.cover > 0) != (before.cover > 0)
    cover_moves_far = np.abs(fit.cover - before.cover) > SURE_LOGIT
    if (cover_flips & cover_moves_far).any():
        return False
    return not _changes_midway(_greys([before.row, *rows]), before.box)


def _changes_midway(pictures: Sequence[np.ndarray], box: np.ndarray) -> bool:
    """Whether the face looks unlike both ends in between, as in a quick, large expression."""
    x, y, side, _ = box.tolist()
    width = round(_INNER_FACE * side)
    left, top = round(x - width / 2), round(y - width / 2)
    sampled = [*pictures[:-1:2], pictures[-1]]
    looks = np.array([look(window(picture, left, top, width, width + width // 4)) for picture in sampled])
    likeness_to_nearer_end = np.maximum(looks @ looks[0], looks @ looks[-1])
    return bool(likeness_to_nearer_end.min() < _SAME_FACE_CORRELATION)


def _between(before: Sighting, rows: Sequence[Row], fit: Fit) -> list[Sighting]:
    """Sightings on the way from `before` to the `fit` on the last row."""
    assert before.mesh is not None and before.cover is not None
    shares_left = np.arange(len(rows))[::-1] / len(rows)  # counted from the end, so the last row is the fit exactly
    meshes = fit.mesh + (before.mesh - fit.mesh) * shares_left[:, None, None]
    covers = fit.cover + (before.cover - fit.cover) * shares_left[:, None]
    off_the_way = detours(_greys([before.row, *rows]), before.mesh)
    if off_the_way.any():
        meshes[..., :2] += off_the_way[:, None]
    return [
        Sighting(row, mesh, before.track, before.faces, cover, fit.skin)
        for row, mesh, cover in zip(rows, meshes, covers, strict=True)
    ]


def _greys(rows: Sequence[Row]) -> list[np.ndarray]:
    return [row.grey for row in rows if row.grey is not None]
