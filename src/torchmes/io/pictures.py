"""A decoded picture as a player shows it: upright, with square pixels, and in the video's first size."""

from dataclasses import dataclass
from functools import cached_property

import av
import cv2
import numpy as np

from torchmes.io.colours import Converter, from_planes, luma, yuv_planes
from torchmes.io.frames import pixels_at, shrunk_window
from torchmes.io.orientation import Orientation, orientation_of

_SAME_SHAPE = 0.02  # encoders round a scaled picture's sides, which changes its shape by up to this share
_BLOCK_PX = 16  # FFmpeg converts so many pixels at a time, and rounds those that are left over otherwise
_COLOUR_REACH_PX = 4  # how far it looks to fill in colour that is stored at half the size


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

    @cached_property
    def _orientation(self) -> Orientation:
        return orientation_of(self._pixels)

    def grey(self) -> np.ndarray:
        """`(H, W)`."""
        # The decoder's own plane, as converting a 1080p frame would cost more than its optical flow.
        has_square_pixels = self._screen.size == self._screen.stored_size
        grey = luma(self._pixels) if has_square_pixels else None
        if grey is None:
            grey = self._converter.grey(self._pixels, self._size)
        elif grey.shape[::-1] != self._size:
            grey = cv2.resize(grey, self._size, interpolation=cv2.INTER_AREA)
        return self._shown(grey)

    def rgb(self) -> np.ndarray:
        """`(H, W, 3)`."""
        return self._shown(self._converter.rgb(self._pixels, self._size))

    def rgb_window(self, left: int, top: int, width: int, height: int, shrink: int = 1) -> np.ndarray:
        """A part of `rgb()`, as `Picture.rgb_window` describes. Only that part is converted."""
        planes = yuv_planes(self._pixels)
        size = self._screen.size
        is_unscaled = (self._pixels.width, self._pixels.height) == size
        if planes is None or not is_unscaled or size[0] % 2 or size[1] % 2:
            return shrunk_window(self.rgb(), left, top, width, height, shrink)

        corner = self._orientation.stored_at(left, top, size)
        opposite = self._orientation.stored_at(left + width - 1, top + height - 1, size)
        x0, x1 = _blocks_around(corner[0], opposite[0], size[0])
        y0, y1 = _blocks_around(corner[1], opposite[1], size[1])
        parts = []
        for plane in planes:
            down, across = size[1] // plane.shape[0], size[0] // plane.shape[1]
            parts.append(plane[y0 // down : y1 // down, x0 // across : x1 // across])
        rgb = self._converter.rgb(from_planes(parts, self._pixels), (x1 - x0, y1 - y0))

        shown_corners = [self._orientation.shown_at(x, y, size) for x, y in ((x0, y0), (x1 - 1, y1 - 1))]
        part_left, part_top = np.min(shown_corners, axis=0).tolist()
        return shrunk_window(self._orientation.upright(rgb), left - part_left, top - part_top, width, height, shrink)

    def rgb_at(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The colours at some pixels, as `Picture.rgb_at` describes. Only those are converted."""
        planes = yuv_planes(self._pixels)
        if planes is None or self._size != self._screen.size or not x.size:
            return pixels_at(self.rgb(), x, y)
        width, height = self._size
        columns, rows = self._orientation.stored_at(x.reshape(1, -1), y.reshape(1, -1), self._size)
        samples = [
            pixels_at(plane, columns * plane.shape[1] // width, rows * plane.shape[0] // height) for plane in planes
        ]
        return self._converter.rgb(from_planes(samples, self._pixels), (x.size, 1)).reshape(*x.shape, 3)

    def _shown(self, pixels: np.ndarray) -> np.ndarray:
        if self._size != self._screen.size:
            spare_x, spare_y = np.subtract(self._screen.size, self._size).tolist()
            above, before = spare_y // 2, spare_x // 2
            pixels = cv2.copyMakeBorder(pixels, above, spare_y - above, before, spare_x - before, cv2.BORDER_CONSTANT)
        return self._orientation.upright(pixels)


def _blocks_around(one_end: int, other_end: int, limit: int) -> tuple[int, int]:
    """The start and stop of whole blocks from 0 to `limit` that hold a stretch of pixels, or are nearest to it."""
    first, last = (min(max(end, 0), limit - 1) for end in sorted((one_end, other_end)))
    start = max(first - _COLOUR_REACH_PX, 0) // _BLOCK_PX * _BLOCK_PX
    stop = ((last + _COLOUR_REACH_PX) // _BLOCK_PX + 1) * _BLOCK_PX
    return start, min(stop, limit)
