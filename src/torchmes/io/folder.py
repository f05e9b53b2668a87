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
from torchmes.io.frames import MAX_FRAMES, MIN_FPS, Frame, check_limits, check_size, existing, shrunk_window


def numbered(files: Iterable[Path]) -> dict[int, Path]:
    """Files by frame index, in order. Numbers count from 1, unless there is a file 0.

    Of several numbers in a name, the frame's is the one that tells the files apart in the smallest steps.

    >>> {index: path.name for index, path in numbered([Path("s6_10_v2.jpg"), Path("s6_9_v2.jpg")]).items()}
    {8: 's6_9_v2.jpg', 9: 's6_10_v2.jpg'}
    """
    found = {path: numbers for path in sorted(files) if (numbers := [int(n) for n in re.findall(r"\d+", path.stem)])}
    if not found:
        return {}
    forms = {path: re.sub(r"\d+", "0", path.stem.casefold()) for path in found}
    usual = Counter(forms.values()).most_common(1)[0][0]
    if odd := next((path for path, form in forms.items() if form != usual), None):
        raise InputError(f"{odd}: is not named like the other frames; move it out of the folder")
    columns = list(zip(*found.values(), strict=True))
    counter = min(reversed(columns), key=lambda numbers: (-len(set(numbers)), max(numbers) - min(numbers)))
    by_number: dict[int, Path] = {}
    for path, number in zip(found, counter, strict=True):
        if (twin := by_number.setdefault(number, path)) != path:
            raise InputError(f"{path.parent}: {twin.name} and {path.name} have the same frame number")
    first = 0 if 0 in by_number else 1
    return {number - first: by_number[number] for number in sorted(by_number)}


class FrameFolder:
    """`fps` is the rate at which the numbers count."""

    def __init__(self, path: Path, *, fps: float | None) -> None:
        self.path, self._files = path, numbered(visible_files(path, IMAGE_SUFFIXES))
        if not self._files:
            raise InputError(f"{path}: holds no videos and no numbered images")
        if fps is None:
            raise InputError(f"{path}: a folder of frames has no frame rate; give it with --fps")
        if len(self._files) < 2:
            raise TooShortError(f"{path}: is too short, as it holds 1 frame")
        self._numbers_per_s = fps
        step = int(np.quantile(np.diff(list(self._files)), 0.25, method="lower"))
        self.fps, self.frame_count = fps / step, max(self._files) + 1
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
class _ImageFile:
    path: Path

    def _decoded(self, flags: int) -> np.ndarray | None:
        try:
            # `imread` would fill a truncated JPEG with grey, and cannot open every file name.
            return cv2.imdecode(np.fromfile(self.path, np.uint8), flags)
        except (OSError, cv2.error):
            return None

    def grey(self) -> np.ndarray | None:
        if (pixels := self._decoded(cv2.IMREAD_GRAYSCALE)) is not None:
            check_size(self.path, *pixels.shape[::-1])
        return pixels

    def rgb(self) -> np.ndarray:
        if (pixels := self._decoded(cv2.IMREAD_COLOR_RGB)) is None:
            raise InputError(f"{self.path}: changed while it was being read")
        return pixels

    def rgb_window(self, left: int, top: int, width: int, height: int, shrink: int = 1) -> np.ndarray:
        return shrunk_window(self.rgb(), left, top, width, height, shrink)
