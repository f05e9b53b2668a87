"""Animating a portrait by a `Script`: the demo's, the tests' and the benchmarks' videos."""

from collections.abc import Iterator
from functools import cached_property
from importlib.metadata import distribution
from pathlib import Path

import cv2
import numpy as np

from torchmes.corpus.actions import PARTINGS, Parting
from torchmes.corpus.hand import Hand
from torchmes.corpus.head import Head
from torchmes.corpus.openings import Eye, Mouth, Placement
from torchmes.corpus.script import Act, Script
from torchmes.corpus.skin import GRID_STEP_PX, Skin
from torchmes.errors import NoFaceError
from torchmes.face.boxes import to_cutout
from torchmes.face.finder import face_finder
from torchmes.face.regions import CROP_PD, crop_box

# The sizes and times of these small movements were set by eye. A head's are yaw, pitch and roll in radians, zoom, and
# x and y in pupil distances.
_BLINK_S, _BLINK_PD = 0.27, 0.11
_GLANCE_S, _GLANCE_PD = 0.9, 0.035
_NOD_S, _NOD_RADIANS = 0.7, 0.07
_NOD_SHARES = np.array((0, 1, 0, 0, 0, 0.8))  # a head also sinks as it pitches
_SWAY = np.array((0.035, 0.03, 0.02, 0.015, 0.05, 0.03))
_SWAY_HZ = (0.05, 0.35)
_WAVES = 3  # summed for each kind of sway, so that no rhythm shows
_FLICKER_SPEED = 8  # the light changes this many times as fast as the head sways

_NOISE_MARGIN_PX = (
    64  # each frame's noise is cut from another place of one larger sheet, which is quicker than drawing it
)
_CHEEKS = [50, 101, 205, 280, 330, 425]  # mesh points on bare skin, whose colour the hand takes


def default_portrait() -> np.ndarray:
    """Matplotlib's photograph of Grace Hopper, a work of the US Navy in the public domain, as `(H, W, 3)` RGB."""
    path = distribution("matplotlib").locate_file("matplotlib/mpl-data/sample_data/grace_hopper.jpg")
    return np.asarray(cv2.imread(str(path), cv2.IMREAD_COLOR_RGB))


