"""Landmark sequences with a known intensity, for tests, `torchmes bench` and examples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from torchmes.face.regions import DLIB_68, TEMPLATE

# Each pull is (mesh point, direction x, y and depth, reach in pupil distances), and is mirrored to the other side.
EXPRESSIONS = {
    "smile": ((61, -0.75, -0.6, 0.3, 0.2),),
    "brow raise": ((107, 0, -1, 0, 0.15), (63, 0, -1, 0, 0.15)),
    "surprise": ((105, 0, -0.6, 0, 0.2), (84, 0, 0.8, 0, 0.15), (148, 0, 0.8, 0.2, 0.3)),
    "blink": ((159, 0, 1, 0, 0.06),),
}
_PIXELS_PER_PD, _CENTRE_PX = 100, 300
# These ranges are guesses at posed expressions. Times are shares of a sequence.
_START, _END, _RAMP = (0.08, 0.25), (0.78, 0.92), (0.1, 0.22)
_SIZE_PD = (0.08, 0.2)
_BUILD_PD = 0.015  # how far each person's points lie from the usual face's
_JUMP_PD, _JUMP_CHANCE = 0.2, 0.1  # a jumping point leaves its place, or returns to it, in this share of the frames
_SWAY_CYCLES = (0.3, 1.5)  # of the head, in a sequence
_ZOOM, _SHIFT_PD = 0.1, 0.3
_FLAT_TURNS = (0.2, 0.2, 1)  # in 2D, the share of `turn_deg` around each axis


@dataclass(frozen=True, eq=False)
class Scripted:
    """One sequence."""

    points: np.ndarray
    """`(T, N, d)` in pixels."""
    truth: np.ndarray
    """`(T,)`: its intensity, from 0 to 1."""


def neutral_face(points: int = 68) -> np.ndarray:
    """`(points, 3)` in pupil distances: dlib's 68 points, and then others from all over the face mesh."""
    others = np.setdiff1d(range(len(TEMPLATE)), DLIB_68)
    step = len(others) // max(points - len(DLIB_68), 1)
    return TEMPLATE[[*DLIB_68, *others[::step]][:points]]


def movement(expression: str, points: int = 68) -> np.ndarray:
    """`(points, 3)`: where an `expression` of `EXPRESSIONS` takes each point of `neutral_face`, by 1 at most."""
    face = neutral_face(points)
    moved = np.zeros((points, 3))
    for anchor, *direction, reach in EXPRESSIONS[expression]:
        for side in ((1, 1, 1), (-1, 1, 1)):
            distance = np.linalg.norm((face - TEMPLATE[int(anchor)] * side)[:, :2], axis=1)
            share = np.clip(1 - (distance / (2 * reach)) ** 2, 0, 1) ** 2
            moved += np.outer(share, np.multiply(direction, side))
    return moved / np.linalg.norm(moved, axis=1).max()


def scripted(
    count: int,
    *,
    frames: int | Sequence[int] = (70, 130),
    points: int = 68,
    dimensions: int = 3,
    expressions: Sequence[str] = ("smile", "brow raise", "surprise"),
    noise_pd: float = 0.005,
    turn_deg: float = 10,
    jumping: int = 3,
    seed: int = 0,
) -> list[Scripted]:
    """Sequences in which one expression of 0.08 to 0.2 pupil distances comes and goes, on a moving head.

    Args:
        count: How many.
        frames: Their length, or the least and the most.
        points: Per face.
        dimensions: 2 or 3.
        expressions: Of `EXPRESSIONS`. The sequences take turns among them.
        noise_pd: The standard deviation of each coordinate's noise, in pupil distances.
        turn_deg: How far the head turns. In 2D, it turns out of the picture by a fifth of that.
        jumping: How many points are tracked badly, and jump between two places.
        seed: The same seed gives the same sequences.
    """
    rng = np.random.default_rng(seed)
    movements = [movement(name, points) for name in expressions]
    made = []
    for place in range(count):
        time = np.linspace(0, 1, rng.integers(np.min(frames), np.max(frames) + 1))
        truth = _course(time, rng)
        at_rest = neutral_face(points) + rng.normal(0, _BUILD_PD, (points, 3))
        faces = at_rest + truth[:, None, None] * rng.uniform(*_SIZE_PD) * movements[place % len(movements)]
        for point in rng.choice(points, jumping, replace=False):
            jumps = rng.random(len(time)) < _JUMP_CHANCE
            is_away = np.cumsum(jumps) % 2 == 1
            faces[is_away, point] += rng.normal(0, _JUMP_PD, 3)
        faces = _on_moving_head(faces, time, turn_deg, dimensions, rng)
        faces += rng.normal(0, noise_pd, faces.shape)
        pixels = _PIXELS_PER_PD * faces[..., :dimensions] + _CENTRE_PX
        made.append(Scripted(pixels.astype(np.float32), truth.astype(np.float32)))
    return made


def _course(time: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    start, end = rng.uniform(*_START), rng.uniform(*_END)
    rise, fall = rng.uniform(*_RAMP, 2)
    ramp = np.minimum((time - start) / rise, (end - time) / fall).clip(0, 1)
    return 0.5 - 0.5 * np.cos(np.pi * ramp)


def _on_moving_head(
    faces: np.ndarray, time: np.ndarray, turn_deg: float, dimensions: int, rng: np.random.Generator
) -> np.ndarray:
    cycles = rng.uniform(*_SWAY_CYCLES, 7)
    sway = np.sin(2 * np.pi * (time[:, None] * cycles + rng.random(7)))
    turning, zooming, shifting = sway[:, :3], sway[:, 3], sway[:, 4:]
    angles = np.radians(turn_deg) * turning * (_FLAT_TURNS if dimensions == 2 else 1)
    rotations = Rotation.from_rotvec(angles).as_matrix()
    return faces @ rotations * (1 + _ZOOM * zooming[:, None, None]) + _SHIFT_PD * shifting[:, None]
