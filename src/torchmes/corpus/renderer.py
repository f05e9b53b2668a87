"""Animating a portrait by a `Script`: the demo's, the tests' and the benchmarks' videos."""

from collections.abc import Iterator
from functools import cached_property
from importlib.metadata import distribution
from pathlib import Path

import cv2
import numpy as np

from torchmes.corpus.actions import PARTINGS, PULLS, Parting
from torchmes.corpus.hand import Hand
from torchmes.corpus.head import Head
from torchmes.corpus.openings import Eye, Mouth, Placement
from torchmes.corpus.script import Act, Script
from torchmes.errors import NoFaceError
from torchmes.face.boxes import to_cutout
from torchmes.face.finder import face_finder
from torchmes.face.regions import CROP_PD, TEMPLATE, crop_box

_FIELD_STEP_PX = 4
_BLINK_S, _BLINK_PD = 0.27, 0.11
_NOD_S, _NOD_RADIANS = 0.7, 0.07
_GLANCE_S, _GLANCE_PD = 0.9, 0.035
_EYES = ([159, 145], [386, 374])
_SOCKET_PD = (0.26, 0.13)  # half an eye's width and height, with its lids
_CHEEKS = [50, 101, 205, 280, 330, 425]  # mesh points on bare skin, whose colour the hand takes


def default_portrait() -> np.ndarray:
    """Matplotlib's photograph of Grace Hopper, a work of the US Navy in the public domain."""
    path = distribution("matplotlib").locate_file("matplotlib/mpl-data/sample_data/grace_hopper.jpg")
    return np.asarray(cv2.imread(str(path), cv2.IMREAD_COLOR_RGB))


