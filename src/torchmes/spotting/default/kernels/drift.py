"""The Kalman smoother as a pass forward and a pass back, with one coordinate in each lane."""

import numpy as np
import torch
from torch import Tensor

from torchmes.signal.kernels.simd import (
    LANES,
    array,
    filled,
    kernel,
    load,
    read,
    scratch,
    store,
    write,
)
from torchmes.spotting.default.paths import Paths


def tied_to_mesh(
    paths: Paths, mesh: Tensor, to_earlier: Tensor, to_mesh: Tensor, errors_pd: tuple[float, float]
) -> Tensor:
    """As `default.drift.tied_to_mesh`, from its `(T,)` weights and the mesh's errors across and down."""
    points = paths.zone.points
    columns = np.array([2 * point + axis for point in points for axis in range(2)], np.uint64)
    precision = np.array([errors_pd * (LANES // 2)], np.float32) ** -2
    places = torch.empty(paths.displacement.shape)
    inputs = paths.displacement.flatten(1), mesh.flatten(1), to_earlier, to_mesh, paths.rows.stretches.lengths
    longest = int(paths.rows.stretches.lengths.max())
    _smooth(*map(array, inputs), columns, precision, scratch(longest), scratch(longest), places.flatten(1).numpy())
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
    drifts: np.ndarray,
    kept: np.ndarray,
    places: np.ndarray,
) -> None:
    """`drifts` and `kept` are scratch: for each row, its drift so far and how much of the next row's it takes over."""
    start = 0
    for length in lengths:
        stop = start + length
        for row in range(length):
            for index in range(len(columns)):
                drifts[row, index] = mesh[np.uint64(start + row), columns[index]]
        drift, certainty = filled(0), filled(0)
        for row in range(start, stop):
            weight = to_mesh[row] * read(precision, 0, 0)
            certainty += weight
            drift += weight / certainty * (read(drifts, row - start, 0) - load(moved, row, 0) - drift)
            stiffness = to_earlier[row + 1] if row + 1 < stop else 0
            share = stiffness / (certainty + stiffness)
            certainty *= share
            write(drifts, row - start, 0, drift)
            write(kept, row - start, 0, share)
        for row in range(stop - 1, start - 1, -1):
            so_far = read(drifts, row - start, 0)
            drift = so_far + read(kept, row - start, 0) * (drift - so_far)
            store(places, row, 0, load(moved, row, 0) + drift)
        start = stop
