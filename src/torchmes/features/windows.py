"""Windows of features with targets, as a torch `Dataset`."""

from collections.abc import Mapping, Sequence

import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils.data import Dataset

from torchmes.events import KINDS
from torchmes.features.named import Features
from torchmes.io.intervals import REQUIRED_COLUMNS, checked_intervals, named_like
from torchmes.signal.intervals import covered

TARGETS = tuple(f"{kind}_{part}" for kind in KINDS for part in ("start", "apex", "end", "action"))


def label_rows(frames: Tensor, labels: pd.DataFrame) -> Tensor:
    """`(N, 3)`: the rows nearest each label's onset, apex and offset. A missing apex is the middle."""
    middle = (labels.onset + labels.offset) / 2
    apex = labels.apex.astype(float).fillna(middle) if "apex" in labels else middle
    wanted = torch.tensor(pd.concat((labels.onset, apex, labels.offset), axis=1).to_numpy(float)).contiguous()
    return torch.searchsorted((frames[1:] + frames[:-1]).double() / 2, wanted)


def within(frames: Tensor, labels: pd.DataFrame) -> pd.DataFrame:
    """The labels that touch a video's frames."""
    return labels[(labels.onset <= int(frames[-1])) & (labels.offset >= int(frames[0]))]


def targets(frames: Tensor, labels: pd.DataFrame) -> Tensor:
    """`(T, 8)` zeros and ones, in the order of `TARGETS`, from the rows' source `frames` and one video's labels."""
    columns, labels = [], within(frames, labels)
    for kind in KINDS:
        start, apex, end = label_rows(frames, labels[labels.kind == kind]).unbind(1)
        columns += [
            covered(first, last, len(frames))
            for first, last in ((start, start), (apex, apex), (end, end), (start, end))
        ]
    return torch.stack(columns, dim=1).float()


def stacked(named: Features, names: Sequence[str]) -> Tensor:
    """Features per row, flattened side by side: `(T, C)`."""
    per_row = [name for name in named if name not in ("waves", "candidates")]
    if unknown := [name for name in names if name not in per_row]:
        raise ValueError(f"feature {unknown[0]!r} is not one of {', '.join(per_row)}")
    return torch.cat([named[name].reshape(len(named["frame"]), -1).float() for name in names], dim=1)


def window_starts(rows: int, length: int, stride: int) -> range:
    """As few windows as cover every row.

    >>> list(window_starts(300, 256, 128)), list(window_starts(10, 256, 128))
    ([0, 128], [0])
    """
    return range(0, max(rows - length, 0) + stride, stride)


def padded_window(values: Tensor, start: int, length: int) -> Tensor:
    """Rows from `start`, with zeros where there are none."""
    part = values[max(start, 0) : start + length]
    return F.pad(part, (0, 0) * (values.ndim - 1) + (max(-start, 0), length - len(part) - max(-start, 0)))


class WindowDataset(Dataset[dict[str, Tensor]]):
    """Items hold `features` `(length, C)`, `targets` `(length, 8)`, `mask` `(length,)`, `video` and `start`.

    `mask` is False for padding and for rows that could not be analysed. `video` is an index into `videos`.
    """

    def __init__(
        self,
        features: Mapping[str, Features],
        labels: pd.DataFrame | None = None,
        *,
        names: Sequence[str] = ("local", "m_pattern"),
        length: int = 256,
        stride: int = 128,
    ) -> None:
        if not 0 < stride <= length:
            raise ValueError(f"expected 0 < stride <= length, got {stride} and {length}")
        given = pd.DataFrame(columns=REQUIRED_COLUMNS) if labels is None else labels
        labels = named_like(checked_intervals(given, "labels"), features)
        self.videos, self.length = list(features), length
        self._rows = [
            {
                "features": stacked(named, names),
                "targets": targets(named["frame"], labels[labels.video == video]),
                "mask": named["usable"],
            }
            for video, named in features.items()
        ]
        self._windows = [
            (video, start)
            for video, rows in enumerate(self._rows)
            for start in window_starts(len(rows["mask"]), length, stride)
        ]

    def __len__(self) -> int:
        return len(self._windows)

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        video, start = self._windows[index]
        item = {name: padded_window(values, start, self.length) for name, values in self._rows[video].items()}
        return item | {"video": torch.tensor(video), "start": torch.tensor(start)}
