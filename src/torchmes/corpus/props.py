"""Things to paint onto a face: covers, which hide half of it, and beards, glasses and fringes, which do not.

Each prop is drawn at random, so its numbers are only ranges of plausible sizes, shapes and colours. Lengths are in
pupil distances from between the eyes, x to the right and y down: the nose ends at y = 0.7, and the lips meet at 1.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from torchmes.face.boxes import box_axes
from torchmes.face.regions import CROP_CENTRE_PD, CROP_PD

_SHEET_PX, _SHEET_PD = 240, 5.0
_Y, _X = (np.mgrid[:_SHEET_PX, :_SHEET_PX].astype(np.float32) / _SHEET_PX - 0.5) * _SHEET_PD
_Y += CROP_CENTRE_PD[1]
_MOUTH_Y_PD = 1.0
_EDGE_PD = 0.03  # over which an outline fades
_SURGICAL_BLUE = (140, 175, 210)


@dataclass(frozen=True)
class Prop:
    """A square sheet around the face."""

    colour: np.ndarray
    """`(S, S, 3)` RGB from 0 to 255."""
    opacity: np.ndarray
    """`(S, S)` from 0 to 1."""

    def painted(self, picture: np.ndarray, box: np.ndarray) -> np.ndarray:
        """A copy of an RGB `picture` with the prop on the face whose crop is `box`, as in `Motion.box`."""
        axes = box_axes(box * (1, 1, _SHEET_PD / CROP_PD, 1), _SHEET_PX).T
        to_picture = np.c_[axes, box[:2] - axes.sum(1) * _SHEET_PX / 2]
        sheet = np.dstack((self.colour.clip(0, 255), self.opacity)).astype(np.float32)
        placed = cv2.warpAffine(sheet, to_picture, picture.shape[1::-1])
        return (picture + (placed[..., :3] - picture) * placed[..., 3:]).clip(0, 255).astype(np.uint8)


PropMaker = Callable[[Generator, np.ndarray], Prop]
"""Each public function below is one. It takes `rng`, a source of chance, and `skin`, the person's RGB colour."""


def _inside(depth_pd: np.ndarray) -> np.ndarray:
    return (depth_pd / _EDGE_PD + 0.5).clip(0, 1)


def _oval_depth(x: float, y: float, half_width: float, half_height: float, power: float = 2) -> np.ndarray:
    """About how far each point lies inside an oval. A higher `power` makes it squarer."""
    radius = (np.abs((_X - x) / half_width) ** power + np.abs((_Y - y) / half_height) ** power) ** (1 / power)
    return (1 - radius) * min(half_width, half_height)


