"""How a portrait's skin moves, as fields on a coarse grid over the picture.

Lengths are pupil distances from the face's centre, with y down.
"""

from functools import cached_property

import numpy as np

from torchmes.corpus.actions import PARTINGS, PULLS
from torchmes.corpus.script import Act
from torchmes.face.regions import TEMPLATE

GRID_STEP_PX = 4
"""Between the grid's points. The fields are smooth, so a finer grid would only be slower."""
_EYES = ([159, 145], [386, 374])  # mesh points in the middle of each upper and lower lid
_SOCKET_PD = (0.26, 0.13)  # half an eye's width and height, with its lids
# These were set by eye.
_IRIS_REACH_PD = 0.06
_DEPTH_REACH_PD = 0.12  # over which the depths of the mesh's points are averaged
_BACKGROUND_WEIGHT = 1e-3  # in that average, so that depth fades to 0 away from the face


class Skin:
    """The skin of one face.

    Args:
        mesh: `(468, 3)`: the upright face.
        size: The picture's width and height in pixels.
        pupil_distance_px: The picture's scale.
    """

    def __init__(self, mesh: np.ndarray, size: tuple[int, int], pupil_distance_px: float) -> None:
        self._mesh = mesh
        self._fields: dict[tuple[str, str], np.ndarray] = {}
        axes = [_cell_centres_px(side) / pupil_distance_px for side in size]
        self.grid = np.stack(np.meshgrid(*axes), axis=-1).astype(np.float32)
        """`(h, w, 2)`: the x and y of each of its points."""

    @cached_property
    def depth(self) -> np.ndarray:
        """`(h, w)`: 0 at the ears and in the background, and negative towards the camera."""
        furthest = self._mesh[:, 2].max()
        total = np.zeros(self.grid.shape[:2])
        weight = np.full(self.grid.shape[:2], _BACKGROUND_WEIGHT)
        for point in self._mesh:
            bump = self._bump(point, _DEPTH_REACH_PD)
            total += bump * (point[2] - furthest)
            weight += bump
        return (total / weight).astype(np.float32)

    @cached_property
    def glance(self) -> np.ndarray:
        """`(h, w, 2)`: how both irises move in a glance to the picture's right, with a peak of 1."""
        irises = [self._bump(self._mesh[lids].mean(0), _IRIS_REACH_PD) for lids in _EYES]
        return np.sum(irises, axis=0)[..., None] * np.array((1, 0), np.float32)

    def field(self, action: str, side: str = "both") -> np.ndarray:
        """`(h, w, 2)`: how an `action` of `PULLS` moves the skin on a `side` of the face, with a peak of 1."""
        if (action, side) not in self._fields:
            self._fields[action, side] = self._pulled(action, side)
        return self._fields[action, side]

    def pull(self, act: Act, *, firm_eyes: bool) -> np.ndarray:
        """`(h, w, 2)`: how an `act` moves the skin, per unit of its strength. `firm_eyes` is the script's."""
        if act.action in PARTINGS and act.action not in PULLS:
            return np.zeros_like(self.grid)
        field = self.field(act.action, act.side)
        return field * self._off_eyes if firm_eyes and act.action != "blink" else field

    @cached_property
    def _off_eyes(self) -> np.ndarray:
        """`(h, w, 1)`: 0 on the eyes, rising to 1 at the brows and cheeks."""
        offsets = [(self.grid - self._mesh[lids, :2].mean(0)) / _SOCKET_PD for lids in _EYES]
        nearest = np.min([(offset**2).sum(-1, keepdims=True) for offset in offsets], axis=0)
        return (1 - np.exp(-0.5 * nearest)).astype(np.float32)

    def _pulled(self, action: str, side: str) -> np.ndarray:
        field = np.zeros_like(self.grid)
        for point, dx, dy, reach in PULLS[action]:
            mirrored = TEMPLATE[point] * (-1, 1, 1)
            twin = np.linalg.norm(TEMPLATE - mirrored, axis=1).argmin()
            for own_side, anchor, direction in (("right", point, (dx, dy)), ("left", twin, (-dx, dy))):
                if side in (own_side, "both"):
                    field += self._bump(self._mesh[anchor], reach)[..., None] * np.array(direction, np.float32)
        return field / np.linalg.norm(field, axis=-1).max()

    def _bump(self, centre: np.ndarray, reach: float) -> np.ndarray:
        """`(h, w)`: a Gaussian with a peak of 1."""
        along_x = np.exp(-0.5 * ((self.grid[0, :, 0] - centre[0]) / reach) ** 2)
        along_y = np.exp(-0.5 * ((self.grid[:, 0, 1] - centre[1]) / reach) ** 2)
        return np.outer(along_y, along_x).astype(np.float32)


def _cell_centres_px(side_px: int) -> np.ndarray:
    """Along one side of the picture, from its middle."""
    cells = side_px // GRID_STEP_PX
    return (np.arange(cells) + 0.5) * side_px / cells - side_px / 2
