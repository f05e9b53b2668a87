"""Following one face through a video."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from torchmes.face.boxes import window
from torchmes.face.finder import FaceFinder, mesh_box, same_place
from torchmes.face.regions import mesh_from_68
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

    def _span(self, before: Sighting | None, rows: list[Row]) -> list[Sighting]:
        """Sightings for the rows that follow `before`."""
        if before is None or before.mesh is None:
            found = self._search(rows[-1])
            return [*self._backwards(found, rows[:-1]), found]
        rgb, box = _rgb(rows[-1]), mesh_box(before.mesh)
        mesh = self._finder.fit(rgb, box)
        shift = np.inf if mesh is None else np.abs(mesh_box(mesh) - box)[:3].max() / box[2]
        furthest = np.inf if mesh is None else np.abs(mesh - before.mesh)[:, :2].max() / box[2]
        if len(rows) > 1 and (furthest > _STRAIGHT_SHIFT or _changes_midway([before.row, *rows], box)):
            first_half = self._span(before, rows[: len(rows) // 2])
            return first_half + self._span(first_half[-1], rows[len(rows) // 2 :])
        if mesh is None or shift > _JUMP_SHIFT:
            return [self._search(rows[0])]
        self._last_box = mesh_box(mesh)
        if rows[-1].time_s - self._surveyed_s >= _SURVEY_STEP_S:
            self._survey(rows[-1], rgb, self._last_box)
        return [
            Sighting(row, before.mesh + (mesh - before.mesh) * (n / len(rows)), before.track, len(self._bystanders) + 1)
            for n, row in enumerate(rows, 1)
        ]

    def _backwards(self, found: Sighting, rows: list[Row]) -> list[Sighting]:
        """A face that was just found may have been there for some rows."""
        sightings, mesh = [], found.mesh
        for row in reversed(rows):
            mesh = None if mesh is None else self._finder.fit(_rgb(row), mesh_box(mesh))
            sightings.append(Sighting(row) if mesh is None else Sighting(row, mesh, found.track, found.faces))
        return sightings[::-1]

    def _survey(self, row: Row, rgb: np.ndarray, box: np.ndarray) -> None:
        others = [other for other in (*self._bystanders, *self._finder.detect(rgb)) if not same_place(other, box)]
        self._bystanders = []
        for other in others:
            known = any(same_place(other, seen) for seen in self._bystanders)
            if not known and (mesh := self._finder.fit(rgb, other)) is not None and not same_place(mesh_box(mesh), box):
                self._bystanders.append(mesh_box(mesh))
        self._scene, self._surveyed_s = _thumbnail(rgb), row.time_s

    def _search(self, row: Row) -> Sighting:
        rgb = _rgb(row)
        tiles = row.time_s - self._tiled_s >= _TILE_SEARCH_STEP_S
        self._tiled_s = row.time_s if tiles else self._tiled_s
        meshes = self._finder.faces(rgb, tiles=tiles, near=self._last_box)
        if self._last_box is not None and self._scene @ _thumbnail(rgb) > _SAME_SCENE_CORRELATION:
            mesh = self._returning(meshes, self._last_box)
        else:
            mesh = self._chosen(meshes)
        if mesh is None:
            return Sighting(row, faces=len(meshes))
        self._last_box, self._bystanders = mesh_box(mesh), [mesh_box(other) for other in meshes if other is not mesh]
        self._scene, self._surveyed_s = _thumbnail(rgb), row.time_s
        return Sighting(row, mesh, next(self._tracks), len(meshes))

    def _returning(self, meshes: list[np.ndarray], last_box: np.ndarray) -> np.ndarray | None:
        """The face nearest the lost one. Someone who was already beside it does not take its place."""
        others = [mesh for mesh in meshes if not any(same_place(mesh_box(mesh), box) for box in self._bystanders)]
        return min(others, key=lambda mesh: np.abs(mesh_box(mesh) - last_box)[:3].sum(), default=None)

    def _chosen(self, meshes: list[np.ndarray]) -> np.ndarray | None:
        ranked = meshes if self._face is None else sorted(meshes, key=lambda mesh: mesh_box(mesh)[0])[self._face - 1 :]
        return ranked[0] if ranked else None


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
        track += bool(last_box is None or np.abs(box - last_box)[:3].max() > _JUMP_SHIFT * box[2])
        last_box = box
        yield Sighting(row, mesh, track, 1)
