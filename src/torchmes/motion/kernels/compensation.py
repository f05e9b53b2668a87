"""The lengths of the compensated vectors, without those vectors."""

import numpy as np
import torch
from torch import Tensor

from torchmes.face.regions import BROWS, EXPRESSIVE, NOSE_TIP
from torchmes.motion.compensation import Classified
from torchmes.motion.reduce import BLOCK_SIZE_PX, BLOCKS_CORNER_PX
from torchmes.motion.states import State
from torchmes.signal.kernels.simd import array, kernel


def sizes(classified: Classified, override_pd: float) -> Tensor:
    """As `Classified.sizes`."""
    batch = classified.batch
    squares = torch.empty(EXPRESSIVE.stop + 1, len(batch))
    # Down and across, where the second and the third block start.
    borders = np.float32(np.array(BLOCKS_CORNER_PX)[:, None] + np.outer(BLOCK_SIZE_PX, (1, 2)))
    constants = classified.lag, borders, np.float32(override_pd), BROWS.stop, NOSE_TIP
    per_row = batch.by_video(classified.regions, classified.blocks, classified.states)
    for (motion, *own), means, start in zip(per_row, classified.means, batch.layout.starts.tolist(), strict=True):
        _squares(*map(array, (motion.centres, *own, means)), *constants, squares.numpy(), start)
    return squares.sqrt_()


@kernel
def _squares(
    centres: np.ndarray,
    regions: np.ndarray,
    blocks: np.ndarray,
    states: np.ndarray,
    means: np.ndarray,
    lag: int,
    borders: np.ndarray,
    override_pd: np.float32,
    brows: int,
    nose: int,
    squares: np.ndarray,
    start: int,
) -> None:
    expressive = len(squares) - 1
    top, bottom, left, right = borders[0, 0], borders[0, 1], borders[1, 0], borders[1, 1]
    for row in range(len(regions)):
        state = states[row]
        earlier, column = np.uint64(max(row - lag, 0)), np.uint64(start + row)
        nose_x, nose_y = regions[row, nose, 0], regions[row, nose, 1]
        squares[expressive, column] = nose_x * nose_x + nose_y * nose_y
        for region in range(expressive):
            x, y = regions[row, region, 0], regions[row, region, 1]
            square = (x - nose_x) ** 2 + (y - nose_y) ** 2
            if state == State.NO_PAIR.value:
                square = np.float32(0)
            elif state != State.ORDER.value and (state != State.BLINK.value or region < brows):
                across, down = centres[earlier, region, 0], centres[earlier, region, 1]
                home = np.uint64(3 * ((down >= top) + (down >= bottom)) + (across >= left) + (across >= right))
                against_block = (x - blocks[row, home, 0]) ** 2 + (y - blocks[row, home, 1]) ** 2
                usual = means[region, 0] ** 2 + means[region, 1] ** 2
                otherwise = against_block if state == State.ADJUSTMENT.value else usual
                # A blend, as noise would defeat a branch's predictor.
                stands_out = np.float32(against_block > override_pd**2)
                square = stands_out * square + (np.float32(1) - stands_out) * otherwise
            squares[region, column] = square
