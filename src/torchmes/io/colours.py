"""Grey and RGB pixels from a decoder's picture, whatever its colour space and bit depth."""

import av
import numpy as np
from av.video.reformatter import VideoReformatter

_PLANAR_8_BIT = frozenset(f"yuv{full}{chroma}p" for full in ("", "j") for chroma in (420, 422, 444))

# Colour matrices, by their numbers in ITU-T H.273.
_UNSPECIFIED, _BT2020 = 2, 9
_CONVERTIBLE = frozenset({0, 1, 2, 4, 5, 6, 7, 9})


def luma_plane(pixels: av.VideoFrame) -> np.ndarray | None:
    """The picture's own `(H, W)` brightness, without a copy; None unless it is stored as planes of 8 bits."""
    if pixels.format.name not in _PLANAR_8_BIT:
        return None
    plane = pixels.planes[0]
    return np.ndarray((plane.height, plane.width), np.uint8, memoryview(plane), strides=(plane.line_size, 1))


class Converter:
    """Converts pictures with FFmpeg, which keeps its tables from one picture to the next."""

    def __init__(self) -> None:
        self._to_grey, self._to_rgb = VideoReformatter(), VideoReformatter()

    def grey(self, pixels: av.VideoFrame, size: tuple[int, int]) -> np.ndarray:
        """uint8 `(H, W)`, scaled to `size`, which is `(W, H)`."""
        return self._to_grey.reformat(_convertible(pixels), *size, "gray", threads=1).to_ndarray()

    def rgb(self, pixels: av.VideoFrame, size: tuple[int, int]) -> np.ndarray:
        """uint8 `(H, W, 3)`, scaled to `size`, which is `(W, H)`."""
        return self._to_rgb.reformat(_convertible(pixels), *size, "rgb24", threads=1).to_ndarray()


def _convertible(pixels: av.VideoFrame) -> av.VideoFrame:
    if pixels.colorspace not in _CONVERTIBLE:
        pixels.colorspace = _BT2020
    return pixels
