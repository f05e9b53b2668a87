"""The longest of a few vectors."""

import math

import numpy as np
import torch
from torch import Tensor

from torchmes.signal.kernels.simd import array, kernel


def largest_magnitude(vectors: Tensor) -> Tensor:
    """`motion.vectors.largest_magnitude`."""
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
