"""A portrait's mouth and eyes, whose margins slide over teeth and eyeballs.

Lengths are pupil distances in the upright face, with y down. Sizes come from an adult's pupil distance of 63 mm.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from torchmes.corpus.actions import Parting

# Mesh points along each margin, from the picture's left to its right.
_UPPER_LIP = [78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308]
_LOWER_LIP = [78, 95, 88, 178, 87, 14, 317, 402, 318, 324, 308]
_LIDS = {
    "right": ([33, 246, 161, 160, 159, 158, 157, 173, 133], [33, 7, 163, 144, 145, 153, 154, 155, 133]),
    "left": ([362, 398, 384, 385, 386, 387, 388, 466, 263], [362, 382, 381, 380, 374, 373, 390, 249, 263]),
}
# How far the moving skin extends from an opening's middle: to each side, up and down.
_MOUTH_EXTENT_PD, _EYE_EXTENT_PD = (1.4, 0.6, 1.7), (0.45, 0.4, 0.35)

# These shape the skin's movement, and were set by eye.
_ARCH_POWER = 0.7  # of a parabola: the middle of a margin is flatter than that
_CORNER_FADE_PD = 0.08  # the kink at a corner is gone this far from the margin
_LIP_REACH_PD, _LID_REACH_PD = 0.17, 0.085
_UPPER_LIP_SHARE = 0.35  # of the gap that the lips open by themselves
_CORNER_SHARE = 0.45  # of the jaw's drop, which the mouth's corners follow
_JAW_HALF_WIDTH_PD, _CHIN_PD, _NECK_REACH_PD = 0.85, 0.7, 0.28
_LASHES_PD = 0.02  # these lie inside the mesh's margins, and move with the lids

_TOOTH_WIDTH_PD = 0.125  # an upper incisor is 8 mm wide
_UPPER_TEETH_PD = 0.03  # their edges hang 2 mm below the line of the closed lips
_LOWER_TEETH_PD = 0.11  # their crowns are 7 mm high
_LIP_SHADOW_PD = 0.03
_CAVITY_RGB, _TONGUE_RGB, _TEETH_RGB = (20, 8, 10), (70, 28, 32), (235, 232, 225)  # set by eye


@dataclass(frozen=True)
class Placement:
    """Where the upright face lies in a portrait."""

    mesh: np.ndarray
    """`(468, 3)` in pupil distances from the face's centre."""
    axes: np.ndarray
    """`(2, 2)`: the step in the portrait's pixels for one pupil distance along x (first row) and y."""
    centre: np.ndarray
    """`(2,)` in the portrait's pixels."""

    def pixels(self, points: np.ndarray) -> np.ndarray:
        """`(..., 2)` points of the face, in the portrait's pixels."""
        return points @ self.axes + self.centre


def _bell(distance: np.ndarray, reach: float) -> np.ndarray:
    return np.exp(-0.5 * (distance / reach) ** 2)


def _mixed(under: np.ndarray, over: np.ndarray | tuple[int, ...], share: np.ndarray) -> np.ndarray:
    """`(h, w, 3)`: one picture or colour laid over another, with an opacity `(h, w)`."""
    return under + share[..., None] * (np.asarray(over, np.float32) - under)


