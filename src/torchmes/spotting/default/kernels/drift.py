"""The Kalman smoother as a pass forward and a pass back, with one coordinate in each lane."""

import numpy as np
import torch
from torch import Tensor

from torchmes.signal.kernels.simd import array, filled, kernel, load, store
from torchmes.spotting.default.paths import Paths


def tied_to_mesh(
    paths: Paths, mesh: Tensor, to_earlier: Tensor, to_mesh: Tensor, errors_pd: tuple[float, float]
) -> Tensor:
    """`default.drift.tied_to_mesh`, from its `(T,)` weights and the mesh's errors across and down."""
    points = paths.zone.points
    columns = np.array([2 * point + axis for point in points for axis in range(2)], np.uint64)
    precision = np.float32([errors_pd * len(points)]) ** -2
    places = torch.empty(paths.displacement.shape)
    inputs = paths.displacement.flatten(1), mesh.flatten(1), to_earlier, to_mesh, paths.rows.stretches.lengths
    _smooth(*map(array, inputs), columns, precision, places.flatten(1).numpy())
    return places


@kernel
def _smooth(
    moved: np.ndarray,
    mesh: np.ndarray,
    to_earlier: np.ndarray,
    to_mesh: np.ndarray,
    lengths: np.ndarray,
    columns: np.ndarray,
    precision: np.ndarray,
    places: np.ndarray,
) -> None:
    kept = np.empty(places.shape, np.float32)  # the share of the next row's drift that each row takes over
    start = 0
    for length in lengths:
        stop = start + length
        for row in range(start, stop):
            for index in range(len(columns)):
                places[row, index] = mesh[row, columns[index]]
        drift, certainty = filled(0), filled(0)
        for row in range(start, stop):
            weight = to_mesh[row] * load(precision, 0, 0)
            certainty += weight
            drift += weight / certainty * (load(places, row, 0) - load(moved, row, 0) - drift)
            stiffness = to_earlier[row + 1] if row + 1 < stop else 0
            share = stiffness / (certainty + stiffness)
            certainty *= share
            store(places, row, 0, drift)
            store(kept, row - start, 0, share)
        for row in range(stop - 1, start - 1, -1):
            so_far = load(places, row, 0)
            drift = so_far + load(kept, row - start, 0) * (drift - so_far)
            store(places, row, 0, load(moved, row, 0) + drift)
        start = stop
