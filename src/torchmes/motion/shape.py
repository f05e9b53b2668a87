"""The face's shape, from its landmarks. It is coarser than flow, but it does not drift."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.face.regions import DLIB_68, HALF_POINTS, POINT_NAMES, TEMPLATE, UPPER

# In dlib's numbering: the temples, the nose from its bridge to its base, and the corners of the eyes.
_RIGID_LANDMARKS = [0, 1, 15, 16, 27, 28, 29, 30, 33, 36, 39, 42, 45]
# The landmarks whose mean moves as each point does. A cheek has none of its own, so it takes its neighbours.
_LANDMARKS_OF = {
    "right_brow_outer": (17, 18),
    "right_brow_middle": (19, 20),
    "right_brow_inner": (21,),
    "left_brow_inner": (22,),
    "left_brow_middle": (23, 24),
    "left_brow_outer": (25, 26),
    "right_nose_wing": (31,),
    "left_nose_wing": (35,),
    "right_mouth_corner": (48,),
    "left_mouth_corner": (54,),
    "upper_lip": (51, 51, 33),
    "lower_lip": (57,),
    "chin": (57, 8),
    "right_eye": (37, 38, 40, 41),
    "left_eye": (43, 44, 46, 47),
    "nose_tip": (30,),
    "right_cheek": (31, 41, 48),
    "left_cheek": (35, 46, 54),
    "right_upper_lid": (37, 38),
    "left_upper_lid": (43, 44),
    "right_lower_lid": (40, 41),
    "left_lower_lid": (46, 47),
}
# A point is measured from what is rigid nearby, as an error in the head's pitch grows with distance.
_EYE_LINE, _NOSE_BASE = (27, 36, 39, 42, 45), (33,)
_INNER_UPPER_LIP, _INNER_LOWER_LIP = 62, 66


def _mean_of(landmarks: tuple[int, ...]) -> Tensor:
    return F.one_hot(torch.tensor(landmarks), len(DLIB_68)).float().mean(0)


def _measure_of(name: str) -> Tensor:
    """`(68,)`: the weights that give a point's place, relative to its anchor."""
    is_upper = POINT_NAMES.index(name) in HALF_POINTS[UPPER]
    return _mean_of(_LANDMARKS_OF[name]) - _mean_of(_EYE_LINE if is_upper else _NOSE_BASE)


_POINT_MEANS = torch.stack([_measure_of(name) for name in POINT_NAMES])
_USUAL_FACE = torch.tensor(TEMPLATE[list(DLIB_68)], dtype=torch.float32)
_USUAL_FACE -= _USUAL_FACE[_RIGID_LANDMARKS].mean(0)


class Shape(NamedTuple):
    """Per row. All are zero where there is no face."""

    points: Tensor
    """`(T, P, 2)`: how far each of `POINT_NAMES` lies from its place on the template, in pupil distances."""
    lip_gap: Tensor
    """`(T,)`: how far the lips are apart, in pupil distances."""
    pose: Tensor
    """`(T, 2)`: the sines of the head's yaw and pitch."""


def face_shape(landmarks: Tensor) -> Shape:
    """Turn each face to the front and scale it to the usual one, by the landmarks that expressions leave in place.

    Args:
        landmarks: `(T, 68, 3)`, as in `Motion`.
    """
    usual, means = _USUAL_FACE.to(landmarks), _POINT_MEANS.to(landmarks)
    rigid = landmarks[:, _RIGID_LANDMARKS]
    centre = rigid.mean(1, keepdim=True)
    # The rows of this least-squares fit are the head's own x and y axes in the picture, times its size.
    axes = torch.linalg.pinv(usual[_RIGID_LANDMARKS])[:2] @ (rigid - centre)
    size = axes.norm(dim=2).mean(1)
    across = F.normalize(axes[:, 0], dim=1)
    down = F.normalize(axes[:, 1] - across * (axes[:, 1] * across).sum(1, keepdim=True), dim=1)
    frontal = (landmarks - centre) @ torch.stack((across, down), dim=2) / size[:, None, None]
    pose = torch.stack((across[:, 2], down[:, 2]), dim=1)
    points = means @ (frontal - usual[:, :2])
    lip_gap = frontal[:, _INNER_LOWER_LIP, 1] - frontal[:, _INNER_UPPER_LIP, 1]
    return Shape(points.nan_to_num(0), lip_gap.nan_to_num(0), pose.nan_to_num(0))
