"""Cutting a picture into overlapping tiles, in which a far face is as large as the detector needs it."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from torchmes.face.boxes import cropped
from torchmes.io.frames import Picture

TILE_SHRINK = 2.5
"""From one level's tiles to the next one's. The detector copes with about this range of sizes."""
_SMALLEST_TILE_PX = 200  # smaller ones would only add faces that are too small to analyse
_TILE_STEP = 0.7  # of a tile's side; the overlap holds a face that lies on a border


def tiled(picture: Picture, size: tuple[int, int], level: int, side_px: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each tile's box, as in `face.boxes`, and its `(side_px, side_px, 3)` uint8 RGB.

    Args:
        picture: The whole frame.
        size: Its height and width.
        level: 0 is one tile for the whole picture; the next levels have ever smaller tiles.
        side_px: What a tile is scaled to.
    """
    height, width = size
    side = max(height, width) / TILE_SHRINK**level
    if level and side < _SMALLEST_TILE_PX:
        return
    # The picture is shrunk once for all the tiles.
    shrink = max(1, min(int(side / side_px), height, width))
    small = picture.rgb_window(0, 0, width // shrink * shrink, height // shrink * shrink, shrink)
    for y, x in itertools.product(_centres(height, side), _centres(width, side)):
        in_small = np.array([(x + 0.5) / shrink - 0.5, (y + 0.5) / shrink - 0.5, side / shrink, 0])
        yield np.array([x, y, side, 0]), cropped(small, in_small, side_px)


def _centres(length: int, side: float) -> list[float]:
    """Those of the tiles along one edge of the picture."""
    if length <= side:
        return [length / 2]
    count = math.ceil((length - side) / (_TILE_STEP * side)) + 1
    return np.linspace(side / 2, length - side / 2, count).tolist()
