"""`motion.mdmo` for one patch of flow, and for the paper's blocks."""

import math

import numpy as np
from numba import float32, uint64

from torchmes.flow.cpu import part
from torchmes.motion.mdmo import BINS, SECTORS
from torchmes.motion.reduce import BLOCK_SAMPLES, BLOCK_STEP_PX, BLOCKS_CORNER_PX

_TAN_SECTOR = math.tan(math.tau / SECTORS)
BLOCK_COUNT = 9


@part
def _sector(dx: np.float32, dy: np.float32) -> np.int32:
    """A vector's sector. Comparing slopes is many times faster than taking its angle."""
    x, y = abs(dx), abs(dy)
    sector = (y > float32(_TAN_SECTOR) * x) + (y > x) + (float32(_TAN_SECTOR) * y > x)  # within a quadrant
    sector = SECTORS // 2 - 1 - sector if dx < 0 else sector
    sector = SECTORS - 1 - sector if dy < 0 else sector
    # An upright, level or diagonal vector lies on a border, and belongs to the sector that starts there.
    is_on_border = (x == y) | (x == 0) | (y == 0)
    return np.int32((sector + (sector & is_on_border)) % SECTORS)


@part
def patch_mdmo(
    dx: np.ndarray, dy: np.ndarray, members: np.ndarray, vectors: np.ndarray, counts: np.ndarray, patch: int
) -> None:
    """The MDMO of the vectors `dx` and `dy`, each `(N,)`, for both binnings.

    Args:
        members: `(binnings, 8, 17)`, from `mdmo.bin_sectors`.
        vectors, counts: `(binnings, patches, 2)` and `(binnings, patches, 8)`. The results go to index `patch`.
    """
    sectors = np.empty(len(dx), np.int32)
    for i in range(len(dx)):
        sectors[i] = _sector(dx[i], dy[i])
    sums = np.zeros((SECTORS, 3), np.float32)  # dx, dy and the count
    for i in range(len(dx)):
        sector = uint64(sectors[i])
        sums[sector, 0] += dx[i]
        sums[sector, 1] += dy[i]
        sums[sector, 2] += float32(1)

    for binning in range(len(members)):
        most = float32(-1)
        for one in range(BINS):
            sum_x = sum_y = count = float32(0)
            for sector in range(SECTORS):
                if members[binning, one, sector]:
                    sum_x += sums[sector, 0]
                    sum_y += sums[sector, 1]
                    count += sums[sector, 2]
            counts[binning, patch, one] = count
            if count > most:
                most = count
                vectors[binning, patch, 0] = sum_x / max(count, float32(1))
                vectors[binning, patch, 1] = sum_y / max(count, float32(1))


@part
def blocks_mdmo(
    flow: np.ndarray, centres: np.ndarray, reach_px: float, members: np.ndarray, vectors: np.ndarray, counts: np.ndarray
) -> None:
    """`patch_mdmo` of each block of `(2, H, W)` `flow`, without what lies within `reach_px` of `(R, 3)` `centres`.

    `members`, `vectors` and `counts` are as there.
    """
    top, left = BLOCKS_CORNER_PX
    down, across = BLOCK_SAMPLES
    # Bit r of a row or a column says that it is near region r.
    near_row = np.zeros(3 * down, np.int64)
    near_column = np.zeros(3 * across, np.int64)
    for region in range(len(centres)):
        for row in range(3 * down):
            near_row[row] |= (abs(float32(top + BLOCK_STEP_PX * row) - centres[region, 1]) <= reach_px) << region
        for column in range(3 * across):
            distance = abs(float32(left + BLOCK_STEP_PX * column) - centres[region, 0])
            near_column[column] |= (distance <= reach_px) << region

    dx = np.empty(down * across, np.float32)
    dy = np.empty(down * across, np.float32)
    for block in range(BLOCK_COUNT):
        first_row, first_column = block // 3 * down, block % 3 * across
        kept = 0
        for row in range(first_row, first_row + down):
            for column in range(first_column, first_column + across):
                y, x = uint64(top + BLOCK_STEP_PX * row), uint64(left + BLOCK_STEP_PX * column)
                dx[uint64(kept)] = flow[0, y, x]
                dy[uint64(kept)] = flow[1, y, x]
                kept += (near_row[row] & near_column[column]) == 0
        patch_mdmo(dx[:kept], dy[:kept], members, vectors, counts, block)
