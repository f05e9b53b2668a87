"""Where things are on the face mesh. Left and right are the person's own; their right is the picture's left."""

import math
import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

CROP_PX = 128
"""The side of the aligned crop in which flow is measured."""
CROP_PD = 2.3
"""How much of the face that crop spans: from above the brows to the chin."""
PX_PER_PD = CROP_PX / CROP_PD
"""PD is the pupil distance."""
PATCH_PD = 0.17
"""The side of a region."""
CROP_CENTRE_PD = (0.0, 0.47)
"""The middle of the crop, from the point between the eyes."""

MESH_POINTS = 468
TEMPLATE = np.loadtxt(files(__package__).joinpath("template.csv").read_text().splitlines(), delimiter=",")
"""`(468, 3)`: a frontal face in pupil distances, from the point between the eyes. Depth grows away from the camera."""

# fmt: off
DLIB_68 = (
    162, 234, 93, 58, 172, 136, 149, 148, 152, 377, 378, 365, 397, 288, 323, 454, 389,
    71, 63, 105, 66, 107, 336, 296, 334, 293, 301, 168, 197, 5, 4, 75, 97, 2, 326, 305,
    33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380,
    61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181, 78, 82, 13, 312, 308, 317, 14, 87,
)
# fmt: on
"""The mesh points nearest dlib's 68, in dlib's order."""


@dataclass(frozen=True)
class Region:
    """A square of `PATCH_PD` on the face, whose flow is kept."""

    name: str
    points: tuple[int, ...]
    """Mesh points, whose mean is the region's centre."""


REGIONS = (
    Region("right_brow_outer", (63, 53, 70)),
    Region("right_brow_middle", (105, 52, 66)),
    Region("right_brow_inner", (107, 55)),
    Region("left_brow_inner", (336, 285)),
    Region("left_brow_middle", (334, 282, 296)),
    Region("left_brow_outer", (293, 283, 300)),
    Region("right_nose_wing", (129, 209)),
    Region("left_nose_wing", (358, 429)),
    Region("right_mouth_corner", (61,)),
    Region("left_mouth_corner", (291,)),
    Region("upper_lip", (0, 164)),
    Region("lower_lip", (17,)),
    Region("chin", (200,)),
    Region("right_eye", (159, 145, 158, 160)),
    Region("left_eye", (386, 374, 385, 387)),
    Region("nose_tip", (4,)),
    Region("right_cheek", (101, 50, 118)),
    Region("left_cheek", (330, 280, 347)),
)
"""The paper's 15, its nose tip, and two cheeks for the default spotter."""
REGION_NAMES = tuple(region.name for region in REGIONS)
BROWS, EXPRESSIVE, EYES, PAPER_REGIONS, NOSE_TIP = slice(0, 6), slice(0, 13), slice(13, 15), slice(0, 15), 15
CHIN, CHEEKS = 12, slice(16, 18)
HALVES = ("upper", "lower")
"""The face's halves, which are seen and spotted apart: brows and eyes; and nose, cheeks, mouth and chin."""
UPPER, LOWER = range(len(HALVES))
MOVING = [*range(13), 16, 17]
"""The regions that an expression is told by: not the eyes, and not the nose tip."""

LID_NAMES = ("right_upper_lid", "left_upper_lid", "right_lower_lid", "left_lower_lid")
POINT_NAMES = REGION_NAMES + LID_NAMES
"""All places whose flow is kept. A lid is a thin strip above or below its eye's region."""
LIDS = slice(len(REGIONS), len(POINT_NAMES))
_HALF_OF_POINT = np.array([UPPER if re.search("brow|eye|lid", name) else LOWER for name in POINT_NAMES])
HALF_POINTS = tuple(np.flatnonzero(half == _HALF_OF_POINT).tolist() for half in (UPPER, LOWER))
"""For each of `HALVES`, its indices into `POINT_NAMES`."""
HALF_OF_REGION = _HALF_OF_POINT[: len(REGIONS)]
"""`(R,)`: an index into `HALVES`."""


def region_of(point: str) -> str:
    """The region that one of `POINT_NAMES` belongs to: its own, or a lid's eye."""
    return f"{point.partition('_')[0]}_eye" if point in LID_NAMES else point


def region_centres(meshes: np.ndarray, regions: tuple[Region, ...] = REGIONS) -> np.ndarray:
    """`(..., 468, 3)` `meshes` to the `(..., R, 3)` centres of `regions`."""
    return _region_means(regions) @ meshes


