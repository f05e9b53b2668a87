"""Dividing crops by their local brightness, so that flicker and shadows do not pass for movement."""

from functools import cache

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.flow.cpu import ONE, kernel
from torchmes.flow.cpu.resample import Taps, resample, resizing, taps_of
from torchmes.threads import over_batch

# Brightness is the mean of cells of 4x4 pixels, smoothed twice over 4x4 cells: about a quarter of a pupil distance.
_CELL_PX = 4
_SMOOTHED_CELLS = 4
_CONTRAST = 4  # the power of the ratio to that brightness; chosen on scripted video


def even_light(crops: Tensor, *, kernels: bool = True) -> Tensor:
    """Crops over their local brightness, which also stretches faint skin texture.

    Args:
        crops: `(B, 1, H, W)` uint8.
        kernels: False runs plain torch on the CPU too.

    Returns:
        `(B, 1, H, W)` floats in [0, 1]. A pixel as bright as its surroundings is 0.5.
    """
    if kernels and crops.is_cpu:
        evened = crops.new_empty(crops.shape, dtype=torch.float32)
        down, across = map(_filters, crops.shape[2:])
        over_batch(_even_light, (crops, evened), *down, *across)
        return evened
    lifted = crops.float() + 1  # black must not divide by zero
    brightness = F.interpolate(_cell_brightness(lifted), crops.shape[2:], mode="bilinear")
    return lifted.div_(brightness).log_().mul_(_CONTRAST).sigmoid_()


def _cell_brightness(images: Tensor) -> Tensor:
    cells = F.avg_pool2d(images, _CELL_PX)
    edged = F.pad(cells, [_SMOOTHED_CELLS - 1] * 4, mode="replicate")
    smoothed_once = F.avg_pool2d(edged, _SMOOTHED_CELLS, stride=1)
    return F.avg_pool2d(smoothed_once, _SMOOTHED_CELLS, stride=1)


@cache
def _filters(pixels: int) -> tuple[Taps, Taps]:
    """Along an axis of so many `pixels`: the filter of `_cell_brightness`, and the one back to full size."""
    lines = torch.eye(pixels, dtype=torch.float32, device="cpu")[:, None, :, None].expand(-1, -1, -1, _CELL_PX)
    matrix = _cell_brightness(lines)[:, 0, :, 0].T
    return taps_of(matrix), resizing(len(matrix), pixels)


@kernel
def _even_light(
    crops: np.ndarray, evened: np.ndarray, to_rows: Taps, from_rows: Taps, to_columns: Taps, from_columns: Taps
) -> None:
    count, _, height, width = crops.shape
    cells = np.empty((height // _CELL_PX, width // _CELL_PX), np.float32)
    lifted = np.empty((height, width), np.float32)
    brightness = np.empty((height, width), np.float32)
    for index in range(count):
        for y in range(height):
            for x in range(width):
                lifted[y, x] = np.float32(crops[index, 0, y, x]) + ONE
        resample(lifted, to_rows, to_columns, cells)
        resample(cells, from_rows, from_columns, brightness)
        for y in range(height):
            for x in range(width):
                odds = (lifted[y, x] / brightness[y, x]) ** _CONTRAST  # the sigmoid of a logarithm needs neither
                evened[index, 0, y, x] = odds / (ONE + odds)
