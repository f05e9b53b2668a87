"""Where to crop each frame."""

import math

import numpy as np

from torchmes.face.regions import CROP_PD, crop_box
from torchmes.face.settings import Alignment, Pixelmatch
from torchmes.io.frames import Picture, window

Pixel = tuple[int, int]
"""Whole pixels, x then y."""

_STEPS = ((0, 0), (1, 0), (0, 1), (-1, 0), (0, -1))  # staying put comes first, and so wins a tie
_INNER_EYE_CORNERS = [133, 362]
_NOSE_BASE = 2
_DOWN_THE_NOSE = 0.6  # the matching box's centre; below the middle, to take in the nostrils
_SMALLEST_BOX_PX = 3  # pixelmatch looks at a pixel's eight neighbours
_LARGEST_DRIFT_PD = 0.35  # beyond either of these, regions would leave the crop
_LARGEST_ZOOM = 1.25


class PixelmatchAligner:
    """Keeps a box on the nose, as the M-pattern paper does.

    Args:
        rgb: `(H, W, 3)` uint8: the first frame.
        centre: The box's in that frame.
        size: Its width and height.
        settings: The paper's limits.
        rate_hz: Frames per second.
    """

    def __init__(self, rgb: np.ndarray, centre: Pixel, size: Pixel, settings: Pixelmatch, *, rate_hz: float) -> None:
        self._size = size
        self._settings = settings
        self._delay = round(settings.delay_s * rate_hz)
        self.centre = centre
        self._refer_to(self._box(rgb, centre), centre)

    def _box(self, rgb: np.ndarray, centre: Pixel) -> np.ndarray:
        width, height = self._size
        return window(rgb, centre[0] - width // 2, centre[1] - height // 2, width, height).copy()

    def _refer_to(self, box: np.ndarray, centre: Pixel) -> None:
        self._reference = box
        self._reference_centre = centre
        self._moves = 0
        self._best: tuple[float, np.ndarray, Pixel] = (math.inf, box, centre)

    def _align(self, rgb: np.ndarray) -> tuple[Pixel, int]:
        """Algorithm 1: walk downhill from the reference's centre. Returns the end, and its differing pixels."""
        from torchmes.face.pixelmatch import mismatch

        known: dict[Pixel, int] = {}

        def cost(centre: Pixel) -> int:
            if centre not in known:
                known[centre] = mismatch(self._box(rgb, centre), self._reference, self._settings.threshold)
            return known[centre]

        centre = self._reference_centre
        walks_on = cost(centre) >= self._settings.min_mismatch * math.prod(self._size)
        while walks_on:
            around = [(centre[0] + dx, centre[1] + dy) for dx, dy in _STEPS]
            best = min(around, key=cost)
            walks_on = best != centre
            centre = best
        return centre, cost(centre)

    def follow(self, rgb: np.ndarray) -> Pixel:
        """Algorithm 2: the box's centre in the next frame, `(H, W, 3)` uint8. It also updates the reference."""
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


class Aligner:
    """Places the crops of one face, row by row.

    Args:
        alignment: What places them.
        settings: Those of the `pixelmatch` alignment.
        rate_hz: Rows per second.
    """

    def __init__(self, alignment: Alignment, settings: Pixelmatch, *, rate_hz: float) -> None:
        self._alignment = alignment
        self._settings = settings
        self._rate_hz = rate_hz
        self._track = -1
        self._face_track = -1
        self._box = np.zeros(4)
        self._matcher: PixelmatchAligner | None = None
        self._from_matched = np.zeros(2)  # from the centre of the matching box to the crop's

    def place(self, picture: Picture, mesh: np.ndarray, face_track: int) -> tuple[np.ndarray, int]:
        """The next crop's box and its track. A box that has slipped off the face starts a new track.

        Args:
            picture: The row's.
            mesh: `(468, 3)` in that picture.
            face_track: The tracker's number for it.
        """
        on_face = crop_box(mesh)
        if self._alignment == "landmarks":
            return on_face, face_track
        is_same_track = face_track == self._face_track
        if self._matcher and is_same_track:
            centre = self._matcher.follow(picture.rgb()) + self._from_matched
            self._box = np.r_[centre, self._box[2:]]
        if not is_same_track or _slipped(self._box, on_face):
            self._track += 1
            self._face_track = face_track
            self._box = on_face
            if self._alignment == "pixelmatch":
                matched, size = _matching_box(mesh)
                self._matcher = PixelmatchAligner(picture.rgb(), matched, size, self._settings, rate_hz=self._rate_hz)
                self._from_matched = on_face[:2] - matched
        return self._box, self._track


def _slipped(box: np.ndarray, on_face: np.ndarray) -> bool:
    drift_pd = math.dist(box[:2], on_face[:2]) * CROP_PD / on_face[2]
    zoom = box[2] / on_face[2]
    return drift_pd > _LARGEST_DRIFT_PD or not 1 / _LARGEST_ZOOM < zoom < _LARGEST_ZOOM


def _matching_box(mesh: np.ndarray) -> tuple[Pixel, Pixel]:
    """Its centre, and its size: as wide as the inner eye corners are apart, and as tall as the nose."""
    corners = mesh[_INNER_EYE_CORNERS, :2]
    between_eyes = corners.mean(0)
    nose_base = mesh[_NOSE_BASE, :2]
    x, y = (1 - _DOWN_THE_NOSE) * between_eyes + _DOWN_THE_NOSE * nose_base
    width = max(round(math.dist(*corners)), _SMALLEST_BOX_PX)
    height = max(round(math.dist(between_eyes, nose_base)), _SMALLEST_BOX_PX)
    return (round(x), round(y)), (width, height)
