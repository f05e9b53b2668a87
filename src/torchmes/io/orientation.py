"""Turning and mirroring a stored picture as its file asks."""

from dataclasses import dataclass
from typing import TypeVar

import av
import numpy as np
from av.sidedata.sidedata import SideDataContainer, Type

_Pixel = TypeVar("_Pixel", int, np.ndarray)


@dataclass(frozen=True)
class Orientation:
    """One of the eight ways to turn and mirror a picture: first swap its axes, then reverse either."""

    swaps_axes: bool = False
    reverses_x: bool = False
    reverses_y: bool = False

    def upright(self, pixels: np.ndarray) -> np.ndarray:
        """A view of stored `(H, W)` or `(H, W, C)` pixels as they are shown."""
        if self.swaps_axes:
            pixels = pixels.swapaxes(0, 1)
        return pixels[:: -1 if self.reverses_y else 1, :: -1 if self.reverses_x else 1]

    def upright_size(self, size: tuple[int, int]) -> tuple[int, int]:
        """The width and height in which a stored picture of `size` is shown."""
        return size[::-1] if self.swaps_axes else size

    def stored_at(self, x: _Pixel, y: _Pixel, size: tuple[int, int]) -> tuple[_Pixel, _Pixel]:
        """The column and row, in a stored picture of `size`, of the pixels that are shown at `x` and `y`."""
        width, height = self.upright_size(size)
        x = width - 1 - x if self.reverses_x else x
        y = height - 1 - y if self.reverses_y else y
        return (y, x) if self.swaps_axes else (x, y)

    def shown_at(self, x: int, y: int, size: tuple[int, int]) -> tuple[int, int]:
        """The inverse of `stored_at`."""
        width, height = self.upright_size(size)
        if self.swaps_axes:
            x, y = y, x
        return width - 1 - x if self.reverses_x else x, height - 1 - y if self.reverses_y else y


def orientation_of(pixels: av.VideoFrame) -> Orientation:
    """The nearest orientation to what a decoded picture's display matrix asks for."""
    # `pixels.side_data` would tie the frame into a reference cycle, and so keep its memory.
    side_data = SideDataContainer(pixels)  # type: ignore[call-arg]
    if (matrix := side_data.get(Type.DISPLAYMATRIX)) is None:
        return Orientation()
    # The stored point (x, y) is shown at (a x + c y, b x + d y).
    (a, b), (c, d) = np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)[:2, :2].tolist()
    if abs(b) > abs(a):
        return Orientation(swaps_axes=True, reverses_x=c < 0, reverses_y=b < 0)
    return Orientation(reverses_x=a < 0, reverses_y=d < 0)
