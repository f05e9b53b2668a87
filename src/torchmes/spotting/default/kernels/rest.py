"""How far apart every two shapes of a person are."""

import numpy as np
import torch
from torch import Tensor

from torchmes.signal.kernels.simd import LANES, absolute, array, filled, kernel, load, maximum, store


def largest_differences(levels: Tensor) -> Tensor:
    """`torch.cdist(levels, levels, p=inf)` for `(people, N, A)` levels."""
    people, count, _ = levels.shape
    differences = torch.empty(people, count, count)
    _largest_differences(array(levels.mT), differences.numpy())
    return differences


@kernel
def _largest_differences(levels: np.ndarray, differences: np.ndarray) -> None:
    for person in range(len(levels)):
        own, result = levels[person], differences[person]
        for one in range(len(result)):
            for others in range(0, len(result), LANES):
                largest = filled(0)
                for action in range(len(own)):
                    largest = maximum(largest, absolute(load(own, action, others) - own[action, one]))
                store(result, one, others, largest)
