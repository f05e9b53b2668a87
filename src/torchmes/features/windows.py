"""Windows of features with targets, as a torch `Dataset`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils.data import Dataset

from torchmes.corpus.labels import Labels
from torchmes.corpus.unreviewed import no_intervals
from torchmes.events import KINDS
from torchmes.features.named import Features
from torchmes.io.frame_times import FrameTimes
from torchmes.io.intervals import checked_intervals
from torchmes.signal.intervals import covered

TARGETS = tuple(f"{kind}_{part}" for kind in KINDS for part in ("start", "apex", "end", "action"))


def label_rows(frames: Tensor, labels: pd.DataFrame) -> Tensor:
    """`(N, 3)`: the rows nearest each label's onset, apex and offset. A missing apex is the middle.

    Args:
        frames: `(T,)`: the source frame that each row shows.
        labels: One video's N, with `onset, offset` and perhaps `apex`.
    """
    middle = (labels.onset + labels.offset) / 2
    apex = labels.apex.astype(float).fillna(middle) if "apex" in labels else middle
    wanted = pd.concat((labels.onset, apex, labels.offset), axis=1).to_numpy(float)
    borders = (frames[1:] + frames[:-1]).double() / 2
    return torch.searchsorted(borders, torch.tensor(wanted).contiguous())


def within(frames: Tensor, labels: pd.DataFrame) -> pd.DataFrame:
    """Those of one video's `labels` that touch its rows' source `frames` `(T,)`."""
    return labels[(labels.onset <= int(frames[-1])) & (labels.offset >= int(frames[0]))]


def rows_inside(frames: Tensor, events: pd.DataFrame) -> Tensor:
    """`(T,)` bool: the rows, with source `frames` `(T,)`, that lie in any of one video's `events`."""
    start, _, end = label_rows(frames, within(frames, events)).unbind(1)
    return covered(start, end, len(frames))


def targets(frames: Tensor, labels: pd.DataFrame) -> Tensor:
    """`(T, 8)` zeros and ones, in the order of `TARGETS`, from the rows' source `frames` and one video's `labels`."""
    labels = within(frames, labels)
    columns = []
    for kind in KINDS:
        start, apex, end = label_rows(frames, labels[labels.kind == kind]).unbind(1)
        columns += [covered(row, row, len(frames)) for row in (start, apex, end)]
        columns.append(covered(start, end, len(frames)))
    return torch.stack(columns, dim=1).float()


def stacked(named: Features, names: Sequence[str]) -> Tensor:
    """`(T, C)`: the features in `named` that have these `names`, flattened side by side."""
    per_row = [name for name in named if name not in ("waves", "candidates")]
    if unknown := [name for name in names if name not in per_row]:
        raise ValueError(f"feature {unknown[0]!r} is not one of {', '.join(per_row)}")
    return torch.cat([named[name].reshape(len(named["frame"]), -1).float() for name in names], dim=1)


def window_starts(rows: int, length: int, stride: int) -> range:
    """The first rows of as few windows of `length`, one every `stride`, as cover all `rows`.

    >>> list(window_starts(300, 256, 128)), list(window_starts(10, 256, 128))
    ([0, 128], [0])
    """
    return range(0, max(rows - length, 0) + stride, stride)


def padded_window(values: Tensor, start: int, length: int) -> Tensor:
    """`length` rows of `values` `(T, ...)` from `start`, which may be negative, with zeros where there are none."""
    part = values[max(start, 0) : start + length]
    before = max(-start, 0)
    after = length - before - len(part)
    other_axes = (0, 0) * (values.ndim - 1)
    return F.pad(part, (*other_axes, before, after))


def _in_frames(labels: Labels | pd.DataFrame | None, features: Mapping[str, Features]) -> Labels:
    """Under the names of `features`, and in their frames."""
    if not isinstance(labels, Labels):
        table = no_intervals() if labels is None else checked_intervals(labels, "labels")
        labels = Labels(Path("labels"), table, in_seconds="onset" not in table)
    labels = labels.named_like(features)
    if not labels.in_seconds:
        return labels
    clocks = {}
    for video, named in features.items():
        frames, time_s = named["frame"].numpy(), named["time_s"].numpy()
        clocks[video] = FrameTimes(frames, time_s, fps=(frames[-1] - frames[0]) / (time_s[-1] - time_s[0]))
    return labels.within({}, clocks)


class WindowDataset(Dataset[dict[str, Tensor]]):
    """Items hold `features` `(length, C)`, `targets` `(length, 8)`, `mask` `(length,)`, `video` and `start`.

    `mask` is False for padding, for rows that could not be analysed, and in events that a review did not answer.
    `video` is an index into `videos`, and `start` is the window's first row.

    Args:
        features: By video, from `named_features`.
        labels: From `read_labels`, or a table like its `table`. Without them all targets are 0.
        names: The features that are stacked.
        length: Rows in a window.
        stride: Rows from one window's start to the next.
    """

    def __init__(
        self,
        features: Mapping[str, Features],
        labels: Labels | pd.DataFrame | None = None,
        *,
        names: Sequence[str] = ("local", "m_pattern"),
        length: int = 256,
        stride: int = 128,
    ) -> None:
        if not 0 < stride <= length:
            raise ValueError(f"expected 0 < stride <= length, got {stride} and {length}")
        known = _in_frames(labels, features)
        self.videos = list(features)
        self.length = length
        self._rows: list[dict[str, Tensor]] = []
        self._windows: list[tuple[int, int]] = []
        for place, (video, named) in enumerate(features.items()):
            frames = named["frame"]
            own = known.table[known.table.video == video]
            is_unknown = rows_inside(frames, known.unreviewed[known.unreviewed.video == video])
            mask = named["usable"] & (rows_inside(frames, own) | ~is_unknown)
            self._rows.append({"features": stacked(named, names), "targets": targets(frames, own), "mask": mask})
            self._windows += [(place, start) for start in window_starts(len(frames), length, stride)]

    def __len__(self) -> int:
        return len(self._windows)

    def __getitem__(self, index: int) -> dict[str, Tensor]:
        video, start = self._windows[index]
        item = {name: padded_window(values, start, self.length) for name, values in self._rows[video].items()}
        return item | {"video": torch.tensor(video), "start": torch.tensor(start)}
