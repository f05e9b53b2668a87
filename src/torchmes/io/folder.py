"""Folders of numbered images."""

import re
from collections import Counter
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from torchmes.errors import InputError, TooShortError
from torchmes.io.finder import IMAGE_SUFFIXES, visible_files
from torchmes.io.frames import MAX_FRAMES, MIN_FPS, Frame, WholePicture, check_limits, check_size, existing

_NUMBER = re.compile(r"\d+")


def numbered(files: Iterable[Path]) -> dict[int, Path]:
    """Files by frame index, in order. Numbers count from 1, unless there is a file 0.

    Args:
        files: Images that are named alike. Those without a number in their name are left out.

    >>> {index: path.name for index, path in numbered([Path("s6_10_v2.jpg"), Path("s6_9_v2.jpg")]).items()}
    {8: 's6_9_v2.jpg', 9: 's6_10_v2.jpg'}
    """
    paths = [path for path in sorted(files) if _NUMBER.search(path.stem)]
    if not paths:
        return {}
    _check_named_alike(paths)
    by_number: dict[int, Path] = {}
    for path, number in zip(paths, _frame_numbers(paths), strict=True):
        if (twin := by_number.setdefault(number, path)) != path:
            raise InputError(f"{path.parent}: {twin.name} and {path.name} have the same frame number")
    first = 0 if 0 in by_number else 1
    return {number - first: by_number[number] for number in sorted(by_number)}


def _check_named_alike(paths: list[Path]) -> None:
    forms = [_NUMBER.sub("0", path.stem.casefold()) for path in paths]
    usual, _ = Counter(forms).most_common(1)[0]
    for path, form in zip(paths, forms, strict=True):
        if form != usual:
            raise InputError(f"{path}: is not named like the other frames; move it out of the folder")


def _frame_numbers(paths: list[Path]) -> tuple[int, ...]:
    """Of several numbers in a name, the frame's is the one that tells the files apart in the smallest steps."""

    def unlikeness(numbers: tuple[int, ...]) -> tuple[int, int]:
        repeats = len(numbers) - len(set(numbers))
        return repeats, max(numbers) - min(numbers)

    numbers_by_name = [map(int, _NUMBER.findall(path.stem)) for path in paths]
    numbers_by_place = list(zip(*numbers_by_name, strict=True))
    return min(reversed(numbers_by_place), key=unlikeness)  # of equals, the last in the name


class FrameFolder:
    """A `Source` that reads a folder of numbered images.

    Args:
        path: The folder.
        fps: The rate at which the numbers count. If only every second number has an image, `self.fps` is half of it.
    """

    def __init__(self, path: Path, *, fps: float | None) -> None:
        self.path = path
        self._files = numbered(visible_files(path, IMAGE_SUFFIXES))
        if not self._files:
            raise InputError(f"{path}: holds no videos and no numbered images")
        if fps is None:
            raise InputError(f"{path}: a folder of frames has no frame rate; give it with --fps")
        if len(self._files) < 2:
            raise TooShortError(f"{path}: is too short, as it holds 1 frame")
        self._numbers_per_s = fps
        steps = np.diff(list(self._files))
        step = int(np.quantile(steps, 0.25, method="lower"))  # the usual one, as missing images make longer ones
        self.fps = fps / step
        self.frame_count = max(self._files) + 1
        if (step > 1 and self.fps < MIN_FPS) or self.frame_count > MAX_FRAMES:
            numbers = f"its files' numbers rise by {step} to {self.frame_count}"
            raise InputError(f"{path}: {numbers}, so they do not count frames at {fps:g} a second; renumber them")
        check_limits(path, fps=self.fps, frame_count=self.frame_count)

    @property
    def times_s(self) -> np.ndarray:
        """`(frame_count,)`: each index's time in seconds, whether or not it has an image."""
        return np.arange(self.frame_count) / self._numbers_per_s

    def frames(self, first: int = 0) -> Generator[Frame, None, None]:
        """The frames from index `first` on."""
        return self.frames_at(index for index in self._files if index >= first)

    def frames_at(self, indices: Iterable[int]) -> Generator[Frame, None, None]:
        """The frames with these indices, in rising order."""
        for index in existing(indices, self.frame_count):
            if path := self._files.get(index):
                yield Frame(index, index / self._numbers_per_s, _ImageFile(path))


@dataclass(frozen=True)
class _ImageFile(WholePicture):
    path: Path

    def _decoded(self, flags: int) -> np.ndarray | None:
        try:
            # `imread` would fill a truncated JPEG with grey, and cannot open every file name.
            return cv2.imdecode(np.fromfile(self.path, np.uint8), flags)
        except (OSError, cv2.error):
            return None

    def grey(self) -> np.ndarray | None:
        if (pixels := self._decoded(cv2.IMREAD_GRAYSCALE)) is not None:
            height, width = pixels.shape
            check_size(self.path, width, height)
        return pixels

    def rgb(self) -> np.ndarray:
        if (pixels := self._decoded(cv2.IMREAD_COLOR_RGB)) is None:
            raise InputError(f"{self.path}: changed while it was being read")
        return pixels
