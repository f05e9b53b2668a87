"""Large turns of a portrait's head, which is taken for a relief that stands out from a flat background.

Lengths are pupil distances from the face's centre, with y down.
"""

import cv2
import numpy as np

# Domes outside the mesh, as (centre y, half width, half height, height), for a head 15 cm wide with hair on it.
_SKULL_PD = (-0.5, 1.4, 1.75, 0.95)
_NECK_PD = (1.0, 1.0, 1.0, 0.5)
_SMOOTHING_PD = 0.08  # hides the seam between mesh and domes; set by eye
_FULL_TURN_PD = 0.2  # a part that stands out this far turns wholly with the head; set by eye
_ROLL_PIVOT_PD = (0.0, 1.3)  # the middle of the neck
_NECK_LENGTH_PD = 0.8  # below the pivot, roll fades out over this


class Head:
    """A head that can turn.

    Args:
        grid: `(h, w, 2)`: evenly spaced points of the picture.
        mesh: `(468, 3)`: the face.
        face_height: `(h, w)`: how far the face stands out from the ears, around which it turns.
    """

    def __init__(self, grid: np.ndarray, mesh: np.ndarray, face_height: np.ndarray) -> None:
        self._grid = grid
        self._step = grid[1, 1] - grid[0, 0]
        outline = cv2.convexHull(self._cells(mesh[:, :2]).round().astype(np.int32))
        in_face = cv2.fillConvexPoly(np.zeros(grid.shape[:2], np.uint8), outline, 1)
        height = np.where(in_face, face_height, np.maximum(self._dome(*_SKULL_PD), self._dome(*_NECK_PD)))
        self._height = cv2.GaussianBlur(height.astype(np.float32), (0, 0), _SMOOTHING_PD / float(self._step[0]))

    def unturned(self, points: np.ndarray, pose: np.ndarray) -> np.ndarray:
        """`(h, w, 2)`: where the picture's `points` lie on the frontal head, under a `pose` as `Turn.pose` gives."""
        yaw, pitch, roll, lean = pose.tolist()
        points = _unrolled(points / (1 + lean), roll)

        x, y = self._grid[..., 0], self._grid[..., 1]
        by_yaw = np.dstack((_origins(x, self._height, yaw) - x, np.zeros_like(x)))
        turned_height = self._sampled(self._height, self._grid + by_yaw)
        by_pitch = np.dstack((np.zeros_like(y), _origins(y.T, turned_height.T, pitch).T - y))

        points = points + self._sampled(by_pitch, points)
        return (points + self._sampled(by_yaw, points)).astype(np.float32)

    def _cells(self, points: np.ndarray) -> np.ndarray:
        return ((points - self._grid[0, 0]) / self._step).astype(np.float32)

    def _sampled(self, field: np.ndarray, points: np.ndarray) -> np.ndarray:
        cells = self._cells(points)
        return cv2.remap(field.astype(np.float32), cells, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    def _dome(self, centre_y: float, half_width: float, half_height: float, height: float) -> np.ndarray:
        radius_squared = (self._grid[..., 0] / half_width) ** 2 + ((self._grid[..., 1] - centre_y) / half_height) ** 2
        return height * np.sqrt((1 - radius_squared).clip(min=0))


def _origins(places: np.ndarray, heights: np.ndarray, angle: float) -> np.ndarray:
    """`(rows, n)`: which place of each row is seen at each of its `places`, once it has turned by `angle`."""
    if angle < 0:
        return -_origins(-places[:, ::-1], heights[:, ::-1], -angle)[:, ::-1]
    on_head = (heights / _FULL_TURN_PD).clip(max=1)
    turned = places + on_head * places * (np.cos(angle) - 1) + heights * np.sin(angle)
    visible = np.maximum.accumulate(turned, axis=1)  # a nearer part hides what it has passed
    ways_back = np.stack([np.interp(row, seen, row - seen) for row, seen in zip(places, visible, strict=True)])
    return places + cv2.blur(ways_back, (1, 3))  # rows that each hide a little more would leave a jagged outline


def _unrolled(points: np.ndarray, roll: float) -> np.ndarray:
    """Undo a roll of the head on shoulders that stay level."""
    x, y = np.moveaxis(points - _ROLL_PIVOT_PD, -1, 0)
    angle = roll * (1 - y / _NECK_LENGTH_PD).clip(0, 1)
    cos, sin = np.cos(angle), np.sin(angle)
    return np.dstack((x * cos + y * sin, y * cos - x * sin)) + _ROLL_PIVOT_PD
