"""What every source of frames gives."""

from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from torchmes.errors import InputError

MIN_FPS, MAX_FPS = 12, 240
MAX_FRAMES = 10_000_000
MAX_SIDE_PX = 8192
_RATE_TOLERANCE = 0.03


class Picture(Protocol):
    """Upright uint8 pixels, converted only when asked for."""

    def grey(self) -> np.ndarray | None:
        """`(H, W)`, or None if the picture cannot be read."""

    def rgb(self) -> np.ndarray:
        """`(H, W, 3)`."""


@dataclass(frozen=True)
class Frame:
    index: int
    time_s: float
    picture: Picture


class Source(Protocol):
    path: Path
    fps: float
    """The usual number of pictures in a second."""
    frame_count: int
    """One more than the last frame's index."""

    def frames(self, first: int = 0) -> Generator[Frame, None, None]:
        """The frames from index `first` on, exactly as reading from the start would give them."""


def check_limits(path: Path, *, fps: float, frame_count: int) -> None:
    if not MIN_FPS * (1 - _RATE_TOLERANCE) <= fps <= MAX_FPS * (1 + _RATE_TOLERANCE):
        raise InputError(
            f"{path}: {fps:.4g} frames/s is outside the supported {MIN_FPS} to {MAX_FPS}; "
            "if it was shot at another rate, give that with --fps"
        )
    if frame_count > MAX_FRAMES:
        raise InputError(f"{path}: {frame_count:,} frames are more than the supported {MAX_FRAMES:,}; split it")


def check_size(path: Path, width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE_PX:
        raise InputError(f"{path}: frames of {width}x{height} are larger than the supported {MAX_SIDE_PX} px a side")
