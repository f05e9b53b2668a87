"""pixelmatch's count of differing pixels: its definition in torch, and a Numba kernel for alignment's inner loop."""

import numpy as np
import torch
import torch.nn.functional as F
from numba import njit
from torch import Tensor

# These three are the pixelmatch package's: RGB to YIQ, each channel's weight, and the largest weighted distance.
_YIQ = (
    (0.29889531, 0.58662247, 0.11448223),
    (0.59597799, -0.27417610, -0.32180189),
    (0.21147017, -0.52261711, 0.31114694),
)
_WEIGHTS = (0.5053, 0.299, 0.1957)
_LARGEST_DISTANCE = 35215
_NEIGHBOURS = tuple((dx, dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1) if dx or dy)  # ties go to the first


def mismatch_plain(a: Tensor, b: Tensor, threshold: float = 0.1) -> int:
    """How many pixels differ between two images, without those that look anti-aliased.

    Args:
        a: `(H, W, 3)` uint8 RGB.
        b: The same.
        threshold: The distance in colour at which two pixels differ, from 0 to 1. 0.1 is 27 grey levels.
    """
    first, second = _yiq(a), _yiq(b)
    y, i, q = (weight * part * part for weight, part in zip(_WEIGHTS, first - second, strict=True))
    differs = y + i + q > _LARGEST_DISTANCE * threshold * threshold

    border = torch.ones_like(y)  # it counts as one equal neighbour
    border[1:-1, 1:-1] = 0
    flat = torch.ones_like(differs)  # with three or more identical neighbours, in both images
    for image in (a, b):
        colour = image.double() @ y.new_tensor((1, 256, 65536))
        flat &= (_around(colour) == colour).sum(0) + border > 2

    antialiased = torch.zeros_like(flat)
    for luma in (first[0], second[0]):
        change = luma - _around(luma)
        few_are_equal = (change == 0).sum(0) + border <= 2
        low = change.nan_to_num().min(0)
        high = change.nan_to_num().max(0)
        lies_between = (low.values < 0) & (high.values > 0)
        extremes_are_flat = _around(flat.double()).gather(0, torch.stack((low.indices, high.indices))) == 1
        antialiased |= few_are_equal & lies_between & extremes_are_flat.any(0)
    return int((differs & ~antialiased).sum())


def _yiq(image: Tensor) -> Tensor:
    """`(3, H, W)` from `(H, W, 3)` RGB. It sums in the package's order, so that it rounds alike."""
    red, green, blue = image.double().unbind(-1)
    return torch.stack([red * r + green * g + blue * b for r, g, b in _YIQ])


def _around(image: Tensor) -> Tensor:
    """`(8, H, W)`: each pixel's neighbours, with NaN outside."""
    padded = F.pad(image, (1, 1, 1, 1), value=torch.nan)
    return torch.stack([padded[1 + dy :, 1 + dx :][: len(image), : image.shape[1]] for dx, dy in _NEIGHBOURS])


# No fastmath: counts must equal the package's to the last rounding.
_kernel = njit(cache=True, nogil=True, error_model="numpy")


@_kernel
def _channel(colour: int, row: tuple[float, float, float]) -> float:
    """One channel of a packed colour, by a `row` of `_YIQ`."""
    return (
        float(np.int32(colour & 255)) * row[0]
        + float(np.int32(colour >> 8 & 255)) * row[1]
        + float(np.int32(colour >> 16)) * row[2]
    )


@_kernel
def _packed(image: np.ndarray) -> np.ndarray:
    """One number per pixel, inside a frame of -1."""
    height, width, _ = image.shape
    colours = np.full((height + 2, width + 2), -1, np.int32)
    for y in range(height):
        source = image[y].ravel()
        target = colours[y + 1, 1:]
        for x in range(width):
            target[x] = np.int32(source[3 * x]) | np.int32(source[3 * x + 1]) << 8 | np.int32(source[3 * x + 2]) << 16
    return colours.ravel()