def _distance_to_line(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    x, y = start.tolist()
    dx, dy = (end - start).tolist()
    along = (((_X - x) * dx + (_Y - y) * dy) / (dx**2 + dy**2)).clip(0, 1)
    return np.hypot(_X - x - along * dx, _Y - y - along * dy)


def _blotches(rng: Generator, across: int, down: int | None = None) -> np.ndarray:
    """Smooth noise of about unit size, with so many blotches on the sheet."""
    coarse = rng.standard_normal((down or across, across), np.float32)
    return cv2.resize(coarse, (_SHEET_PX, _SHEET_PX), interpolation=cv2.INTER_CUBIC)


def _material(rng: Generator, skin: np.ndarray) -> np.ndarray:
    """A plain, shaded or printed surface."""
    any_colour = rng.uniform(0, 255, 3)
    grey = np.full(3, rng.uniform(10, 250))
    colours = (any_colour, grey, skin * rng.uniform(0.8, 1.2), _SURGICAL_BLUE)
    colour = np.asarray(colours[rng.integers(len(colours))], np.float32)
    shade = 1 + rng.choice((0, 0.05, 0.12)) * _blotches(rng, int(rng.integers(5, 25)))
    printed = (_blotches(rng, int(rng.integers(15, 70))) > 0.5) * (rng.random() < 0.25)
    return np.where(printed[..., None], rng.uniform(0, 255, 3), colour) * shade[..., None]


def mask(rng: Generator, skin: np.ndarray) -> Prop:
    """A face mask, often with folds."""
    top = rng.uniform(0.2, 0.65) + rng.uniform(0, 0.25) * np.abs(_X)
    outline = _oval_depth(0, 0.8, rng.uniform(0.95, 1.2), rng.uniform(1, 1.3), 3)
    depth = np.minimum(_Y - top, outline)
    bent_y = _Y + rng.uniform(-0.2, 0.2) * _X**2 + 0.02 * _blotches(rng, 10)
    phase = bent_y / rng.uniform(0.18, 0.4) + rng.random()
    folds = 1 - rng.choice((0, 0.15, 0.35)) * (phase % 1) ** rng.uniform(1, 6)
    return Prop(_material(rng, skin) * folds[..., None], _inside(depth))


def card(rng: Generator, skin: np.ndarray) -> Prop:
    """A cup, a phone or a sheet of paper before the mouth."""
    half_width = rng.uniform(0.6, 1.3)
    half_height = rng.uniform(0.45, 0.9)
    centre = rng.uniform(-0.15, 0.15), rng.uniform(0.35, 0.8) + half_height
    colour = _material(rng, skin)
    return Prop(colour, _inside(_oval_depth(*centre, half_width, half_height, power=rng.choice((2, 4, 20)))))


def hand(rng: Generator, skin: np.ndarray, at: tuple[float, float] = (0, _MOUTH_Y_PD), turn: float = 1.7) -> Prop:
    """A hand whose fingers lie over the point `at`, and point up to `turn` radians away from straight up."""
    angle = rng.uniform(-turn, turn)
    radius = rng.uniform(0.12, 0.16)  # of a finger
    along = np.array((np.sin(angle), -np.cos(angle)))
    across = np.array((np.cos(angle), np.sin(angle)))
    aim = np.array(at) + rng.normal(0, 0.06, 2)
    tips = aim + along * (0.3 + abs(along[0]) * rng.uniform(0.1, 0.7))
    knuckles = tips - along * rng.uniform(0.7, 1.4)
    fan = rng.uniform(0.9, 1.15)

    # The back of the hand, and then each finger. `height` is 1 along a part's middle and 0 at its edge.
    height = 1 - _distance_to_line(knuckles - along * 0.35, knuckles - along * 2) / (4.3 * radius)
    depth = height * 4.3 * radius
    for place in (-1.5, -0.5, 0.5, 1.5):
        aside = across * place * 2 * radius
        tip = tips + aside * fan - along * (0.1 * place**2 + rng.uniform(-0.08, 0.08))
        finger = radius * 1.05 - _distance_to_line(knuckles + aside * 0.9 - along * 0.3, tip)
        height = np.maximum(height, finger / radius)
        depth = np.maximum(depth, finger)

    shade = 1 - rng.uniform(0.15, 0.7) * (1 - height.clip(0, 1)) ** rng.uniform(2, 5)
    shade *= 1 + 0.05 * _blotches(rng, 10) + rng.uniform(0, 0.04) * _blotches(rng, 70)
    tone = skin * rng.uniform(0.8, 1.2) * rng.uniform(0.95, 1.05, 3)
    colour = tone * shade[..., None] ** np.array((0.85, 1.05, 1.1))  # skin is redder in the shade
    shadow = rng.uniform(0, 0.5) * (1 + depth / 0.12).clip(0, 1)
    return Prop(colour * _inside(depth)[..., None], np.maximum(_inside(depth), shadow))


def hand_on_cheek(rng: Generator, skin: np.ndarray) -> Prop:
    """A hand that may reach a corner of the mouth, or an eye."""
    return hand(rng, skin, (rng.choice((-1, 1)) * rng.uniform(0.5, 1.2), rng.uniform(-0.2, 1.2)), 0.6)


def hand_on_chin(rng: Generator, skin: np.ndarray) -> Prop:
    """A hand that may reach the lips."""
    return hand(rng, skin, (rng.uniform(-0.3, 0.3), rng.uniform(1.2, 1.9)))


def hand_over_eyes(rng: Generator, skin: np.ndarray) -> Prop:
    """A hand that comes from the side."""
    upright = hand(rng, skin, (0, CROP_CENTRE_PD[1] - 0.5), 0.2)
    quarters = rng.choice((-1, 1))
    rows_up = round((CROP_CENTRE_PD[1] + 0.12) * _SHEET_PX / _SHEET_PD)
    colour = np.roll(np.rot90(upright.colour, quarters), -rows_up, 0)
    opacity = np.roll(np.rot90(upright.opacity, quarters), -rows_up, 0)
    return Prop(colour, opacity)


def band(rng: Generator, skin: np.ndarray) -> Prop:
    """A blindfold, or the bar that hides who someone is."""
    depth = _oval_depth(0, rng.uniform(-0.15, 0), rng.uniform(0.95, 1.3), rng.uniform(0.25, 0.45), rng.choice((4, 20)))
    return Prop(_material(rng, skin) * (rng.random() < 0.8), _inside(depth))


def _lens_depth(rng: Generator) -> np.ndarray:
    y = rng.uniform(-0.03, 0.1)
    shape = rng.uniform(0.36, 0.45), rng.uniform(0.24, 0.38), rng.uniform(2, 4)  # half width, half height, power
    return np.maximum(_oval_depth(-0.52, y, *shape), _oval_depth(0.52, y, *shape))


def _frame(rng: Generator, lens_depth: np.ndarray) -> np.ndarray:
    half_width = rng.uniform(0.008, 0.04)
    bridge = _inside(half_width - np.abs(_Y + 0.05)) * (lens_depth < 0) * (np.abs(_X) < 1.15)
    return np.maximum(_inside(half_width - np.abs(lens_depth)), bridge)


def dark_glasses(rng: Generator, _: np.ndarray) -> Prop:
    """Lenses that hide the eyes, or nearly."""
    depth = _lens_depth(rng)
    glare = rng.uniform(0, 60) * (_blotches(rng, int(rng.integers(8, 30))) - 0.5).clip(0)
    colour = rng.uniform(5, 45) * rng.uniform(0.7, 1.3, 3) + glare[..., None]
    return Prop(colour, np.maximum(_inside(depth) * min(rng.uniform(0.83, 1.05), 1), _frame(rng, depth)))


def glasses(rng: Generator, _: np.ndarray) -> Prop:
    """Clear lenses, with some glare."""
    depth = _lens_depth(rng)
    frame = _frame(rng, depth)
    glare = _inside(depth) * (rng.uniform(0, 0.2) * (_blotches(rng, 20) + 0.5)).clip(0, 0.5)
    frame_colour = rng.uniform(0, 1) ** 3 * rng.uniform(150, 255, 3)  # mostly dark
    colour = np.where(frame[..., None] > glare[..., None], frame_colour, 230)
    return Prop(colour, np.maximum(frame, glare))


def _hair(rng: Generator) -> np.ndarray:
    colour = rng.choice((20, 40, 90, 190)) * np.array((1, 0.8, 0.6)) ** rng.random()
    return colour * (1 + 0.25 * _blotches(rng, 160, 50))[..., None]


def beard(rng: Generator, _: np.ndarray) -> Prop:
    """From stubble to a full beard, whose moustache hides the upper lip."""
    jaw = _oval_depth(0, 1.15, rng.uniform(0.55, 1.1), rng.uniform(0.7, 1.1))
    below_cheeks = _Y - 0.76 + 0.25 * _X**2
    off_lips = -_oval_depth(0, _MOUTH_Y_PD + 0.05, rng.uniform(0.38, 0.48), rng.uniform(0.12, 0.2))
    depth = np.minimum.reduce((jaw, below_cheeks, off_lips)) + 0.02 * _blotches(rng, 100)
    return Prop(_hair(rng), _inside(depth / 3) * rng.uniform(0.4, 1))


def fringe(rng: Generator, _: np.ndarray) -> Prop:
    """Hair down to the brows."""
    above = rng.uniform(-0.5, -0.22) + 0.06 * _blotches(rng, 80, 4) - _Y
    return Prop(_hair(rng), _inside(np.minimum(above, _oval_depth(0, -0.3, 1.25, 1.3))))


UPPER_COVERS: tuple[PropMaker, ...] = (dark_glasses, band, hand_over_eyes)
LOWER_COVERS: tuple[PropMaker, ...] = (mask, card, hand)
