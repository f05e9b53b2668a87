"""Landmark sequences with a known intensity, for tests, `torchmes bench` and examples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from torchmes.face.regions import DLIB_68, TEMPLATE

# Each pull is (mesh point, direction x, y and depth, reach in pupil distances), and is mirrored to the other side.
EXPRESSIONS = {
    "smile": ((61, -0.75, -0.6, 0.3, 0.2),),
    "brow raise": ((107, 0, -1, 0, 0.15), (63, 0, -1, 0, 0.15)),
    "surprise": ((105, 0, -0.6, 0, 0.2), (84, 0, 0.8, 0, 0.15), (148, 0, 0.8, 0.2, 0.3)),
    "blink": ((159, 0, 1, 0, 0.06),),
}


@dataclass(frozen=True, eq=False)
class Scripted:
    points: np.ndarray
    """`(T, N, d)` in pixels."""
    truth: np.ndarray
    """`(T,)`"""


def neutral_face(points: int = 68) -> np.ndarray:
    """`(N, 3)` in pupil distances: dlib's points, then others of the mesh."""
    return TEMPLATE[[*DLIB_68, *np.setdiff1d(range(len(TEMPLATE)), DLIB_68)[:: 400 // max(points - 68, 1)]][:points]]


def movement(expression: str, points: int = 68) -> np.ndarray:
    """`(N, 3)`: where an expression takes each point, by 1 at most."""
    face, moved = neutral_face(points), np.zeros((points, 3))
    for anchor, *direction, reach in EXPRESSIONS[expression]:
        for side in ((1, 1, 1), (-1, 1, 1)):
            distance = np.linalg.norm((face - TEMPLATE[int(anchor)] * side)[:, :2], axis=1)
            moved += np.outer(np.clip(1 - (distance / (2 * reach)) ** 2, 0, 1) ** 2, np.multiply(direction, side))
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
    """Expressions of 0.08 to 0.2 pupil distances, by turns, under head motion, noise and `jumping` points.

    `frames` is a length or a range. In 2D, the head turns out of the picture by a fifth of `turn_deg`.
    """
    rng, made = np.random.default_rng(seed), []
    movements = [movement(name, points) for name in expressions]
    for place in range(count):
        time = np.linspace(0, 1, rng.integers(np.min(frames), np.max(frames) + 1))
        start, end, up, down = rng.uniform((0.08, 0.78, 0.1, 0.1), (0.25, 0.92, 0.22, 0.22))
        truth = 0.5 - 0.5 * np.cos(np.pi * np.minimum((time - start) / up, (end - time) / down).clip(0, 1))
        face = neutral_face(points) + rng.normal(0, 0.015, (points, 3))
        face = face + truth[:, None, None] * rng.uniform(0.08, 0.2) * movements[place % len(movements)]
        for point in rng.choice(points, jumping, replace=False):
            face[np.cumsum(rng.random(len(time)) < 0.1) % 2 == 1, point] += rng.normal(0, 0.2, 3)
        sway = np.sin(2 * np.pi * (time[:, None] * rng.uniform(0.3, 1.5, 7) + rng.random(7)))
        angles = np.radians(turn_deg) * sway[:, :3] * ((0.2, 0.2, 1) if dimensions == 2 else 1)
        turn = torch.linalg.matrix_exp(torch.from_numpy(np.cross(np.eye(3), angles[:, None]))).numpy()
        face = face @ turn * (1 + 0.1 * sway[:, 3, None, None]) + 0.3 * sway[:, None, 4:]
        face += rng.normal(0, noise_pd, face.shape)
        made.append(Scripted((100 * face[..., :dimensions] + 300).astype(np.float32), truth.astype(np.float32)))
    return made
