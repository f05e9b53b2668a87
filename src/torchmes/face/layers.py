"""The layers of the face models, as Numba kernels on one image at a time.

The tracker needs each fit before it can ask for the next, so there is no batch to run. On single images this small,
torch spends most of its time outside the arithmetic, and takes five times as long.

An image is square: `(side, side, channels)` float32. Between layers, its channels are filled up with zeros to a whole
number of vectors.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from torchmes.face.vectors import LANES, add, larger, load, multiply_add, prelu, repeated, store

_kernel = njit(cache=True, nogil=True, error_model="numpy")
_NO_SHORTCUT = np.zeros((0, 0, 0), np.float32)


@dataclass(frozen=True, eq=False)
class Convolution:
    """A convolution, to which a shortcut may be added before its activation."""

    weights: np.ndarray
    """`(vectors of output channels, kernel side, kernel side, input channels, LANES)`."""
    bias: np.ndarray
    """`(output channels,)`"""
    slopes: np.ndarray
    """`(output channels,)`: what negative outputs are multiplied by. 0 is a ReLU, and 1 no activation."""
    stride: int
    padding: tuple[int, int]
    """Rows of zeros before and after the image; and columns likewise."""

    def __call__(self, image: np.ndarray, shortcut: np.ndarray = _NO_SHORTCUT) -> np.ndarray:
        if any(self.padding):
            image = _padded(image, *self.padding)
        side = (len(image) - self.weights.shape[1]) // self.stride + 1
        result = np.empty((side, side, len(self.bias)), np.float32)
        _convolve(image, self.weights, self.bias, self.stride, shortcut, self.slopes, result)
        return result


@dataclass(frozen=True, eq=False)
class Depthwise:
    """A 3x3 convolution of each channel by itself."""

    weights: np.ndarray
    """`(3, 3, channels)`"""
    bias: np.ndarray
    """`(channels,)`"""
    stride: int

    def __call__(self, image: np.ndarray) -> np.ndarray:
        side = len(image) // self.stride
        result = np.empty((side, side, len(self.bias)), np.float32)
        _convolve_depthwise(image, self.weights, self.bias, self.stride, result)
        return result


def max_pool(image: np.ndarray) -> np.ndarray:
    """The `image` at half its size, with the largest of each 2x2 pixels."""
    side = len(image) // 2
    result = np.empty((side, side, image.shape[2]), np.float32)
    _max_pool(image, result)
    return result


def _padded(image: np.ndarray, before: int, after: int) -> np.ndarray:
    """As `np.pad` would, in a fraction of its time."""
    side, _, channels = image.shape
    padded = np.zeros((before + side + after, before + side + after, channels), np.float32)
    padded[before : before + side, before : before + side] = image
    return padded


@_kernel
def _convolve(
    image: np.ndarray,
    weights: np.ndarray,
    bias: np.ndarray,
    stride: int,
    shortcut: np.ndarray,
    slopes: np.ndarray,
    result: np.ndarray,
) -> None:
    """Four pixels at a time: their sums stay in registers, and each weight is loaded once for all four."""
    side, _, channels_out = result.shape
    kernel, channels_in, shortcut_channels = weights.shape[1], image.shape[2], shortcut.shape[2]
    row_length = image.shape[1] * channels_in
    last = side * side - 1
    corners = np.empty((side, side), np.int64)  # where each result's window starts in the image
    for y in range(side):
        for x in range(side):
            corners[y, x] = stride * (y * row_length + x * channels_in)
    corner = corners.ravel()

    for first in range(0, last + 1, 4):
        pixels = (first, min(first + 1, last), min(first + 2, last), min(first + 3, last))
        a, b, c, d = corner[pixels[0]], corner[pixels[1]], corner[pixels[2]], corner[pixels[3]]
        next_weight = 0
        for channel in range(0, channels_out, LANES):
            sum_a = sum_b = sum_c = sum_d = load(bias, channel)
            for y in range(kernel):
                for offset in range(y * row_length, y * row_length + kernel * channels_in):
                    weight = load(weights, next_weight)
                    next_weight += LANES
                    sum_a = multiply_add(repeated(image, a + offset), weight, sum_a)
                    sum_b = multiply_add(repeated(image, b + offset), weight, sum_b)
                    sum_c = multiply_add(repeated(image, c + offset), weight, sum_c)
                    sum_d = multiply_add(repeated(image, d + offset), weight, sum_d)
            if channel < shortcut_channels:
                sum_a = add(sum_a, load(shortcut, pixels[0] * shortcut_channels + channel))
                sum_b = add(sum_b, load(shortcut, pixels[1] * shortcut_channels + channel))
                sum_c = add(sum_c, load(shortcut, pixels[2] * shortcut_channels + channel))
                sum_d = add(sum_d, load(shortcut, pixels[3] * shortcut_channels + channel))
            slope = load(slopes, channel)
            store(result, pixels[0] * channels_out + channel, prelu(sum_a, slope))
            store(result, pixels[1] * channels_out + channel, prelu(sum_b, slope))
            store(result, pixels[2] * channels_out + channel, prelu(sum_c, slope))
            store(result, pixels[3] * channels_out + channel, prelu(sum_d, slope))


@_kernel
def _convolve_depthwise(
    image: np.ndarray, weights: np.ndarray, bias: np.ndarray, stride: int, result: np.ndarray
) -> None:
    side, _, channels = image.shape
    before = 1 if stride == 1 else 0  # TFLite puts an odd row of padding last
    for y in range(len(result)):
        top = y * stride - before
        for x in range(len(result)):
            left = x * stride - before
            for channel in range(0, channels, LANES):
                total = load(bias, channel)
                for down in range(3):
                    for across in range(3):
                        if 0 <= top + down < side and 0 <= left + across < side:
                            value = load(image, ((top + down) * side + left + across) * channels + channel)
                            weight = load(weights, (down * 3 + across) * channels + channel)
                            total = multiply_add(value, weight, total)
                store(result, (y * len(result) + x) * channels + channel, total)


@_kernel
def _max_pool(image: np.ndarray, result: np.ndarray) -> None:
    side, _, channels = image.shape
    for y in range(len(result)):
        for x in range(len(result)):
            for channel in range(0, channels, LANES):
                above = (2 * y * side + 2 * x) * channels + channel
                below = above + side * channels
                upper = larger(load(image, above), load(image, above + channels))
                lower = larger(load(image, below), load(image, below + channels))
                store(result, (y * len(result) + x) * channels + channel, larger(upper, lower))
