"""Whether the camera has the face in view: large enough, from the front, and inside the picture."""

import math

import torch
from torch import Tensor

from torchmes.face.regions import CROP_PD
from torchmes.motion.batch import Batch
from torchmes.motion.visibility.rows import REGIONS_OF_HALVES

_SMALLEST_PD_PX = 14  # a region is then about two pixels wide
_LARGEST_YAW_RADIANS = math.radians(55)  # the nose then hides the far eye and mouth corner
_LEAST_SHARE_IN_VIEW = 0.7  # of some regions: a half may lose a brow's end or the chin, but not a whole side
_MOUTH_REGIONS = [8, 9, 10, 11]
_RIGHT_EYE_CORNER, _LEFT_EYE_CORNER = 36, 45


def too_small(batch: Batch) -> Tensor:
    """`(T,)` bool."""
    pupil_distance_px = batch.joined(lambda motion: motion.box[:, 2]) / CROP_PD
    return pupil_distance_px < _SMALLEST_PD_PX


def turned_away(batch: Batch) -> Tensor:
    """`(T,)` bool."""
    left = batch.joined(lambda motion: motion.landmarks[:, _LEFT_EYE_CORNER])
    right = batch.joined(lambda motion: motion.landmarks[:, _RIGHT_EYE_CORNER])
    eye_line = left - right
    return eye_line[:, 2].abs() > math.sin(_LARGEST_YAW_RADIANS) * eye_line.norm(dim=1)


def out_of_view(batch: Batch) -> Tensor:
    """`(T, 2)` bool: too much of a half lies outside the picture. For the lower half, the mouth alone is enough."""
    in_view = batch.joined(lambda motion: motion.in_view).float()
    upper, lower, mouth = (
        in_view[:, regions].sum(1) < round(_LEAST_SHARE_IN_VIEW * len(regions))
        for regions in (*REGIONS_OF_HALVES, _MOUTH_REGIONS)
    )
    return torch.stack((upper, lower | mouth), dim=1)
