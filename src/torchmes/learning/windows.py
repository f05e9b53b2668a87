"""Training windows that start at another row each time they are drawn."""

from collections.abc import Sequence

import torch
from torch.utils.data import Dataset

from torchmes.features.windows import padded_window
from torchmes.learning.model import Sample

WINDOW_ROWS = 256
"""As in ABPN: about 8.5 s at 30 Hz."""


class ShiftedWindows(Dataset[Sample]):
    """Each of `videos` is a dictionary of `(T, ...)` tensors. An epoch draws as many windows as would cover it."""

    def __init__(self, videos: Sequence[Sample]) -> None:
        self._windows: list[tuple[Sample, int]] = []
        for video in videos:
            rows = len(video["inputs"])
            self._windows += [(video, rows)] * max(1, round(rows / WINDOW_ROWS))

    def __len__(self) -> int:
        return len(self._windows)

    def __getitem__(self, index: int) -> Sample:
        video, rows = self._windows[index]
        spare = min(WINDOW_ROWS // 8, rows - 1)  # a video's ends must be learned too
        start = int(torch.randint(-spare, max(rows - WINDOW_ROWS, 0) + spare + 1, ()))
        return {name: padded_window(values, start, WINDOW_ROWS) for name, values in video.items()}
