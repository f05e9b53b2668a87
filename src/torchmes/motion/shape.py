"""The face's shape, from its landmarks. It is coarser than flow, but it does not drift."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.face.regions import DLIB_68, HALF_POINTS, POINT_NAMES, TEMPLATE, UPPER
from torchmes.motion.batch import Batch
from torchmes.signal.dispatch import use_kernel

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


_USUAL_FACE = torch.tensor(TEMPLATE[list(DLIB_68)], dtype=torch.float32)
_USUAL_FACE -= _USUAL_FACE[_RIGID_LANDMARKS].mean(0)
# The rows of this least-squares fit give the head's own x and y axes in the picture, times its size.
_AXES = torch.zeros(2, len(DLIB_68))
_AXES[:, _RIGID_LANDMARKS] = torch.linalg.pinv(_USUAL_FACE[_RIGID_LANDMARKS])[:2]
_LIP_GAP = _mean_of((_INNER_LOWER_LIP,)) - _mean_of((_INNER_UPPER_LIP,))
_POINTS = torch.stack([_measure_of(name) for name in POINT_NAMES])
_USUAL_POINTS = _POINTS @ _USUAL_FACE[:, :2]
_MEASURES = torch.cat((_AXES, _LIP_GAP[None], _POINTS))
"""`(3 + P, 68)`: all that is read from the landmarks, each as weights that add up to zero."""


class Shape(NamedTuple):
    """Per row. All are zero where there is no face."""

    points: Tensor
    """`(T, P, 2)`: how far each of `POINT_NAMES` lies from its place on the template, in pupil distances."""
    lip_gap: Tensor
    """`(T,)`: how far the lips are apart, in pupil distances."""
    pose: Tensor
    """`(T, 2)`: the sines of the head's yaw and pitch."""


def shapes_of(batch: Batch) -> Shape:
    """`face_shape` for the T rows of a `batch`."""
    if use_kernel(batch.device, len(batch), len(_MEASURES)):
        from torchmes.motion.kernels import shape

        return Shape(*shape.shapes_of(batch, _MEASURES, _USUAL_POINTS))
    return face_shape(batch.joined(lambda motion: motion.landmarks))


def face_shape(landmarks: Tensor) -> Shape:
    """Turn each face to the front and scale it to the usual one, by the landmarks that expressions leave in place.

    Args:
        landmarks: `(T, 68, 3)`, as in `Motion`.
    """
    near_zero = landmarks - landmarks[:, :1]  # so that rounding does not grow with the picture's size
    measured = _MEASURES.to(landmarks) @ near_zero
    axes, lips, points = measured.split((2, 1, len(POINT_NAMES)), dim=1)
    size = axes.norm(dim=2).mean(1)
    across = F.normalize(axes[:, 0], dim=1)
    slant = (axes[:, 1] * across).sum(1, keepdim=True)
    down = F.normalize(axes[:, 1] - slant * across, dim=1)
    to_front = torch.stack((across, down), dim=2) / size[:, None, None]

    offsets = points @ to_front - _USUAL_POINTS.to(landmarks)
    lip_gap = (lips @ to_front)[:, 0, 1]
    pose = torch.stack((across[:, 2], down[:, 2]), dim=1)
    return Shape(offsets.nan_to_num(0), lip_gap.nan_to_num(0), pose.nan_to_num(0))