class Renderer:
    """Sets a portrait upright in the middle of a picture, and moves it.

    Args:
        portrait: `(H, W, 3)` uint8 RGB: a frontal face at rest, with a closed mouth. By default, `default_portrait`.
        size: The width and height of the frames, in pixels.
        pupil_distance_px: How far apart the pupils are in the frames.
        weights: A folder with the face models.
    """

    def __init__(
        self,
        portrait: np.ndarray | None = None,
        *,
        size: tuple[int, int] = (640, 480),
        pupil_distance_px: float = 95,
        weights: Path | None = None,
    ) -> None:
        portrait = default_portrait() if portrait is None else portrait
        meshes = face_finder(weights).faces(portrait)
        if not meshes:
            raise NoFaceError("no face was found in the portrait")
        self.size = size
        self._pd = pupil_distance_px
        box = crop_box(meshes[0])  # x, y, side and roll
        scale = pupil_distance_px * CROP_PD / box[2]
        interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
        self._image = cv2.resize(portrait, None, fx=scale, fy=scale, interpolation=interpolation)
        self._centre = (box[:2] + 0.5) * scale - 0.5
        self._roll = box[3]
        # From here on, lengths are pupil distances from the face's centre.
        self._mesh = to_cutout(meshes[0], box, 1) * CROP_PD
        self._skin = Skin(self._mesh, size, pupil_distance_px)
        self._face = Placement(self._mesh, _rotation(self._roll) * self._pd, self._centre)

    def frames(self, script: Script, fps: float = 30) -> Iterator[np.ndarray]:
        """The `(H, W, 3)` uint8 RGB frames of a `script`. Apart from sensor noise, it shows the same at any `fps`."""
        width, height = self.size
        rng = np.random.default_rng(script.seed)
        # A row for each of the head's small movements, and a last one for the light.
        rates_hz = rng.uniform(*_SWAY_HZ, (len(_SWAY) + 1, _WAVES))
        phases = rng.uniform(0, 2 * np.pi, rates_hz.shape)
        rates_hz[-1] *= _FLICKER_SPEED
        grey_noise = rng.normal(0, script.noise, (height + _NOISE_MARGIN_PX, width + _NOISE_MARGIN_PX, 1))
        noise = grey_noise.round().astype(np.int16).repeat(3, 2)
        blinks = [Act("blink", onset_s, _BLINK_S, _BLINK_PD) for onset_s in script.blinks_s]
        acts = [*script.expressions, *blinks, *script.eye_movements]

        for time_s in np.arange(round(script.duration_s * fps)) / fps:
            going_on = [act for act in acts if act.onset_s < time_s < act.onset_s + act.duration_s]
            jaw, lips, spread = sum((sentence.shape(time_s) for sentence in script.speech), np.zeros(3)).tolist()
            skin = self._moved_skin(script, going_on, time_s, spread)
            portrait = self._parted(going_on, time_s, Parting(lips=lips, jaw=jaw))

            waves = np.sin(2 * np.pi * rates_hz * time_s + phases).sum(1) / (_WAVES / 2)
            nod = sum(Act("", onset_s, _NOD_S, _NOD_RADIANS).strength(time_s) for onset_s in script.nods_s)
            head = waves[:-1] * (script.sway * _SWAY) + nod * _NOD_SHARES
            camera = sum((shake.shift(time_s) for shake in script.shakes), np.zeros(2))
            picture = self._warped(portrait, skin, head, self._view(script, time_s, camera))
            for cover in script.covers:
                picture = self._hand.drawn(picture, cover, time_s, camera + head[-2:])

            lit = cv2.convertScaleAbs(picture, alpha=1 + script.flicker * waves[-1])
            top, left = rng.integers(_NOISE_MARGIN_PX, size=2)
            yield cv2.add(lit, noise[top : top + height, left : left + width], dtype=cv2.CV_8U)

    @cached_property
    def _mouth(self) -> Mouth:
        return Mouth(self._face, self._image.shape)

    @cached_property
    def _eyes(self) -> dict[str, Eye]:
        return {side: Eye(self._face, self._image.shape, side) for side in ("left", "right")}

    @cached_property
    def _head(self) -> Head:
        return Head(self._skin.grid, self._mesh, -self._skin.depth)

    @cached_property
    def _hand(self) -> Hand:
        columns, rows = self._face.pixels(self._mesh[_CHEEKS, :2]).round().astype(int).T
        return Hand(np.median(self._image[rows, columns], axis=0), self._pd)

    def _moved_skin(self, script: Script, acts: list[Act], time_s: float, lip_spread: float) -> np.ndarray:
        """`(h, w, 2)`: how far the skin has moved."""
        glances = [Act("", onset_s, _GLANCE_S, _GLANCE_PD, "held") for onset_s in script.glances_s]
        moved = self._skin.glance * float(sum(glance.strength(time_s) for glance in glances))
        for act in acts:
            moved += float(act.strength(time_s)) * self._skin.pull(act, firm_eyes=script.firm_eyes)
        if lip_spread:
            moved += lip_spread * self._skin.field("lip spread")
        return moved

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
        """`(h, w, 2)`: the point of the frontal face that each part of the picture shows, after large movements."""
        view = self._skin.grid - camera.astype(np.float32)
        pose = sum((turn.pose(time_s) for turn in script.turns), np.zeros(4))
        return self._head.unturned(view, pose) if pose.any() else view

    def _warped(self, portrait: np.ndarray, skin: np.ndarray, head: np.ndarray, view: np.ndarray) -> np.ndarray:
        """One picture, before light and noise. Each of its points is traced back to where the portrait shows it."""
        yaw, pitch, roll, zoom, *shift = head.tolist()
        upright = (view - np.array(shift, np.float32)) @ _rotation(-roll) / (1 + zoom)
        # A small turn shifts each point in proportion to its depth.
        moved = skin - self._skin.depth[..., None] * np.array((yaw, pitch), np.float32)
        cells = (upright * self._pd + np.array(self.size, np.float32) / 2) / GRID_STEP_PX - 0.5
        moved = cv2.remap(moved, cells, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        source_px = (upright - moved) @ _rotation(self._roll) * self._pd + self._centre
        per_pixel = cv2.resize(source_px.astype(np.float32), self.size, interpolation=cv2.INTER_LINEAR)
        return cv2.remap(portrait, per_pixel, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


def _rotation(angle: float) -> np.ndarray:
    """For points in rows, which it multiplies from the right."""
    return np.array(((np.cos(angle), np.sin(angle)), (-np.sin(angle), np.cos(angle))), np.float32)