class _Opening:
    """The part of a portrait around two margins that meet at their corners. Its arrays are all `(h, w)`."""

    def __init__(
        self, face: Placement, shape: tuple[int, ...], margins: tuple[list[int], list[int]], extent: tuple[float, ...]
    ) -> None:
        upper, lower = (face.mesh[points, :2] for points in margins)
        middle = np.r_[upper, lower].mean(0)
        aside, up, down = extent
        corners = face.pixels(middle + np.array([(x, y) for x in (-aside, aside) for y in (-up, down)]))
        left, top = corners.min(0).clip(min=0).astype(int)
        right, bottom = np.minimum(corners.max(0), (shape[1], shape[0])).astype(int)
        self.window = np.s_[top:bottom, left:right]
        self._pixels = np.stack(np.meshgrid(np.arange(left, right), np.arange(top, bottom)), -1).astype(np.float32)
        self._down = face.axes[1].astype(np.float32)

        x, y = np.moveaxis((self._pixels - face.centre) @ np.linalg.inv(face.axes), -1, 0).astype(np.float32)
        self.upper, self.lower = (np.interp(x, *margin.T).astype(np.float32) for margin in (upper, lower))
        self.x = x - float(upper[0, 0] + upper[-1, 0]) / 2
        self.y = y
        self.half_width = float(upper[-1, 0] - upper[0, 0]) / 2
        self.arch = (1 - (self.x / self.half_width) ** 2).clip(min=0) ** _ARCH_POWER
        """The share of a margin's movement: 1 in its middle and 0 at the corners."""
        self._soft_arch = _bell(self.x, 0.7 * self.half_width)

    def arch_at(self, distance: np.ndarray) -> np.ndarray:
        """`arch`, as the skin at a `distance` from the margin follows it."""
        sharpness = np.exp(-distance / _CORNER_FADE_PD)
        return self._soft_arch + sharpness * (self.arch - self._soft_arch)

    def moved(self, portrait: np.ndarray, down: np.ndarray) -> np.ndarray:
        """`(h, w, 3)`: the window, in which each pixel shows what lay `down` above it."""
        source = (self._pixels - down[..., None] * self._down).astype(np.float32)
        return cv2.remap(portrait, source, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE).astype(np.float32)

    def between(self, top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
        """The share of each pixel that lies between two curves."""
        pixel = 1 / float(np.linalg.norm(self._down))
        shared = np.minimum(bottom, self.y + pixel) - np.maximum(top, self.y - pixel)
        return (shared / (2 * pixel)).clip(0, 1)


class Mouth:
    """Opens the closed mouth of a portrait of `shape`, in which `face` lies."""

    def __init__(self, face: Placement, shape: tuple[int, ...]) -> None:
        self._opening = _Opening(face, shape, (_UPPER_LIP, _LOWER_LIP), _MOUTH_EXTENT_PD)
        self._seam = (self._opening.upper + self._opening.lower) / 2
        self._jaw_width = np.exp(-((self._opening.x / _JAW_HALF_WIDTH_PD) ** 4))

    def draw(self, portrait: np.ndarray, parting: Parting) -> None:
        """Part the lips and drop the jaw of an RGB `portrait` as far as `parting` says, in place."""
        if not (parting.lips or parting.jaw):
            return
        opening = self._opening
        on_margin = np.zeros_like(self._seam)
        top = self._seam + self._upper_shift(on_margin, parting)
        bottom = self._seam + self._lower_shift(on_margin, parting)

        above = self._upper_shift((top - opening.y).clip(min=0), parting)
        below = self._lower_shift((opening.y - bottom).clip(min=0), parting)
        skin = opening.moved(portrait, np.where(opening.y < (top + bottom) / 2, above, below))
        opened = _mixed(skin, self._inside(top, parting.jaw), opening.between(top, bottom))
        portrait[opening.window] = opened.round()

    def _upper_shift(self, distance: np.ndarray, parting: Parting) -> np.ndarray:
        """How far down the skin has moved that is now at a `distance` above the upper lip's margin."""
        arch = self._opening.arch_at(distance)
        with_jaw = parting.jaw * _CORNER_SHARE * (1 - arch) * self._jaw_width
        lift = parting.lips * _UPPER_LIP_SHARE * arch
        return (with_jaw - lift) * _bell(distance, _LIP_REACH_PD)

    def _lower_shift(self, distance: np.ndarray, parting: Parting) -> np.ndarray:
        """The same below the lower lip's margin. The chin moves as one, and the neck takes up its movement."""
        arch = self._opening.arch_at(distance)
        near_lip = _bell(distance, _LIP_REACH_PD)
        held_back = (1 - _CORNER_SHARE) * (1 - arch) * near_lip
        above_neck = _bell((distance - _CHIN_PD).clip(min=0), _NECK_REACH_PD)
        with_jaw = parting.jaw * (1 - held_back) * self._jaw_width * above_neck
        return with_jaw + parting.lips * (1 - _UPPER_LIP_SHARE) * arch * near_lip

    def _inside(self, top: np.ndarray, jaw: float) -> np.ndarray:
        """`(h, w, 3)`: teeth and tongue, in the shadow of an upper lip whose margin is at `top`."""
        opening = self._opening
        across = (opening.x / opening.half_width).clip(-1, 1)
        along_teeth = np.arcsin(across) * opening.half_width  # the row of teeth curves away from the camera
        crevices = np.cos(np.pi * along_teeth / _TOOTH_WIDTH_PD) ** 16
        upper_edge = self._seam + _UPPER_TEETH_PD * opening.arch
        lower_edge = upper_edge + jaw

        inside = np.full((*top.shape, 3), _CAVITY_RGB, np.float32)
        inside = _mixed(inside, _TONGUE_RGB, opening.arch * _bell(opening.y - lower_edge, _UPPER_TEETH_PD))
        lower_teeth = opening.between(lower_edge, lower_edge + _LOWER_TEETH_PD)
        upper_teeth = opening.between(top - _LIP_SHADOW_PD, upper_edge)
        enamel = opening.arch * (1 - crevices / 3)
        inside = _mixed(inside, _TEETH_RGB, np.maximum(upper_teeth, lower_teeth / 3) * enamel)
        return _mixed(inside, _CAVITY_RGB, _bell(opening.y - top, _LIP_SHADOW_PD) * 2 / 3)


class Eye:
    """Moves the lids and the eyeball on one `side` of a portrait of `shape`, in which `face` lies."""

    def __init__(self, face: Placement, shape: tuple[int, ...], side: str) -> None:
        self._opening = opening = _Opening(face, shape, _LIDS[side], _EYE_EXTENT_PD)
        lashes = np.minimum(_LASHES_PD, (opening.lower - opening.upper) / 4)
        self._upper = opening.upper + lashes / 2
        self._lower = opening.lower - lashes / 2
        self._bare_eyeball = opening.upper + lashes, opening.lower - lashes
        self._height = float((self._lower - self._upper).max())

    def draw(self, portrait: np.ndarray, parting: Parting) -> None:
        """Move this eye in an RGB `portrait` by `parting`, in place. The upper lid stops where it meets the lower."""
        if not (parting.upper_lid or parting.lower_lid or parting.eyeball):
            return
        opening = self._opening
        upper_travel = min(parting.upper_lid, self._height + parting.lower_lid)
        top = self._upper + upper_travel * opening.arch
        bottom = self._lower + parting.lower_lid * opening.arch

        above = upper_travel * self._following((top - opening.y).clip(min=0))
        below = parting.lower_lid * self._following((opening.y - bottom).clip(min=0))
        lids = opening.moved(portrait, np.where(opening.y < (top + bottom) / 2, above, below))

        # The portrait does not show what lay under the lids, so the nearest bare part of the eyeball stands in.
        seen_y = (opening.y - parting.eyeball * opening.arch).clip(*self._bare_eyeball)
        eyeball = opening.moved(portrait, opening.y - seen_y)
        # Lids that have hardly moved leave the portrait as it is, so that a movement starts with no jump.
        shown = min(max(abs(upper_travel), abs(parting.lower_lid), abs(parting.eyeball)) / _LASHES_PD, 1)
        portrait[opening.window] = _mixed(lids, eyeball, shown * opening.between(top, bottom)).round()

    def _following(self, distance: np.ndarray) -> np.ndarray:
        """The share of a lid's movement that the skin at a `distance` from its margin follows."""
        return self._opening.arch_at(distance) * _bell(distance, _LID_REACH_PD)
