"""A drawn hand, seen from its back, that covers a part of the face.

Lengths are pupil distances. The hand's own origin is the middle of its knuckles, and its fingers point along x.
"""

import cv2
import numpy as np

from torchmes.corpus.behaviour import Cover

# Rounded rods, as (start x, start y, end x, end y, radius): an adult's hand of 18 by 8.5 cm, with fingers together.
_FINGERS = (
    (0.0, -0.45, 1.2, -0.47, 0.165),
    (0.0, -0.15, 1.35, -0.16, 0.17),
    (0.0, 0.15, 1.25, 0.15, 0.165),
    (-0.05, 0.44, 0.95, 0.45, 0.15),
)
_THUMB = (-1.0, -0.2, -0.3, -0.72, 0.17)
_PALM = (-0.95, 0.15, -0.4, 0.0, 0.62)
_FOREARM = (-1.15, 0.3, -3.2, 3.4, 0.45)
_EXTENT_PD = ((-3.9, 1.9), (-1.3, 4.0))  # of all these with their shadow, along x and y

# Where the knuckles of the person's right hand rest and come from, seen from the face's centre.
_RESTS_PD = {"mouth": (-0.45, 0.75), "eyes": (-0.35, -0.6)}
_ENTRY_PD = (-2.2, 2.0)  # the fingertips start this far aside, and this far under the picture's lower edge
_DRIFT_PD, _DRIFT_HZ = 0.015, (0.4, 0.9)  # a resting hand is never quite still; a guess

# These make the look, and were set by eye.
_LIGHT = (0.25, -0.45, 0.86)  # from above and in front
_AMBIENT_SHARE = 0.5
_ROUNDING_PD = 0.02
_MOTTLE_SHARE, _MOTTLE_PD = 0.025, 0.02
_CREASES, _CREASE_PD, _CREASE_SHARE = (0.38, 0.43, 0.72), 0.012, 0.12  # at these shares of a finger's length
_NAIL_PD, _NAIL_GAIN = 0.1, (1.12, 1.1, 1.16)
_SHADOW_PD, _SHADOW_SHARE = 0.08, 0.45


class Hand:
    """A hand of the colour `skin_rgb`, for pictures with `pupil_distance_px`."""

    def __init__(self, skin_rgb: np.ndarray, pupil_distance_px: float) -> None:
        self._pd = pupil_distance_px
        x, y = np.meshgrid(*(np.arange(low, high, 1 / self._pd) for low, high in _EXTENT_PD))
        height = np.max([_rod_height(x, y, rod) for rod in (*_FINGERS, _THUMB, _PALM, _FOREARM)], axis=0)
        colour = skin_rgb * self._shading(height)[..., None] * self._markings(x, y)

        opacity = cv2.blur((height > 0).astype(np.float32), (2, 2))
        shadow = _SHADOW_SHARE * np.roll(self._blurred(opacity, _SHADOW_PD), round(_SHADOW_PD * self._pd), axis=0)
        hidden = 1 - (1 - opacity) * (1 - shadow)
        self._sprite = np.dstack((colour * opacity[..., None], hidden)).astype(np.float32)

    def drawn(self, picture: np.ndarray, cover: Cover, time_s: float, shift: np.ndarray) -> np.ndarray:
        """An RGB `picture` with the hand where `cover` has it at `time_s`. The face is `shift` `(2,)` off centre."""
        arrived = cover.presence(time_s, cover.travel_s)
        if not arrived:
            return picture
        rows, columns = picture.shape[:2]
        entry = np.array(_ENTRY_PD) + np.array((0, rows / 2 / self._pd))
        drift = _DRIFT_PD * np.sin(2 * np.pi * np.array(_DRIFT_HZ) * time_s)
        knuckles = entry + arrived * (np.array(_RESTS_PD[cover.over]) - entry) + drift

        mirror = np.array((1 if cover.side == "right" else -1, 1))
        corner = mirror * (knuckles + np.array(_EXTENT_PD)[:, 0]) + shift
        placing = np.c_[np.diag(mirror), corner * self._pd + (columns / 2, rows / 2)]
        layer = cv2.warpAffine(self._sprite, placing, (columns, rows))
        return cv2.convertScaleAbs(picture * (1 - layer[..., 3:]) + layer[..., :3])

    def _blurred(self, field: np.ndarray, reach_pd: float) -> np.ndarray:
        return cv2.GaussianBlur(field, (0, 0), reach_pd * self._pd)

    def _shading(self, height: np.ndarray) -> np.ndarray:
        """The brightness of a matt surface of this `height`."""
        slope_y, slope_x = np.gradient(self._blurred(height, _ROUNDING_PD), 1 / self._pd)
        normals = np.dstack((-slope_x, -slope_y, np.ones_like(height)))
        facing = normals @ _LIGHT / np.linalg.norm(normals, axis=-1)
        return _AMBIENT_SHARE + (1 - _AMBIENT_SHARE) * facing.clip(min=0)

    def _markings(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """`(h, w, 3)`: gains for mottled skin, the creases over the joints, and nails."""
        mottle = self._blurred(np.random.default_rng(0).standard_normal(x.shape), _MOTTLE_PD)
        gains = np.dstack([1 + _MOTTLE_SHARE * mottle / mottle.std()] * 3)
        for start_x, _, tip_x, tip_y, radius in _FINGERS:
            on_finger = np.exp(-(((y - tip_y) / radius) ** 2))
            for share in _CREASES:
                from_crease = x - start_x - share * (tip_x - start_x)
                gains *= 1 - (_CREASE_SHARE * on_finger * np.exp(-0.5 * (from_crease / _CREASE_PD) ** 2))[..., None]
            gains[np.hypot(x - tip_x, y - tip_y) < _NAIL_PD] *= _NAIL_GAIN
        return gains


def _rod_height(x: np.ndarray, y: np.ndarray, rod: tuple[float, ...]) -> np.ndarray:
    """How far a rod stands out at each point. Wide ones are flattened to little more than a finger's thickness."""
    start_x, start_y, end_x, end_y, radius = rod
    along_x, along_y = end_x - start_x, end_y - start_y
    share = (((x - start_x) * along_x + (y - start_y) * along_y) / (along_x**2 + along_y**2)).clip(0, 1)
    distance = np.hypot(x - start_x - share * along_x, y - start_y - share * along_y)
    thickness = np.sqrt(radius * _FINGERS[0][-1])
    return thickness * np.sqrt((1 - (distance / radius) ** 2).clip(min=0))
