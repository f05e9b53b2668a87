"""Frame states, one frame at a time, so that each test stops as soon as it is settled."""

import numpy as np
import torch
from torch import Tensor

from torchmes.motion.states import State, StateRules
from torchmes.signal.kernels.simd import array, inlined, kernel


def of_blocks(counts: Tensor, blocks: Tensor, rules: StateRules) -> Tensor:
    """`(T,)`: `frame_states` of `(T, 9, 8)` `counts` and `(T, 9, 2)` `blocks`, with no blinks."""
    states = torch.empty(len(counts), dtype=torch.long)
    shares = np.float32(rules.order_share), np.float32(rules.disorder_share / rules.bins_per_vector)
    _states(array(counts), array(blocks), *shares, rules.disorder_blocks, rules.rotation_blocks, states.numpy())
    return states


@inlined
def _is_order(counts: np.ndarray, row: int, share: np.float32) -> bool:
    for centre in range(8):
        for block in range(9):
            total, fullest = 0, counts[row, block, 0]
            for direction in range(8):
                total += counts[row, block, direction]
                fullest = max(fullest, counts[row, block, direction])
            before = counts[row, block, (centre - 1) & 7]
            own = counts[row, block, centre]
            after = counts[row, block, (centre + 1) & 7]
            has_main = max(before, own, after) == fullest
            has_most = np.float32(before + own + after) >= share * np.float32(total)
            if not has_main & has_most:
                break
        else:
            return True
    return False


@inlined
def _scattered_blocks(counts: np.ndarray, row: int, share: np.float32) -> int:
    scattered = 0
    for block in range(9):
        total, emptiest = 0, counts[row, block, 0]
        for direction in range(8):
            total += counts[row, block, direction]
            emptiest = min(emptiest, counts[row, block, direction])
        scattered += int(np.float32(emptiest) > share * np.float32(total))
    return scattered


@inlined
def _turning_blocks(blocks: np.ndarray, row: int) -> int:
    clockwise = anticlockwise = 0
    for block in range(9):
        x, y = np.float32(block % 3 - 1), np.float32(block // 3 - 1)
        dx, dy = blocks[row, block, 0], blocks[row, block, 1]
        around = x * dy - y * dx
        outward = abs(x * dx + y * dy)
        clockwise += around > outward
        anticlockwise += -around > outward
    return max(clockwise, anticlockwise)


@kernel
def _states(
    counts: np.ndarray,
    blocks: np.ndarray,
    order_share: np.float32,
    disorder_share: np.float32,
    disorder_blocks: int,
    rotation_blocks: int,
    states: np.ndarray,
) -> None:
    for row in range(len(counts)):
        if _is_order(counts, row, order_share):
            states[row] = State.ORDER.value
        elif _scattered_blocks(counts, row, disorder_share) >= disorder_blocks:
            states[row] = State.DISORDER.value
        elif _turning_blocks(blocks, row) >= rotation_blocks:
            states[row] = State.ROTATION.value
        else:
            states[row] = State.ADJUSTMENT.value
