"""What every source of frames gives."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np

from torchmes.errors import InputError

MIN_FPS, MAX_FPS = 12, 240
MAX_FRAMES = 10_000_000
MAX_SIDE_PX = 8192
_RATE_TOLERANCE = 0.03  # cameras miss their nominal rate by up to this share


class Picture(Protocol):
    """Upright uint8 pixels, converted only when asked for."""

    def grey(self) -> np.ndarray | None:
        """`(H, W)`, or None if the picture cannot be read."""

    def rgb(self) -> np.ndarray:
        """`(H, W, 3)`."""

    def rgb_window(self, left: int, top: int, width: int, height: int, shrink: int = 1) -> np.ndarray:
        """A part of `rgb()`, which in a large video costs far less than all of it.

        Args:
            left: The part's first column. The picture's edge is repeated where the part reaches outside.
            top: Its first row.
            width: Its width in the picture's pixels, a multiple of `shrink`.
            height: Its height, likewise.
            shrink: Squares of so many pixels a side are averaged into one.

        Returns:
            `(height // shrink, width // shrink, 3)`.
        """

    def rgb_at(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The colours of `rgb()` at a few pixels, to within a few levels.

        Args:
            x: Integer columns, in any shape. Those outside the picture count as on its edge.
            y: Integer rows, in the same shape.

        Returns:
            That shape, then 3.
        """


class WholePicture(ABC):
    """The base of a `Picture` whose parts cost as much as all of it."""

    @abstractmethod
    def rgb(self) -> np.ndarray:
        """`(H, W, 3)`."""

    def rgb_window(self, left: int, top: int, width: int, height: int, shrink: int = 1) -> np.ndarray:
        """A part of `rgb()`, as `Picture.rgb_window` describes."""
        return shrunk_window(self.rgb(), left, top, width, height, shrink)

    def rgb_at(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """The colours at some pixels, as `Picture.rgb_at` describes."""
        return pixels_at(self.rgb(), x, y)


@dataclass(frozen=True)
class Frame:
    """One picture of a source, with its 0-based index and its time in seconds from frame 0."""

    index: int
    time_s: float
    picture: Picture


class Source(Protocol):
    """A video file, a folder of images or frames in memory. An index whose image is missing has no frame."""

    path: Path
    fps: float
    """The usual number of pictures in a second."""
    frame_count: int
    """One more than the last frame's index."""

    @property
    def times_s(self) -> np.ndarray:
        """`(frame_count,)`: each index's `Frame.time_s`, known without decoding."""

    def frames(self, first: int = 0) -> Generator[Frame, None, None]:
        """The frames from index `first` on, exactly as reading from the start would give them."""

    def frames_at(self, indices: Iterable[int]) -> Generator[Frame, None, None]:
        """The frames with these indices, each once and in rising order. Indices without a frame are left out."""


def existing(indices: Iterable[int], frame_count: int) -> list[int]:
    """Those of the `indices` that lie within `frame_count` frames, each once and in rising order."""
    return sorted({int(index) for index in indices if 0 <= index < frame_count})


def pixels_at(picture: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The pixels of an `(H, W)` or `(H, W, C)` picture at columns `x` and rows `y`, or else at its nearest edge."""
    rows = np.minimum(np.maximum(y, 0), picture.shape[0] - 1)
    columns = np.minimum(np.maximum(x, 0), picture.shape[1] - 1)
    return picture[rows, columns]


def window(picture: np.ndarray, left: int, top: int, width: int, height: int) -> np.ndarray:
    """A part of a picture, with the edge repeated where it reaches outside.

    Args:
        picture: `(H, W)` or `(H, W, C)`.
        left: The part's first column.
        top: Its first row.
        width: Its number of columns.
        height: Its number of rows.
    """
    rows, above, below = _overlap(top, height, picture.shape[0])
    columns, before, after = _overlap(left, width, picture.shape[1])
    part = picture[rows, columns]
    if part.shape[:2] == (height, width):
        return part
    return cv2.copyMakeBorder(part, above, below, before, after, cv2.BORDER_REPLICATE)


def _overlap(start: int, length: int, limit: int) -> tuple[slice, int, int]:
    """The part of a stretch that lies from 0 to `limit`, at least one pixel, and what it lacks before and after."""
    first = min(max(start, 0), limit - 1)
    stop = max(min(start + length, limit), first + 1)
    lacking = length - (stop - first)
    before = min(max(first - start, 0), lacking)
    return slice(first, stop), before, lacking - before


def shrunk_window(picture: np.ndarray, left: int, top: int, width: int, height: int, shrink: int) -> np.ndarray:
    """A `window` in which squares of `shrink` pixels a side are averaged into one."""
    part = window(picture, left, top, width, height)
    if shrink == 1:
        return part
    return cv2.resize(part, (width // shrink, height // shrink), interpolation=cv2.INTER_AREA)


def check_limits(path: Path, *, fps: float, frame_count: int) -> None:
    """Refuse a recording at `path` whose rate or number of frames is not supported."""
    if not MIN_FPS * (1 - _RATE_TOLERANCE) <= fps <= MAX_FPS * (1 + _RATE_TOLERANCE):
        raise InputError(
            f"{path}: {fps:.4g} frames/s is outside the supported {MIN_FPS} to {MAX_FPS}; "
            "if it was shot at another rate, give that with --fps"
        )
    check_frame_count(path, frame_count)


def check_frame_count(path: Path, frame_count: int) -> None:
    """Refuse a recording at `path` that has too many frames."""
    if frame_count > MAX_FRAMES:
        raise InputError(f"{path}: {frame_count:,} frames are more than the supported {MAX_FRAMES:,}; split it")


def check_size(path: Path, width: int, height: int) -> None:
    """Refuse a recording at `path` whose pictures, in pixels, are too large."""
    if max(width, height) > MAX_SIDE_PX:
        raise InputError(f"{path}: frames of {width}x{height} are larger than the supported {MAX_SIDE_PX} px a side")