@cache
def _region_means(regions: tuple[Region, ...]) -> np.ndarray:
    means = [np.bincount(region.points, minlength=MESH_POINTS) / len(region.points) for region in regions]
    return np.reshape(means, (len(regions), MESH_POINTS))


# Where the steady points may lie, in pupil distances on the template. All were chosen by eye.
_CLEAR_OF_REGIONS_PD = 0.16
_EYE_RADII_PD = (0.33, 0.3)
_MOUTH_TOP_PD, _MOUTH_SIDE_PD = 0.8, 0.7
_OUTLINE_TOP_PD, _OUTLINE_BOTTOM_PD, _OUTLINE_SIDE_PD = -0.62, 1.1, 0.92
_STEADY_SPACING_PD = 0.085


def _steady_points() -> np.ndarray:
    """Points that follow the head, mostly: inside the outline, off the regions, above the mouth and evenly spread."""
    x, y, _ = TEMPLATE.T
    centres = region_centres(TEMPLATE)[PAPER_REGIONS, :2]
    to_nearest_region = np.linalg.norm(TEMPLATE[:, None, :2] - centres, axis=-1).min(1)
    off_regions = to_nearest_region > _CLEAR_OF_REGIONS_PD
    off_eyes = np.hypot((np.abs(x) - 0.5) / _EYE_RADII_PD[0], y / _EYE_RADII_PD[1]) > 1
    off_mouth = (y < _MOUTH_TOP_PD) | (np.abs(x) > _MOUTH_SIDE_PD)
    in_one_half = (x >= 0) & (x < _OUTLINE_SIDE_PD) & (y > _OUTLINE_TOP_PD) & (y < _OUTLINE_BOTTOM_PD)
    usable = np.flatnonzero(off_regions & off_eyes & off_mouth & in_one_half)

    spread: list[int] = []
    for point in usable[np.argsort(x[usable], kind="stable")]:
        distances = np.linalg.norm(TEMPLATE[spread] - TEMPLATE[point], axis=-1)
        if (distances > _STEADY_SPACING_PD).all():
            spread.append(point)
    mirror_images = TEMPLATE[spread, None] * (-1, 1, 1)
    in_other_half = np.linalg.norm(mirror_images - TEMPLATE, axis=-1).argmin(1)
    return np.union1d(spread, in_other_half)


STEADY_POINTS = _steady_points()
"""The mesh points that place the crop, and at which the head's motion is measured."""
# Least squares: from a face's steady points to the template's x axis, its y axis and the crop's centre on that face.
_STEADY_FIT = np.linalg.pinv(np.c_[TEMPLATE[STEADY_POINTS, :2] - CROP_CENTRE_PD, np.ones(len(STEADY_POINTS))])


def crop_box(mesh: np.ndarray) -> np.ndarray:
    """The upright crop of a `(468, 3)` mesh, as in `face.boxes`. Its size holds as the head turns."""
    across, down, centre = (_STEADY_FIT @ mesh[STEADY_POINTS]).tolist()
    pupil_distance = (math.hypot(*across) + math.hypot(*down)) / 2
    return np.array([*centre[:2], CROP_PD * pupil_distance, math.atan2(across[1], across[0])])


def _spline_basis(points: np.ndarray) -> np.ndarray:
    distance = np.linalg.norm(points[:, None] - TEMPLATE[DLIB_68, :2], axis=-1)
    return np.c_[distance, points, np.ones(len(points))]


@cache
def _spline() -> np.ndarray:
    """`(468, 68)`: each mesh point as a mix of dlib's points, by a spline that is fitted on the template."""
    basis = _spline_basis(TEMPLATE[DLIB_68, :2])
    system = np.r_[basis, np.c_[basis[:, 68:].T, np.zeros((3, 3))]]
    system[:68, :68] -= 1e-3 * np.eye(68)  # closed lips put points on top of each other
    return (_spline_basis(TEMPLATE[:, :2]) @ np.linalg.inv(system))[:, :68]


def mesh_from_68(points: np.ndarray) -> np.ndarray:
    """`(68, 2)` landmarks to `(468, 3)`: the template, bent through them, with its own depth."""
    pupil_distance = np.linalg.norm(points[42:48].mean(0) - points[36:42].mean(0))
    return np.c_[_spline() @ points, TEMPLATE[:, 2] * pupil_distance]