class Renderer:
    """Sets an RGB portrait upright in frames of `size`, with its pupils `pupil_distance_px` apart."""

    def __init__(
        self,
        portrait: np.ndarray | None = None,
        *,
        size: tuple[int, int] = (640, 480),
        pupil_distance_px: float = 95,
        weights: Path | None = None,
    ) -> None:
        portrait = default_portrait() if portrait is None else portrait
        if not (meshes := face_finder(weights).faces(portrait)):
            raise NoFaceError("no face was found in the portrait")
        self.size, self._pd = size, pupil_distance_px
        box = crop_box(meshes[0])
        scale = pupil_distance_px * CROP_PD / box[2]
        self._image = cv2.resize(
            portrait, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        )
        self._centre, self._roll = (box[:2] + 0.5) * scale - 0.5, box[3]
        # From here on, lengths are pupil distances from the face's centre.
        self._mesh = to_cutout(meshes[0], box, 1) * CROP_PD
        axes = [
            ((np.arange(n) + 0.5) * side / n - side / 2) / self._pd for side in size for n in [side // _FIELD_STEP_PX]
        ]
        self._grid = np.stack(np.meshgrid(*axes), axis=-1).astype(np.float32)
        self._depth = self._smooth_depth()
        self._fields: dict[tuple[str, str], np.ndarray] = {}
        self._face = Placement(self._mesh, _turn(self._roll) * self._pd, self._centre)

    @cached_property
    def _mouth(self) -> Mouth:
        return Mouth(self._face, self._image.shape)

    @cached_property
    def _eyes(self) -> dict[str, Eye]:
        return {side: Eye(self._face, self._image.shape, side) for side in ("left", "right")}

    @cached_property
    def _head(self) -> Head:
        return Head(self._grid, self._mesh, -self._depth)

    @cached_property
    def _hand(self) -> Hand:
        columns, rows = self._face.pixels(self._mesh[_CHEEKS, :2]).round().astype(int).T
        return Hand(np.median(self._image[rows, columns], axis=0), self._pd)

    @cached_property
    def _off_eyes(self) -> np.ndarray:
        """`(h, w, 1)`: 0 on the eyes, rising to 1 at the brows and cheeks."""
        offsets = [(self._grid - self._mesh[lids, :2].mean(0)) / _SOCKET_PD for lids in _EYES]
        nearest = np.min([(offset**2).sum(-1, keepdims=True) for offset in offsets], axis=0)
        return (1 - np.exp(-0.5 * nearest)).astype(np.float32)

    def _bump(self, centre: np.ndarray, reach: float) -> np.ndarray:
        along_x, along_y = (
            np.exp(-0.5 * ((line - at) / reach) ** 2)
            for line, at in ((self._grid[0, :, 0], centre[0]), (self._grid[:, 0, 1], centre[1]))
        )
        return np.outer(along_y, along_x).astype(np.float32)

    def _smooth_depth(self) -> np.ndarray:
        total, weight = np.zeros(self._grid.shape[:2]), np.full(self._grid.shape[:2], 1e-3)
        for point in self._mesh:
            bump = self._bump(point, 0.12)
            total, weight = total + bump * (point[2] - self._mesh[:, 2].max()), weight + bump
        return (total / weight).astype(np.float32)

    def field(self, action: str, side: str = "both") -> np.ndarray:
        """`(h, w, 2)`: how an action moves the skin, with a peak of 1."""
        if (action, side) not in self._fields:
            field = np.zeros_like(self._grid)
            for point, dx, dy, reach in PULLS[action]:
                twin = np.linalg.norm(TEMPLATE - TEMPLATE[point] * (-1, 1, 1), axis=1).argmin()
                for name, at, direction in (("right", point, (dx, dy)), ("left", twin, (-dx, dy))):
                    field += (
                        self._bump(self._mesh[at], reach)[..., None]
                        * np.array(direction, np.float32)
                        * (side in (name, "both"))
                    )
            self._fields[action, side] = field / np.linalg.norm(field, axis=-1).max()
        return self._fields[action, side]

    def picture(
        self, skin: np.ndarray, head: np.ndarray, *, portrait: np.ndarray | None = None, view: np.ndarray | None = None
    ) -> np.ndarray:
        """One RGB picture, before light and noise.

        Args:
            skin: `(h, w, 2)`: how far the skin has moved, in pupil distances.
            head: Small movements of the head: yaw, pitch, roll, zoom, x and y.
            portrait: Stands in for the scaled portrait, as when its mouth is open.
            view: `(h, w, 2)`: the point of the frontal face that each part of the picture shows, after large movements.
        """
        portrait = self._image if portrait is None else portrait
        view = self._grid if view is None else view
        yaw, pitch, roll, zoom, *shift = head.tolist()
        unturned = (view - np.array(shift, np.float32)) @ _turn(-roll) / (1 + zoom)
        moved = skin - self._depth[..., None] * np.array((yaw, pitch), np.float32)
        on_grid = (unturned * self._pd + np.array(self.size, np.float32) / 2) / _FIELD_STEP_PX - 0.5
        moved = cv2.remap(moved, on_grid, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        source = ((unturned - moved) @ _turn(self._roll) * self._pd + self._centre).astype(np.float32)
        dense = cv2.resize(source, self.size, interpolation=cv2.INTER_LINEAR)
        return cv2.remap(portrait, dense, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)

    def frames(self, script: Script, fps: float = 30) -> Iterator[np.ndarray]:
        """RGB frames. Apart from sensor noise, a script shows the same at every rate."""
        rng = np.random.default_rng(script.seed)
        rates, phases = rng.uniform(0.05, 0.35, (7, 3)), rng.uniform(0, 2 * np.pi, (7, 3))
        rates[6] *= 8
        reach = script.sway * np.array((0.035, 0.03, 0.02, 0.015, 0.05, 0.03))
        noise = (
            rng.normal(0, script.noise, (self.size[1] + 64, self.size[0] + 64, 1)).round().astype(np.int16).repeat(3, 2)
        )
        blinks = [Act("blink", at, _BLINK_S, _BLINK_PD) for at in script.blinks_s]
        acts = [*script.expressions, *blinks, *script.eye_movements]
        irises = np.sum([self._bump(self._mesh[lids].mean(0), 0.06) for lids in _EYES], axis=0)[..., None] * np.array(
            (1, 0), np.float32
        )
        for time_s in np.arange(round(script.duration_s * fps)) / fps:
            skin = irises * float(
                sum(Act("", at, _GLANCE_S, _GLANCE_PD, "held").strength(time_s) for at in script.glances_s)
            )
            going_on = [act for act in acts if act.onset_s < time_s < act.onset_s + act.duration_s]
            for act in going_on:
                skin += float(act.strength(time_s)) * self._pull(act, script.firm_eyes)
            jaw, lips, spread = sum((sentence.shape(time_s) for sentence in script.speech), np.zeros(3)).tolist()
            if spread:
                skin += spread * self.field("lip spread")
            portrait = self._parted(going_on, time_s, Parting(lips=lips, jaw=jaw))

            waves = np.sin(2 * np.pi * rates * time_s + phases).sum(1) / 1.5
            nod = sum(Act("", at, _NOD_S, _NOD_RADIANS).strength(time_s) for at in script.nods_s)
            head = waves[:6] * reach + nod * np.array((0, 1, 0, 0, 0, 0.8))
            camera = sum((shake.shift(time_s) for shake in script.shakes), np.zeros(2))
            picture = self.picture(skin, head, portrait=portrait, view=self._view(script, time_s, camera))
            for cover in script.covers:
                picture = self._hand.drawn(picture, cover, time_s, camera + head[4:])

            lit = cv2.convertScaleAbs(picture, alpha=1 + script.flicker * waves[6])
            top, left = rng.integers(64, size=2)
            yield cv2.add(lit, noise[top : top + self.size[1], left : left + self.size[0]], dtype=cv2.CV_8U)

    def _pull(self, act: Act, firm_eyes: bool) -> np.ndarray:
        """`(h, w, 2)`: how an act moves the skin, per unit of its strength."""
        if act.action in PARTINGS and act.action not in PULLS:
            return np.zeros_like(self._grid)
        field = self.field(act.action, act.side)
        return field * self._off_eyes if firm_eyes and act.action != "blink" else field

    def _parted(self, acts: list[Act], time_s: float, spoken: Parting) -> np.ndarray:
        """The scaled portrait, with its lips, jaw and lids where `acts` and speech have them."""
        parting_acts = [act for act in acts if act.action in PARTINGS]
        if not parting_acts and not any(spoken):
            return self._image

        def total(sides: tuple[str, ...]) -> Parting:
            moves = [act.strength(time_s) * np.array(PARTINGS[act.action]) for act in parting_acts if act.side in sides]
            return Parting(*np.sum([spoken, *moves], axis=0).tolist())

        portrait = self._image.copy()
        self._mouth.draw(portrait, total(("both", "left", "right")))
        for side, eye in self._eyes.items():
            eye.draw(portrait, total(("both", side)))
        return portrait

    def _view(self, script: Script, time_s: float, camera: np.ndarray) -> np.ndarray:
        """`(h, w, 2)`: the `view` of `picture`, under the script's turns and a shift by the `camera` `(2,)`."""
        view = self._grid - camera.astype(np.float32)
        pose = sum((turn.pose(time_s) for turn in script.turns), np.zeros(4))
        return self._head.unturned(view, pose) if pose.any() else view


def _turn(angle: float) -> np.ndarray:
    return np.array(((np.cos(angle), np.sin(angle)), (-np.sin(angle), np.cos(angle))), np.float32)
