"""A decoded picture as a player shows it: upright, with square pixels, and in the video's first size."""

from dataclasses import dataclass
from functools import cached_property

import av
import cv2
import numpy as np
from av.sidedata.sidedata import SideDataContainer, Type

from torchmes.io.colours import Converter, luma_plane
from torchmes.io.frames import shrunk_window

_SAME_SHAPE = 0.02  # encoders round a scaled picture's sides, which changes its shape by up to this share


@dataclass(frozen=True)
class Screen:
    """The size in which all of a video's pictures are given, before they are turned upright."""

    stored_size: tuple[int, int]
    """The width and height in which the video starts."""
    pixel_aspect: float
    """The width of those pixels over their height."""

    @cached_property
    def size(self) -> tuple[int, int]:
        """The width and height in square pixels."""
        width, height = self.stored_size
        return round(width * self.pixel_aspect), height

    def fitted(self, stored_size: tuple[int, int], pixel_aspect: float) -> tuple[int, int]:
        """The largest size on this screen that keeps the shape of a picture with the given size and pixels."""
        if stored_size == self.stored_size:
            return self.size
        width, height = self.size
        shape = stored_size[0] * pixel_aspect / stored_size[1]
        if abs(shape * height / width - 1) <= _SAME_SHAPE:
            return self.size
        return max(1, min(width, round(height * shape))), max(1, min(height, round(width / shape)))


class VideoPicture:
    """A `Picture` of a video file.

    Args:
        pixels: The decoder's picture.
        pixel_aspect: The width of its pixels over their height.
        screen: The size to give it in. A picture of another shape gets black bars.
        converter: Shared by a video's pictures, as it is slow to set up.
    """

    def __init__(self, pixels: av.VideoFrame, pixel_aspect: float, screen: Screen, converter: Converter) -> None:
        self._pixels, self._screen, self._converter = pixels, screen, converter
        self._size = screen.fitted((pixels.width, pixels.height), pixel_aspect)

    def grey(self) -> np.ndarray:
        """`(H, W)`."""
        # The decoder's own plane, as converting a 1080p frame would cost more than its optical flow.
        luma = luma_plane(self._pixels) if self._screen.size == self._screen.stored_size else None
        if luma is None:
            luma = self._converter.grey(self._pixels, self._size)
        elif luma.shape[::-1] != self._size:
            luma = cv2.resize(luma, self._size, interpolation=cv2.INTER_AREA)
        return self._shown(luma)

    def rgb(self) -> np.ndarray:
        """`(H, W, 3)`."""
        return self._shown(self._converter.rgb(self._pixels, self._size))

    def rgb_window(self, left: int, top: int, width: int, height: int, shrink: int = 1) -> np.ndarray:
        """A part of `rgb()`, as `Picture.rgb_window` describes."""
        return shrunk_window(self.rgb(), left, top, width, height, shrink)

    def _shown(self, pixels: np.ndarray) -> np.ndarray:
        if self._size != self._screen.size:
            spare_x, spare_y = np.subtract(self._screen.size, self._size).tolist()
            above, before = spare_y // 2, spare_x // 2
            pixels = cv2.copyMakeBorder(pixels, above, spare_y - above, before, spare_x - before, cv2.BORDER_CONSTANT)
        return _orientation(self._pixels).upright(pixels)


@dataclass(frozen=True)
class _Orientation:
    """One of the eight ways to turn and mirror a picture: first swap its axes, then reverse either."""

    swaps_axes: bool = False
    reverses_x: bool = False
    reverses_y: bool = False

    def upright(self, pixels: np.ndarray) -> np.ndarray:
        if self.swaps_axes:
            pixels = pixels.swapaxes(0, 1)
        return pixels[:: -1 if self.reverses_y else 1, :: -1 if self.reverses_x else 1]


def _orientation(pixels: av.VideoFrame) -> _Orientation:
    # `pixels.side_data` would tie the frame into a reference cycle, and so keep its memory.
    matrix = SideDataContainer(pixels).get(Type.DISPLAYMATRIX)  # type: ignore[call-arg]
    if matrix is None:
        return _Orientation()
    # The stored point (x, y) is shown at (a x + c y, b x + d y).
    (a, b), (c, d) = np.frombuffer(bytes(matrix), np.int32).reshape(3, 3)[:2, :2].tolist()
    if abs(b) > abs(a):
        return _Orientation(swaps_axes=True, reverses_x=c < 0, reverses_y=b < 0)
    return _Orientation(reverses_x=a < 0, reverses_y=d < 0)
