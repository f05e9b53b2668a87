"""Whole pyramid levels on batches of pairs."""

import numpy as np
import torch
from torch import Tensor

from torchmes.flow.cpu import copy, kernel
from torchmes.flow.cpu.iterate import iterate, new_planes
from torchmes.flow.cpu.linearize import EDGE_PX, linearize, replicate_edges
from torchmes.flow.cpu.resample import Taps, resample, resizing
from torchmes.flow.schedule import Level
from torchmes.threads import over_batch

_NEVER_STOP = -1.0  # a tolerance that no squared change is within


def refine(first: Tensor, second: Tensor, coarse: Tensor, level: Level, gain: float) -> Tensor:
    """`plain.refine` from the start `plain.enlarged(coarse, ...)`, without storing that start.

    Args:
        first, second: `(B, 1, H, W)` grey levels.
        coarse: `(B, 2, h, w)`: the flow of the level before.
        level: The work to do.
        gain: What turns the coarser level's pixels into this level's.
    """
    pairs, _, height, width = first.shape
    flow = first.new_empty(pairs, 2, height, width)
    enlarging = resizing(coarse.shape[2], height, gain), resizing(coarse.shape[3], width)
    work = level.warps, level.iterations, float(level.data_weight), float(level.theta)
    over_batch(_refine, (first, second, coarse, flow), *enlarging, *work)
    return flow


@kernel
def _refine(
    first: np.ndarray,
    second: np.ndarray,
    coarse: np.ndarray,
    flow: np.ndarray,
    down: Taps,
    across: Taps,
    warps: int,
    iterations: int,
    data_weight: float,
    theta: float,
) -> None:
    pairs, _, height, width = flow.shape
    block, planes = new_planes(height, width)
    summed = np.empty((height, width + 2), np.float32)
    edged = np.empty((height + 2 * EDGE_PX, width + 2 * EDGE_PX), np.float32)
    pixels = slice(width, (height + 1) * width)
    for pair in range(pairs):
        replicate_edges(second[pair, 0], edged)
        for plane in range(2):
            resample(coarse[pair, plane], down, across, block[plane][pixels].reshape(height, width))
        for dual in planes[2:6]:
            for i in range(len(dual)):
                dual[i] = 0
        for _ in range(warps):
            linearize(first[pair, 0], edged, planes, summed)
            iterate(planes, height, width, iterations, data_weight, theta, _NEVER_STOP)
        for plane in range(2):
            copy(flow[pair, plane].ravel(), block[plane][pixels], height * width)


def iterate_until(state: Tensor, linear: Tensor, level: Level, tolerance: float) -> tuple[Tensor, Tensor]:
    """`plain.iterate_until`, with its `state`, `linear`, `level` and `tolerance`. It may overwrite `state`."""
    state = state.contiguous()
    moving = state.new_empty(len(state), dtype=torch.bool)
    work = level.iterations, float(level.data_weight), float(level.theta)
    over_batch(_iterate_until, (state, linear, moving), *work, tolerance)
    return state, moving


@kernel
def _iterate_until(
    state: np.ndarray,
    linear: np.ndarray,
    moving: np.ndarray,
    iterations: int,
    data_weight: float,
    theta: float,
    tolerance: float,
) -> None:
    pairs, _, height, width = state.shape
    block, planes = new_planes(height, width)
    for pair in range(pairs):
        for plane in range(9):
            source = state[pair, plane] if plane < 6 else linear[pair, plane - 6]
            copy(block[plane, width:], source.ravel(), height * width)
        moving[pair] = iterate(planes, height, width, iterations, data_weight, theta, tolerance)
        for plane in range(6):
            copy(state[pair, plane].ravel(), block[plane, width:], height * width)
