"""Step 1, one curve of one video at a time."""

import math

import numpy as np
import torch
from torch import Tensor

from torchmes.signal.kernels.simd import array, inlined, kernel
from torchmes.spotting.paper.curves import Curves


def find_waves(curves: Curves, deviations: float) -> Tensor:
    """`(3, N)`: the start, peak and end of each of `paper.waves.find_waves`, as points."""
    # At most every second row is a peak. Only the part that is written takes up memory.
    waves = torch.empty(curves.values.numel() // 2 + 1, 3, dtype=torch.long)
    inputs = curves.values, curves.paired, curves.means, curves.layout.lengths
    count = _find_waves(*map(array, inputs), float(deviations), waves.numpy())
    return waves[:count].T.contiguous()


@inlined
def _list_peaks(values: np.ndarray, paired: np.ndarray, peaks: np.ndarray) -> int:
    """Put the rows of the local maxima into `peaks`, and count them. Noise would defeat a branch's predictor."""
    count = np.uint64(0)
    for row in range(1, len(values) - 1):
        peaks[count] = row
        count += np.uint64((values[row] > values[row - 1]) & (values[row] >= values[row + 1]) & paired[row])
    return int(count)


@kernel
def _find_waves(
    curves: np.ndarray, paired: np.ndarray, means: np.ndarray, lengths: np.ndarray, deviations: float, waves: np.ndarray
) -> int:
    peaks = np.empty(curves.shape[1], np.int64)
    found = 0
    for curve in range(len(curves)):
        first_row = 0
        for video, length in enumerate(lengths):
            values = curves[curve, first_row : first_row + length]
            count = _list_peaks(values, paired[first_row : first_row + length], peaks)
            total = squares = 0.0
            for peak in peaks[:count]:
                total += values[peak]
            mean_peak = total / count
            for peak in peaks[:count]:
                squares += (values[peak] - mean_peak) ** 2
            least = deviations * math.sqrt(squares / count)

            flat, origin = means[curve, video], curve * curves.shape[1] + first_row
            for peak in peaks[:count]:
                if values[peak] - mean_peak > least:
                    start, end = peak - 1, peak + 1
                    while start > 0 and values[start] > max(values[start - 1], flat):
                        start -= 1
                    while end < length - 1 and values[end] >= values[end + 1] and values[end] > flat:
                        end += 1
                    waves[found, 0] = origin + start
                    waves[found, 1] = origin + peak
                    waves[found, 2] = origin + end
                    found += 1
            first_row += length
    return found
