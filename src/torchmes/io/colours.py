"""Grey and RGB pixels from a decoder's picture, whatever its colour space and bit depth."""

import re
from collections.abc import Sequence
from functools import cache

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

# Colour matrices, by their numbers in ITU-T H.273.
_UNSPECIFIED, _YCGCO, _BT2020 = 2, 8, 9
_KNOWN_TO_FFMPEG = frozenset({0, 1, 2, 4, 5, 6, 7, 9})
_YCGCO_TO_RGB = np.array([[1, -1, 1], [1, 1, 0], [1, -1, -1]])  # H.273's own equations


@cache
def _is_planar_yuv(layout: str) -> bool:
    return bool(re.fullmatch(r"yuvj?4(20|22|44)p(1[026]le)?", layout))


def yuv_planes(pixels: av.VideoFrame) -> list[np.ndarray] | None:
    """The picture's own brightness `(H, W)` and two colour planes, without a copy; None if it is stored otherwise.

    They are uint8, or uint16 for more than 8 bits. The colour planes may have half the width or height.
    """
    layout = pixels.format.name
    if not _is_planar_yuv(layout):
        return None
    kind = np.dtype("<u2" if layout.endswith("le") else np.uint8)
    return [
        np.ndarray((plane.height, plane.width), kind, memoryview(plane), strides=(plane.line_size, kind.itemsize))
        for plane in pixels.planes
    ]


def luma(pixels: av.VideoFrame) -> np.ndarray | None:
    """The picture's own brightness as uint8 `(H, W)`, or None where `yuv_planes` gives none."""
    if (planes := yuv_planes(pixels)) is None:
        return None
    if planes[0].dtype == np.uint8:
        return planes[0]
    spare_bits = pixels.format.components[0].bits - 8
    return cv2.convertScaleAbs(planes[0], alpha=2.0**-spare_bits)


def from_planes(planes: Sequence[np.ndarray], like: av.VideoFrame) -> av.VideoFrame:
    """A picture made of parts of the `yuv_planes` of `like`, in its colour space."""
    height, width = planes[0].shape
    layout = like.format.name
    if planes[1].shape == planes[0].shape:
        layout = re.sub(r"42[02]", "444", layout)
    pixels = av.VideoFrame(width, height, layout)
    pixels.colorspace, pixels.color_range = like.colorspace, like.color_range
    for empty, plane in zip(yuv_planes(pixels) or (), planes, strict=True):
        empty[:] = plane
    return pixels


class Converter:
    """Converts pictures with FFmpeg, which keeps its tables from one picture to the next."""

    def __init__(self) -> None:
        self._reformatters: dict[tuple[str, str], VideoReformatter] = {}

    def grey(self, pixels: av.VideoFrame, size: tuple[int, int]) -> np.ndarray:
        """uint8 `(H, W)`, scaled to `size`, which is `(W, H)`."""
        return self._reformatted(pixels, size, "gray").to_ndarray()

    def rgb(self, pixels: av.VideoFrame, size: tuple[int, int]) -> np.ndarray:
        """uint8 `(H, W, 3)`, scaled to `size`, which is `(W, H)`."""
        if pixels.colorspace == _YCGCO:
            return _ycgco_as_rgb(self._reformatted(pixels, size, "yuv444p"))
        return self._reformatted(pixels, size, "rgb24").to_ndarray()

    def _reformatted(self, pixels: av.VideoFrame, size: tuple[int, int], layout: str) -> av.VideoFrame:
        key = (pixels.format.name, layout)
        if key not in self._reformatters:
            self._reformatters[key] = VideoReformatter()
        colourspace = pixels.colorspace
        if colourspace not in _KNOWN_TO_FFMPEG:
            # FFmpeg refuses these. The newer ones, such as BT.2020 with constant luminance, are close to BT.2020.
            pixels.colorspace = _BT2020 if colourspace > _BT2020 else _UNSPECIFIED
        try:
            return self._reformatters[key].reformat(pixels, *size, layout, threads=1)
        finally:
            pixels.colorspace = colourspace


def _ycgco_as_rgb(pixels: av.VideoFrame) -> np.ndarray:
    """`(H, W, 3)` from three full planes of 8 bits."""
    is_full_range = pixels.color_range == ColorRange.JPEG
    black = np.array([0 if is_full_range else 16, 128, 128])
    matrix = _YCGCO_TO_RGB * (1 if is_full_range else 255 / 219)
    return cv2.transform(cv2.merge(yuv_planes(pixels) or []), np.c_[matrix, -matrix @ black])
