"""Frames and landmarks that are already in memory."""

import sys
from collections.abc import Container, Generator, Iterable, Sized
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

from torchmes.errors import InputError, InputTypeError
from torchmes.io.frames import Frame, WholePicture, check_limits, check_size
from torchmes.io.landmarks import Landmarks
from torchmes.limits import checked_fps

_EXPECTED = "uint8 RGB: an array (T, H, W, 3), a tensor (T, 3, H, W), or an iterator of such frames"


class MemoryFrames:
    """A `Source` of uint8 RGB frames.

    Args:
        frames: An array `(T, H, W, 3)`, a tensor `(T, 3, H, W)` on any device, or any iterable of single frames of
            either form. An iterator is read once, a frame at a time, so it may be longer than memory.
        fps: Their rate.
        name: What messages call them.
    """

    def __init__(self, frames: Iterable[Any], *, fps: float | None, name: str) -> None:
        self.path, self._frames = Path(name), frames
        if isinstance(frames, np.ndarray | torch.Tensor):
            self._check(frames, axes=4)
        elif not isinstance(frames, Iterable):
            raise InputTypeError(f"{name}: expected a path, or {_EXPECTED}; got {type(frames).__name__}")
        if (fps := checked_fps(fps)) is None:
            raise InputError(f"{name}: frames in memory have no frame rate; give it with fps=")
        self.fps = fps
        self._can_seek = isinstance(frames, np.ndarray | torch.Tensor | list | tuple)
        self._is_spent = False
        self.frame_count = len(frames) if self._can_seek and isinstance(frames, Sized) else 0
        """Of an iterator, the frames that have been read so far."""
        check_limits(self.path, fps=fps, frame_count=self.frame_count)

    @property
    def times_s(self) -> np.ndarray:
        """`(frame_count,)`: each frame's time in seconds."""
        return np.arange(self.frame_count) / self.fps

    def frames(self, first: int = 0) -> Generator[Frame, None, None]:
        """The frames from index `first` on."""
        return self._read(range(first, sys.maxsize))

    def frames_at(self, indices: Iterable[int]) -> Generator[Frame, None, None]:
        """The frames with these indices, in rising order."""
        return self._read({int(index) for index in indices})

    def _read(self, wanted: Container[int]) -> Generator[Frame, None, None]:
        if self._is_spent:
            raise InputError(f"{self.path}: an iterator can be read only once; give an array, a tensor or a list")
        self._is_spent = not self._can_seek
        for index, pixels in enumerate(self._frames):
            self.frame_count = max(self.frame_count, index + 1)
            check_limits(self.path, fps=self.fps, frame_count=self.frame_count)
            if index in wanted:
                yield Frame(index, index / self.fps, self._picture(pixels))
        if not self.frame_count:
            raise InputError(f"{self.path}: holds no frames")

    def _picture(self, pixels: Any) -> "_Pixels":
        self._check(pixels, axes=3)
        if isinstance(pixels, torch.Tensor):
            pixels = pixels.permute(1, 2, 0).cpu().numpy()
        check_size(self.path, pixels.shape[1], pixels.shape[0])
        # An iterator may fill the same buffer again while the tracker still holds this frame.
        return _Pixels(np.ascontiguousarray(pixels) if self._can_seek else np.array(pixels, order="C"))

    def _check(self, pixels: Any, *, axes: int) -> None:
        if not isinstance(pixels, np.ndarray | torch.Tensor):
            raise InputTypeError(f"{self.path}: expected {_EXPECTED}; got a frame of type {type(pixels).__name__}")
        is_tensor = isinstance(pixels, torch.Tensor)
        found = f"{'a tensor' if is_tensor else 'an array'} of shape {tuple(pixels.shape)} and type {pixels.dtype}"
        if pixels.ndim != axes or pixels.shape[-3 if is_tensor else -1] != 3 or 0 in pixels.shape:
            raise InputError(f"{self.path}: expected {_EXPECTED}; got {found}")
        if pixels.dtype != (torch.uint8 if is_tensor else np.uint8):
            raise InputTypeError(f"{self.path}: expected {_EXPECTED}; got {found}")


@dataclass(frozen=True)
class _Pixels(WholePicture):
    pixels: np.ndarray

    def grey(self) -> np.ndarray:
        return cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY)

    def rgb(self) -> np.ndarray:
        return self.pixels


def memory_landmarks(points: Any) -> Landmarks:
    """Checked landmarks.

    Args:
        points: An array or a tensor `(T, 68, 2)` of dlib's points in the frames' pixels, with NaN where there is no
            face. A third coordinate is ignored.
    """
    expected = "landmarks: expected a path, or an array of numbers with shape (T, 68, 2)"
    array = points.detach().cpu().double().numpy() if isinstance(points, torch.Tensor) else points
    try:
        array = np.asarray(array).astype(float, casting="same_kind")
    except (TypeError, ValueError):
        raise InputTypeError(f"{expected}; got {type(points).__name__}") from None
    if array.shape[1:] not in ((68, 2), (68, 3)) or not len(array):
        raise InputError(f"{expected}; got shape {array.shape}")
    return Landmarks(Path("landmarks"), np.arange(len(array)), array)
