"""Following a shaking camera between two fits of the mesh, at a small part of a fit's cost."""

from collections.abc import Sequence

import cv2
import numpy as np

from torchmes.face.regions import CROP_PD, crop_box
from torchmes.io.frames import window

_NOSE_BRIDGE = 197  # the mesh point that expressions move least
_PATCH_PD = 2.0  # the side of what is looked at: the face, with room to move
_PATCH_PX = 40  # what that is shrunk to
_MATCHED_PX = 25  # both eyes and the nose
_LEAST_DETOUR_PD = 0.03  # blinks and raised brows shift the match by less
_MIDDLE = np.full((1, 2), _PATCH_PX / 2, np.float32)


def detours(pictures: Sequence[np.ndarray], mesh: np.ndarray) -> np.ndarray:
    """`(N - 1, 2)`: how far the face is off the straight way from the first picture to the last, in each but the first.

    All are zero if all are slight, so that a calm face's crop stays smooth.

    Args:
        pictures: N grey pictures in a row.
        mesh: `(468, 3)` in the first picture.
    """
    steps = len(pictures) - 1
    straight = np.zeros((steps, 2))
    if steps == 1:
        return straight
    pupil_distance = crop_box(mesh)[2] / CROP_PD
    shrink = max(1, round(_PATCH_PD * pupil_distance / _PATCH_PX))
    centre = mesh[_NOSE_BRIDGE].tolist()
    first, *others = (_patch(picture, centre, shrink) for picture in pictures)
    shifts = shrink * np.array([_shift(first, other) for other in others])
    shares = np.arange(1, steps + 1) / steps
    off_the_way = shifts - shares[:, None] * shifts[-1]
    is_plain = np.abs(off_the_way).max() > _LEAST_DETOUR_PD * pupil_distance  # never with a NaN
    return off_the_way if is_plain else straight


def _patch(picture: np.ndarray, centre: list[float], shrink: int) -> np.ndarray:
    """The surroundings of `centre`, `shrink` times smaller, and with a fixed brightness and contrast."""
    side = _PATCH_PX * shrink
    part = window(picture, round(centre[0] - side / 2), round(centre[1] - side / 2), side, side)
    skip = max(1, shrink // 2)  # two samples to a pixel are enough against aliasing
    small = cv2.resize(part[::skip, ::skip], (_PATCH_PX, _PATCH_PX), interpolation=cv2.INTER_AREA)
    return cv2.equalizeHist(small)


def _shift(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """`(2,)`: how far the middle of a patch moved, by Lucas and Kanade's method; NaN if it was lost."""
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        first, second, _MIDDLE, _MIDDLE.copy(), winSize=(_MATCHED_PX, _MATCHED_PX), maxLevel=0
    )
    return moved[0] - _MIDDLE[0] if found[0] else np.full(2, np.nan)
