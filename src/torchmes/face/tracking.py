"""Following one face through a video."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from torchmes.face.boxes import window
from torchmes.face.covers import SURE_LOGIT
from torchmes.face.finder import FaceFinder, Fit, mesh_box, same_place
from torchmes.face.regions import mesh_from_68
from torchmes.face.shake import detours
from torchmes.io.timeline import Row

_KEYFRAME_STEP_S = 0.4
_SURVEY_STEP_S = 5.0
_TILE_SEARCH_STEP_S = 1.0
_STRAIGHT_SHIFT = 0.05  # of the face's size; if any point moves further, a keyframe is put in between
_JUMP_SHIFT = 0.25
_SAME_SCENE_CORRELATION, _SAME_FACE_CORRELATION = 0.5, 0.9


@dataclass(frozen=True)
class Sighting:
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
        return cls(row, fit.mesh, track, faces, fit.cover, fit.skin)


class FaceTracker:
    """Fits the mesh on keyframes and interpolates between them, as the mesh costs more than optical flow.

    `face` picks the n-th face from the picture's left, from 1. Without it, the largest is followed.
    """

    def __init__(
        self, finder: FaceFinder, *, rate_hz: float, face: int | None = None, keyframe_step_s: float = _KEYFRAME_STEP_S
    ) -> None:
        self._finder, self._face, self._step = finder, face, max(1, round(keyframe_step_s * rate_hz))
        self._tracks = itertools.count()
        self._last_box: np.ndarray | None = None
        self._bystanders: list[np.ndarray] = []
        self._scene = np.zeros(0)
        self._surveyed_s = self._tiled_s = -np.inf

    def follow(self, rows: Iterable[Row]) -> Iterator[Sighting]:
        before: Sighting | None = None
        for readable, stretch in itertools.groupby(rows, lambda row: row.picture is not None):
            if not readable:
                before = None
                yield from map(Sighting, stretch)
                continue
            while span := list(itertools.islice(stretch, self._step if before else 1)):
                sightings = self._span(before, span)
                yield from sightings
                before = sightings[-1]

    def _span(self, before: Sighting | None, rows: list[Row], fit: Fit | None = None) -> list[Sighting]:
        """Sightings for the rows that follow `before`. `fit` is the last row's, if that is known already."""
        if before is None or before.mesh is None:
            found = self._search(rows[-1])
            return [*self._backwards(found, rows[:-1]), found]
        box = mesh_box(before.mesh)
        fit = fit or self._finder.fit(_rgb(rows[-1]), box)
        if len(rows) > 1 and (fit is None or not _is_straight(before, rows, fit)):
            first_half = self._span(before, rows[: len(rows) // 2])
            near = fit and _shift(box, mesh_box(fit.mesh)) < _JUMP_SHIFT  # a fit from further off may have slipped
            return first_half + self._span(first_half[-1], rows[len(rows) // 2 :], fit if near else None)
        if fit is None or _shift(box, mesh_box(fit.mesh)) > _JUMP_SHIFT:
            return [self._search(rows[0])]
        self._last_box = mesh_box(fit.mesh)
        if rows[-1].time_s - self._surveyed_s >= _SURVEY_STEP_S:
            self._survey(rows[-1], _rgb(rows[-1]), self._last_box)
        return _between(before, rows, fit, faces=len(self._bystanders) + 1)

    def _backwards(self, found: Sighting, rows: list[Row]) -> list[Sighting]:
        """A face that was just found may have been there for some rows."""
        sightings = [found]
        for row in reversed(rows):
            later = sightings[-1].mesh
            fit = None if later is None else self._finder.fit(_rgb(row), mesh_box(later))
            sightings.append(Sighting.of(row, fit, found.track, found.faces) if fit else Sighting(row))
        return sightings[:0:-1]

    def _survey(self, row: Row, rgb: np.ndarray, box: np.ndarray) -> None:
        others = [other for other in (*self._bystanders, *self._finder.detect(rgb)) if not same_place(other, box)]
        self._bystanders = []
        for other in others:
            known = any(same_place(other, seen) for seen in self._bystanders)
            if not known and (fit := self._finder.fit(rgb, other)) and not same_place(mesh_box(fit.mesh), box):
                self._bystanders.append(mesh_box(fit.mesh))
        self._scene, self._surveyed_s = _thumbnail(rgb), row.time_s

    def _search(self, row: Row) -> Sighting:
        rgb = _rgb(row)
        tiles = row.time_s - self._tiled_s >= _TILE_SEARCH_STEP_S
        self._tiled_s = row.time_s if tiles else self._tiled_s
        fits = self._finder.search(rgb, tiles=tiles, near=self._last_box)
        if self._last_box is not None and self._scene @ _thumbnail(rgb) > _SAME_SCENE_CORRELATION:
            fit = self._returning(fits, self._last_box)
        else:
            fit = self._chosen(fits)
        if fit is None:
            return Sighting(row, faces=len(fits))
        self._last_box = mesh_box(fit.mesh)
        self._bystanders = [mesh_box(other.mesh) for other in fits if other is not fit]
        self._scene, self._surveyed_s = _thumbnail(rgb), row.time_s
        return Sighting.of(row, fit, next(self._tracks), len(fits))

    def _returning(self, fits: list[Fit], last_box: np.ndarray) -> Fit | None:
        """The face nearest the lost one. Someone who was already beside it does not take its place."""
        others = [fit for fit in fits if not any(same_place(mesh_box(fit.mesh), box) for box in self._bystanders)]
        return min(others, key=lambda fit: np.abs(mesh_box(fit.mesh) - last_box)[:3].sum(), default=None)

    def _chosen(self, fits: list[Fit]) -> Fit | None:
        ranked = fits if self._face is None else sorted(fits, key=lambda fit: mesh_box(fit.mesh)[0])[self._face - 1 :]
        return ranked[0] if ranked else None


def _shift(box: np.ndarray, later: np.ndarray) -> float:
    """How far a box moved or grew, as a share of its side."""
    return np.abs(later - box)[:3].max() / box[2]


def _is_straight(before: Sighting, rows: list[Row], fit: Fit) -> bool:
    """Whether the rows between `before` and the `fit` on the last row can do without fits of their own."""
    assert before.mesh is not None and before.cover is not None
    box = mesh_box(before.mesh)
    moves_far = np.abs(fit.mesh - before.mesh)[:, :2].max() > _STRAIGHT_SHIFT * box[2]
    cover_changes = ((fit.cover > 0) != (before.cover > 0)) & (np.abs(fit.cover - before.cover) > SURE_LOGIT)
    return not (moves_far or cover_changes.any() or _changes_midway([before.row, *rows], box))


def _between(before: Sighting, rows: list[Row], fit: Fit, *, faces: int) -> list[Sighting]:
    """Sightings on the way from `before` to the `fit` on the last row."""
    assert before.mesh is not None and before.cover is not None
    shares = np.arange(1, len(rows) + 1) / len(rows)
    meshes = before.mesh + (fit.mesh - before.mesh) * shares[:, None, None]
    meshes[..., :2] += detours([_grey(row) for row in (before.row, *rows)], before.mesh)[:, None]
    covers = before.cover + (fit.cover - before.cover) * shares[:, None]
    return [
        Sighting(row, mesh, before.track, faces, cover, fit.skin)
        for row, mesh, cover in zip(rows, meshes, covers, strict=True)
    ]


def _grey(row: Row) -> np.ndarray:
    assert row.grey is not None
    return row.grey


def _rgb(row: Row) -> np.ndarray:
    assert row.picture is not None
    return row.picture.rgb()


def _changes_midway(rows: list[Row], box: np.ndarray) -> bool:
    """Whether the face looks unlike both ends in between, as in a quick, large expression."""
    left, top, side = round(box[0] - 0.3 * box[2]), round(box[1] - 0.3 * box[2]), round(0.6 * box[2])
    parts = (
        window(row.grey, left, top, side, side + side // 4) for row in (*rows[:-1:2], rows[-1]) if row.grey is not None
    )
    looks = np.stack([_thumbnail(part) for part in parts])
    return bool((looks @ looks[[0, -1]].T).max(1).min() < _SAME_FACE_CORRELATION)


def _thumbnail(picture: np.ndarray) -> np.ndarray:
    step = max(1, min(picture.shape[:2]) // 64)
    small = cv2.resize(picture[::step, ::step], (16, 16), interpolation=cv2.INTER_AREA).ravel().astype(float)
    return (small - small.mean()) / (small.std() * np.sqrt(small.size) + 1e-6)


def follow_given(rows: Iterable[Row], landmarks: Mapping[int, np.ndarray]) -> Iterator[Sighting]:
    """Sightings from the user's own `(68, 2)` landmarks per frame."""
    track, last_box = -1, None
    for row in rows:
        if row.picture is None or row.frame not in landmarks:
            last_box = None
            yield Sighting(row)
            continue
        mesh = mesh_from_68(landmarks[row.frame])
        box = mesh_box(mesh)
        track += bool(last_box is None or _shift(box, last_box) > _JUMP_SHIFT)
        last_box = box
        yield Sighting(row, mesh, track, 1)
