"""`Blendshapes`: a log on an even grid of time, whatever wrote it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from torchmes.blendshapes.channels import CHANNELS, Tracker
from torchmes.blendshapes.sampling import even_grid, find_samples, interpolated
from torchmes.blendshapes.stuck import stuck_rows
from torchmes.blendshapes.unusable import unusable_table
from torchmes.errors import TooShortError
from torchmes.signal.ragged import Ragged

_LEAST_ROWS = 3  # a peak needs a row on each side
_TIME_SLACK_S = 1e-3  # times in tables are rounded
_VALUES_PER_GROUP = 2**21  # keeps a long log's temporary tensors small


@dataclass(frozen=True, eq=False, repr=False)
class Blendshapes:
    """T samples: the stretches in which the face was tracked, each evenly spaced, laid end to end."""

    video: str
    """The log's name."""
    tracker: Tracker
    rate_hz: float
    """The tracker's own rate, which may be below that of the rows."""
    values: Tensor
    """`(T, 70)`: the weight of each of `CHANNELS`, from 0 to 1."""
    lengths: Tensor
    """The samples in each stretch."""
    measured: Tensor
    """`(70,)` bool: the channels with a column of their own. The others are zero, or copy the other side."""
    time_s: np.ndarray
    """`(T,)`, from the first data row."""
    rows: np.ndarray
    """`(T, 2)`: the first and the last data row that show a sample."""
    row_time_s: np.ndarray
    """The time of every data row."""
    unusable: pd.DataFrame
    """What lies between the stretches, as in `Events.unusable`."""

    @classmethod
    def from_rows(
        cls,
        values: np.ndarray,
        time_s: np.ndarray,
        *,
        video: str = "log",
        tracker: Tracker = "headset",
        valid: np.ndarray | None = None,
        measured: Tensor | None = None,
        origin: object = "log",
    ) -> Self:
        """A log from its rows, which may repeat and come unevenly.

        Args:
            values: `(rows, 70)` weights, in the order of `CHANNELS`. A row with NaN has no face.
            time_s: `(rows,)` times that never fall.
            video: The log's name.
            tracker: It decides which channels are directly observed.
            valid: `(rows,)` bool: where the face is tracked. By default, everywhere.
            measured: As the field. By default, all channels.
            origin: What errors name.
        """
        if values.shape != (len(time_s), len(CHANNELS)):
            raise ValueError(f"expected values of shape {(len(time_s), len(CHANNELS))}, got {values.shape}")
        tracked = np.isfinite(values).all(1)
        if valid is not None:
            tracked &= valid
        repeats = np.zeros(len(values), bool)
        repeats[1:] = (values[1:] == values[:-1]).all(1)
        stuck = stuck_rows(values, repeats, time_s, tracked)
        usable = tracked & ~stuck
        if usable.sum() < _LEAST_ROWS:
            raise TooShortError(f"{origin}: has {usable.sum()} row(s) with a tracked face")

        time_s = time_s - time_s[0]
        samples = find_samples(repeats, time_s, usable, origin)
        grid_s, lengths = even_grid(samples)
        places = np.interp(grid_s, samples.time_s, np.arange(len(samples.time_s)))
        nearest = places.round().astype(int)
        first_rows, last_rows = samples.first_row[samples.starts], samples.last_row[samples.ends]
        return cls(
            video=video,
            tracker=tracker,
            rate_hz=samples.rate_hz,
            values=torch.from_numpy(interpolated(values, samples.first_row, places)),
            lengths=torch.from_numpy(lengths),
            measured=torch.ones(len(CHANNELS), dtype=torch.bool) if measured is None else measured,
            time_s=grid_s,
            rows=np.stack((samples.first_row[nearest], samples.last_row[nearest]), axis=1),
            row_time_s=time_s,
            unusable=unusable_table(video, time_s, tracked=tracked, stuck=stuck, first=first_rows, last=last_rows),
        )

    @property
    def layout(self) -> Ragged:
        """Where each stretch starts and ends among the samples."""
        return Ragged(self.lengths, len(self))

    @property
    def frame_count(self) -> int:
        """The data rows, which events count as their frames."""
        return len(self.row_time_s)

    @property
    def fps(self) -> float:
        """Data rows per second, where the face is tracked."""
        layout = Ragged(self.lengths.cpu(), len(self))
        rows_per_stretch = self.rows[layout.ends.numpy(), 1] - self.rows[layout.starts.numpy(), 0] + 1
        return float(rows_per_stretch.sum()) * (self.rate_hz / len(self))

    def __len__(self) -> int:
        return len(self.time_s)

    def __repr__(self) -> str:
        return f"Blendshapes({self.video!r}, {self.tracker}, {len(self)} samples at {self.rate_hz:.4g} Hz)"

    def samples(self, seconds: float) -> int:
        """How many samples last these `seconds`, and at least one."""
        return max(round(seconds * self.rate_hz), 1)

    def between(self, first_s: float, last_s: float) -> slice:
        """The samples from the time `first_s` up to and including `last_s`."""
        start, stop = np.searchsorted(self.time_s, (first_s - _TIME_SLACK_S, last_s + _TIME_SLACK_S)).tolist()
        return slice(start, stop)

    def channel_groups(self, wanted: Tensor) -> tuple[Tensor, ...]:
        """The places of the `wanted` channels, `(70,)` bool, in groups that are small enough to work on at once."""
        channels = wanted.nonzero()[:, 0].to(self.values.device)
        return channels.split(max(_VALUES_PER_GROUP // len(self), 1))

    def to(self, device: torch.device | str) -> Self:
        """With its tensors on `device`."""
        return replace(
            self, values=self.values.to(device), lengths=self.lengths.to(device), measured=self.measured.to(device)
        )
