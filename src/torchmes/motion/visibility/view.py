"""Whether the camera has the face in view: large enough, from the front, and inside the picture."""

import math

import torch
from torch import Tensor

from torchmes.face.regions import CROP_PD, REGION_NAMES
from torchmes.motion.batch import Batch
from torchmes.motion.record import Motion
from torchmes.motion.visibility.rows import REGIONS_OF_HALVES

_SMALLEST_PD_PX = 14  # a region is then about two pixels wide
_LARGEST_YAW_RADIANS = math.radians(55)  # the nose then hides the far eye and mouth corner
_LEAST_SHARE_IN_VIEW = 0.7  # of some regions: a half may lose a brow's end or the chin, but not a whole side
_MOUTH_REGIONS = [
    REGION_NAMES.index(name) for name in ("right_mouth_corner", "left_mouth_corner", "upper_lip", "lower_lip")
]
_RIGHT_EYE_CORNER, _LEFT_EYE_CORNER = 36, 45  # the outer ones, in dlib's numbering


def too_small(batch: Batch) -> Tensor:
    """`(T,)` bool: the rows of a `batch` in which the face has too few pixels."""
    pupil_distance_px = batch.field("box")[:, 2] / CROP_PD
    return pupil_distance_px < _SMALLEST_PD_PX


def turned_away(batch: Batch) -> Tensor:
    """`(T,)` bool: the rows of a `batch` in which the head is turned too far to the side."""
    eye_line = batch.joined(_eye_line)
    across, down, depth = eye_line.square().unbind(1)
    return depth > math.sin(_LARGEST_YAW_RADIANS) ** 2 * (across + down + depth)


def _eye_line(motion: Motion) -> Tensor:
    return motion.landmarks[:, _LEFT_EYE_CORNER] - motion.landmarks[:, _RIGHT_EYE_CORNER]


def out_of_view(batch: Batch) -> Tensor:
    """`(T, 2)` bool: where too much of a half of the face lies outside the picture, in a `batch`.

    For the lower half, the mouth alone is enough.
    """
    in_view = batch.field("in_view")
    if in_view.view(torch.uint8).amin():
        return in_view.new_zeros(len(batch), len(REGIONS_OF_HALVES))

    def lacks(regions: list[int]) -> Tensor:
        return in_view[:, regions].sum(1) < round(_LEAST_SHARE_IN_VIEW * len(regions))

    upper, lower = REGIONS_OF_HALVES
    return torch.stack((lacks(upper), lacks(lower) | lacks(_MOUTH_REGIONS)), dim=1)