@_kernel
def _mark_flat(colours: np.ndarray, stride: int, flat: np.ndarray) -> None:
    """Clear `flat` where a pixel has under 3 identical neighbours. The border counts as one."""
    above, level, below = colours, colours[stride:], colours[2 * stride :]
    out = flat[stride + 1 :]
    for i in range(len(colours) - 2 * stride - 2):
        own = level[i + 1]
        same = (above[i] == own) + (above[i + 1] == own) + (above[i + 2] == own) + (level[i] == own)
        same += (below[i] == own) + (below[i + 1] == own) + (below[i + 2] == own) + (level[i + 2] == own)
        at_border = (above[i] | below[i + 2]) < 0
        out[i] &= (own >= 0) & (same + at_border > 2)


@_kernel
def _antialiased(colours: np.ndarray, flat: np.ndarray, at: int, stride: int) -> bool:
    """Whether the pixel `at` lies between a darker and a brighter neighbour, of which one is `flat`."""
    own = _channel(colours[at], _YIQ[0])
    equal = int((colours[at - stride - 1] | colours[at + stride + 1]) < 0)  # the border counts as one
    low = high = 0.0
    low_at = high_at = at
    for dx, dy in _NEIGHBOURS:
        other = at + dy * stride + dx
        change = own - _channel(colours[other], _YIQ[0]) if colours[other] >= 0 else np.nan
        equal += change == 0
        low_at, low = (other, change) if change < low else (low_at, low)
        high_at, high = (other, change) if change > high else (high_at, high)
    return (equal <= 2) & (low < 0) & (high > 0) & (flat[low_at] | flat[high_at])


@_kernel
def _mismatch(a: np.ndarray, b: np.ndarray, limit: float) -> int:
    first, second = _packed(a), _packed(b)
    stride = a.shape[1] + 2
    differs = np.empty(len(first), np.bool_)
    flat = first >= 0
    for at in range(len(first)):
        y = _channel(first[at], _YIQ[0]) - _channel(second[at], _YIQ[0])
        i = _channel(first[at], _YIQ[1]) - _channel(second[at], _YIQ[1])
        q = _channel(first[at], _YIQ[2]) - _channel(second[at], _YIQ[2])
        differs[at] = _WEIGHTS[0] * y * y + _WEIGHTS[1] * i * i + _WEIGHTS[2] * q * q > limit
    _mark_flat(first, stride, flat)
    _mark_flat(second, stride, flat)
    # Only a pixel beside a flat one can be excused, and few are.
    above, level, below = flat, flat[stride:], flat[2 * stride :]
    inner = differs[stride + 1 :]
    doubtful = np.empty(len(flat) - 2 * stride - 2, np.bool_)
    count = 0
    for i in range(len(doubtful)):
        beside = (
            above[i] | above[i + 1] | above[i + 2] | level[i] | level[i + 2] | below[i] | below[i + 1] | below[i + 2]
        )
        doubtful[i] = inner[i] & beside
        count += inner[i]
    for i in range(len(doubtful)):
        if doubtful[i]:
            at = i + stride + 1
            count -= _antialiased(first, flat, at, stride) or _antialiased(second, flat, at, stride)
    return count


def mismatch(a: np.ndarray, b: np.ndarray, threshold: float = 0.1) -> int:
    """What `mismatch_plain` counts for NumPy images `a` and `b`, at the same `threshold`.

    >>> mismatch(np.zeros((4, 4, 3), np.uint8), np.full((4, 4, 3), 30, np.uint8))
    16
    """
    if a.shape != b.shape or a.shape[2:] != (3,) or a.dtype != np.uint8 or b.dtype != np.uint8:
        raise ValueError(f"expected two (H, W, 3) uint8 images of one size, got {a.shape} and {b.shape}")
    return _mismatch(np.ascontiguousarray(a), np.ascontiguousarray(b), _LARGEST_DISTANCE * threshold * threshold)
