"""The longest of a few vectors."""

import math

import numpy as np
import torch
from torch import Tensor

from torchmes.signal.kernels.simd import array, kernel


def largest_magnitude(vectors: Tensor) -> Tensor:
    """As `motion.vectors.largest_magnitude`."""
    lengths = torch.empty(vectors.shape[:-2])
    _largest_magnitude(array(vectors.flatten(0, -3)), lengths.view(-1).numpy())
    return lengths


@kernel
def _largest_magnitude(vectors: np.ndarray, lengths: np.ndarray) -> None:
    for group in range(len(vectors)):
        largest = np.float32(0)
        for point in range(vectors.shape[1]):
            x, y = vectors[group, point, 0], vectors[group, point, 1]
            largest = max(largest, x * x + y * y)
        lengths[group] = math.sqrt(largest)


def largest_move(places: Tensor, earlier: Tensor, later: Tensor) -> Tensor:
    """As `motion.vectors.largest_move`."""
    lengths = torch.empty(len(earlier))
    _largest_move(array(places), array(earlier), array(later), lengths.numpy())
    return lengths


@kernel
def _largest_move(places: np.ndarray, earlier: np.ndarray, later: np.ndarray, lengths: np.ndarray) -> None:
    for index in range(len(lengths)):
        start, end = np.uint64(earlier[index]), np.uint64(later[index])
        largest = np.float32(0)
        for point in range(places.shape[1]):
            x = places[end, point, 0] - places[start, point, 0]
            y = places[end, point, 1] - places[start, point, 1]
            largest = max(largest, x * x + y * y)
        lengths[index] = math.sqrt(largest)
