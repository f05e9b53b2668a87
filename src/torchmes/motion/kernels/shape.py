"""The face's shape, read from each video's landmarks where they lie."""

import math

import numpy as np
import torch
from torch import Tensor

from torchmes.motion.batch import Batch
from torchmes.signal.kernels.simd import (
    array,
    filled,
    inlined,
    kernel,
    read,
    scratch,
    write,
)

Triple = tuple[float, float, float]


def shapes_of(batch: Batch, measures: Tensor, usual_points: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """As `motion.shape.shapes_of`, from that module's `(3 + P, 68)` weights and the template's `(P, 2)` points."""
    results = torch.empty(len(batch), *usual_points.shape), torch.empty(len(batch)), torch.empty(len(batch), 2)
    used = measures.any(0).nonzero()[:, 0]
    weights = scratch(len(used))
    weights[:, : len(measures)] = measures[:, used].T
    constants = array(used), weights, array(usual_points), scratch(3)
    for motion, *own in batch.by_video(*results):
        _shapes(array(motion.landmarks), *constants, *map(array, own))
    return results


@inlined
def _dot(a: Triple, b: Triple) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def _times(a: Triple, factor: float) -> Triple:
    return a[0] * factor, a[1] * factor, a[2] * factor


@kernel
def _shapes(
    landmarks: np.ndarray,
    used: np.ndarray,
    weights: np.ndarray,
    usual: np.ndarray,
    measured: np.ndarray,
    points: np.ndarray,
    lip_gap: np.ndarray,
    pose: np.ndarray,
) -> None:
    # Each lane holds one measure: the head's two axes, the gap of the lips, and then the points.
    for row in range(len(landmarks)):
        x, y, z = filled(0), filled(0), filled(0)
        for place in range(len(used)):
            weight, landmark = read(weights, place, 0), np.uint64(used[place])
            x += weight * (landmarks[row, landmark, 0] - landmarks[row, 0, 0])
            y += weight * (landmarks[row, landmark, 1] - landmarks[row, 0, 1])
            z += weight * (landmarks[row, landmark, 2] - landmarks[row, 0, 2])
        write(measured, 0, 0, x)
        write(measured, 1, 0, y)
        write(measured, 2, 0, z)

        first = measured[0, 0], measured[1, 0], measured[2, 0]
        second = measured[0, 1], measured[1, 1], measured[2, 1]
        width = math.sqrt(_dot(first, first))
        size = (width + math.sqrt(_dot(second, second))) / 2
        across = _times(first, np.float32(1) / width)
        slant = _times(across, _dot(second, across))
        upright = second[0] - slant[0], second[1] - slant[1], second[2] - slant[2]
        down = _times(upright, np.float32(1) / math.sqrt(_dot(upright, upright)))
        write(measured, 0, 0, (x * across[0] + y * across[1] + z * across[2]) / size)
        write(measured, 1, 0, (x * down[0] + y * down[1] + z * down[2]) / size)

        has_face = not math.isnan(down[2])
        lip_gap[row] = measured[1, 2] if has_face else 0
        pose[row, 0] = across[2] if has_face else 0
        pose[row, 1] = down[2] if has_face else 0
        for point in range(len(usual)):
            for axis in range(2):
                points[row, point, axis] = measured[axis, 3 + point] - usual[point, axis] if has_face else np.float32(0)
