"""Where to crop each frame."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from torchmes.face.boxes import window
from torchmes.face.regions import CROP_PD, crop_box
from torchmes.face.settings import Alignment, Pixelmatch
from torchmes.face.tracking import Sighting

_STEPS = ((0, 0), (1, 0), (0, 1), (-1, 0), (0, -1))
_INNER_EYE_CORNERS, _NOSE_BASE = [133, 362], 2
_LARGEST_DRIFT_PD, _LARGEST_ZOOM = 0.35, 1.25


class PixelmatchAligner:
    """Keeps a box on the nose. Centres are whole pixels `(x, y)`."""

    def __init__(
        self, rgb: np.ndarray, centre: tuple[int, int], size: tuple[int, int], settings: Pixelmatch, *, rate_hz: float
    ) -> None:
        self._size, self._settings, self._delay = size, settings, round(settings.delay_s * rate_hz)
        self.centre = centre
        self._refer_to(self._box(rgb, centre), centre)

    def _box(self, rgb: np.ndarray, centre: tuple[int, int]) -> np.ndarray:
        width, height = self._size
        return window(rgb, centre[0] - width // 2, centre[1] - height // 2, width, height).copy()

    def _refer_to(self, box: np.ndarray, centre: tuple[int, int]) -> None:
        self._reference, self._reference_centre, self._moves = box, centre, 0
        self._best: tuple[float, np.ndarray, tuple[int, int]] = (math.inf, box, centre)

    def _align(self, rgb: np.ndarray) -> tuple[tuple[int, int], int]:
        """Algorithm 1: walk downhill from the reference's centre."""
        from torchmes.face.pixelmatch import mismatch

        known: dict[tuple[int, int], int] = {}

        def cost(centre: tuple[int, int]) -> int:
            if centre not in known:
                known[centre] = mismatch(self._box(rgb, centre), self._reference, self._settings.threshold)
            return known[centre]

        centre = self._reference_centre
        if cost(centre) >= self._settings.min_mismatch * math.prod(self._size):
            while (best := min(((centre[0] + dx, centre[1] + dy) for dx, dy in _STEPS), key=cost)) != centre:
                centre = best
        return centre, cost(centre)

    def follow(self, rgb: np.ndarray) -> tuple[int, int]:
        """Algorithm 2: align the next frame, and update the reference."""
        centre, count = self._align(rgb)
        if count == 0 or count > self._settings.max_mismatch * math.prod(self._size):
            self._refer_to(self._box(rgb, centre), centre)
        elif self._moves < self._delay:
            if count <= self._best[0]:
                self._best = (count, self._box(rgb, centre), centre)
            self._moves += centre != self.centre
        else:
            self._refer_to(*self._best[1:])
        self.centre = centre
        return centre


def aligned(
    sightings: Iterable[Sighting], alignment: Alignment, settings: Pixelmatch, *, rate_hz: float
) -> Iterator[tuple[Sighting, np.ndarray | None, int]]:
    """Each sighting with its crop box and its track. A box that has slipped off the face starts a new track."""
    track, face_track = -1, -1
    box, offset, aligner = np.zeros(4), np.zeros(2), None
    for sighting in sightings:
        if sighting.mesh is None or sighting.row.picture is None:
            yield sighting, None, -1
            continue
        on_face = crop_box(sighting.mesh)
        if alignment == "landmarks":
            yield sighting, on_face, sighting.track
            continue
        if aligner is not None and sighting.track == face_track:
            box = np.r_[aligner.follow(sighting.row.picture.rgb()) + offset, box[2:]]
        if sighting.track != face_track or _slipped(box, on_face):
            track, face_track, box = track + 1, sighting.track, on_face
            if alignment == "pixelmatch":
                centre, size = _matching_box(sighting.mesh)
                aligner = PixelmatchAligner(sighting.row.picture.rgb(), centre, size, settings, rate_hz=rate_hz)
                offset = box[:2] - centre
        yield sighting, box, track


def _slipped(box: np.ndarray, on_face: np.ndarray) -> bool:
    drift_pd = math.dist(box[:2], on_face[:2]) * CROP_PD / on_face[2]
    return drift_pd > _LARGEST_DRIFT_PD or not 1 / _LARGEST_ZOOM < box[2] / on_face[2] < _LARGEST_ZOOM


def _matching_box(mesh: np.ndarray) -> tuple[tuple[int, int], tuple[int, int]]:
    """As wide as the inner eye corners are apart, and as tall as the nose, lowered to take in the nostrils."""
    corners, base = mesh[_INNER_EYE_CORNERS, :2], mesh[_NOSE_BASE, :2]
    x, y = 0.4 * corners.mean(0) + 0.6 * base
    return (round(x), round(y)), (max(round(math.dist(*corners)), 3), max(round(math.dist(corners.mean(0), base)), 3))
