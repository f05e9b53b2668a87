"""Resizing and blurring, one axis after the other. The weights are read off torch's own operations."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.flow.cpu import ZERO, kernel, part
from torchmes.threads import over_batch

_SIZES_KEPT = 256


class Taps(NamedTuple):
    """A linear filter along one axis: output m is the sum over k of `weights[k, m] * input[sources[k, m]]`."""

    sources: np.ndarray
    weights: np.ndarray


def taps_of(matrix: Tensor) -> Taps:
    """The filter whose `(outputs, inputs)` `matrix` has no negative entry."""
    count = int(matrix.count_nonzero(dim=1).max())
    weights, sources = matrix.topk(count, dim=1)
    return Taps(sources.T.contiguous().numpy().astype(np.uint32), weights.T.contiguous().numpy())


@lru_cache(_SIZES_KEPT)
def resizing(inputs: int, outputs: int, gain: float = 1.0) -> Taps:
    """Torch's bilinear, anti-aliased resizing from `inputs` to `outputs` pixels, times `gain`."""
    impulses = torch.eye(inputs, dtype=torch.float32, device="cpu")[None, None]
    matrix = F.interpolate(impulses, (outputs, inputs), mode="bilinear", antialias=outputs < inputs)[0, 0]
    return taps_of(gain * matrix)


@part
def _filter_down(image: np.ndarray, taps: Taps, out: np.ndarray) -> None:
    for y in range(len(out)):
        for x in range(out.shape[1]):
            out[y, x] = ZERO
        for tap in range(len(taps.sources)):
            source, weight = taps.sources[tap, y], taps.weights[tap, y]
            for x in range(out.shape[1]):
                out[y, x] += weight * image[source, x]


@part
def _transpose(image: np.ndarray, out: np.ndarray) -> None:
    for y in range(len(out)):
        for x in range(len(image)):
            out[y, x] = image[x, y]


@part
def _filter_across(image: np.ndarray, taps: Taps, out: np.ndarray) -> None:
    """Filters the transposed image down, which vectorises, and is over twice as fast as working along rows."""
    turned = np.empty((image.shape[1], len(image)), np.float32)
    filtered = np.empty((out.shape[1], len(out)), np.float32)
    _transpose(image, turned)
    _filter_down(turned, taps, filtered)
    _transpose(filtered, out)


@part
def resample(image: np.ndarray, down: Taps, across: Taps, out: np.ndarray) -> None:
    """Fill `out` with the `(H, W)` float32 `image`, filtered by `down` and by `across`."""
    # Filtering across is the slow direction, so it is done where there are fewer rows.
    if len(out) < len(image):
        between = np.empty((len(out), image.shape[1]), np.float32)
        _filter_down(image, down, between)
        _filter_across(between, across, out)
    else:
        between = np.empty((len(image), out.shape[1]), np.float32)
        _filter_across(image, across, between)
        _filter_down(between, down, out)


@kernel
def _resample_each(images: np.ndarray, out: np.ndarray, down: Taps, across: Taps) -> None:
    for index in range(len(images)):
        resample(images[index, 0], down, across, out[index, 0])


def resized(images: Tensor, size: tuple[int, int]) -> Tensor:
    """`plain.resized` for `(B, 1, H, W)` float32 `images`."""
    out = images.new_empty(len(images), 1, *size)
    down, across = map(resizing, images.shape[2:], size)
    over_batch(_resample_each, (images, out), down, across)
    return out
