"""`Blendshapes`: a log on an even grid of time, whatever wrote it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from torchmes.blendshapes.channels import CHANNELS, Tracker
from torchmes.blendshapes.stuck import stuck_rows
from torchmes.blendshapes.unusable import unusable_table
from torchmes.errors import InputError, TooShortError
from torchmes.signal.ragged import Ragged

MIN_RATE_HZ, MAX_RATE_HZ = 5, 250
_LONGEST_REPEAT_S = 0.1
_LONGEST_STEP_S = 0.15
_SHORTEST_STRETCH_S = 0.2
_CHUNK_SAMPLES = 2**14


@dataclass(frozen=True, eq=False, repr=False)
class Blendshapes:
    """T samples: the stretches in which the face was tracked, each evenly spaced, laid end to end."""

    video: str
    tracker: Tracker
    rate_hz: float
    """The tracker's own rate, which may be below that of the rows."""
    values: Tensor
    """`(T, 70)`"""
    lengths: Tensor
    """Of the stretches."""
    measured: Tensor
    """`(70,)` bool: the channels with a column of their own. The others are zero, or copy the other side."""
    time_s: np.ndarray
    """`(T,)`, from the first data row."""
    rows: np.ndarray
    """`(T, 2)`: the first and the last data row that show a sample."""
    row_time_s: np.ndarray
    """Of every data row."""
    unusable: pd.DataFrame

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
        """From `(rows, 70)` values and their times, which never fall. Errors name `origin`."""
        if values.shape != (len(time_s), len(CHANNELS)):
            raise ValueError(f"expected values of shape {(len(time_s), len(CHANNELS))}, got {values.shape}")
        tracked = np.isfinite(values).all(1) & (True if valid is None else valid)
        stuck = stuck_rows(values, time_s, tracked)
        valid = tracked & ~stuck
        if valid.sum() < 3:
            raise TooShortError(f"{origin}: has {valid.sum()} row(s) with a tracked face")
        time_s = time_s - time_s[0]
        first, last = _samples(values, time_s, valid)
        steps = np.diff(time_s[first])
        rate_hz = _rate(steps, origin)
        lost = np.diff(np.cumsum(~valid)[first]) > 0
        starts = np.flatnonzero(np.r_[True, lost | (steps > max(_LONGEST_STEP_S, 2.5 / rate_hz))])
        ends = np.r_[starts[1:], len(first)] - 1
        spans_s = time_s[first[ends]] - time_s[first[starts]]
        if not (kept := spans_s >= max(_SHORTEST_STRETCH_S, 1.9 / rate_hz)).any():
            raise TooShortError(f"{origin}: the face is never tracked for {_SHORTEST_STRETCH_S} s on end")
        starts, ends = starts[kept], ends[kept]
        layout = Ragged.of((np.round(spans_s[kept] * rate_hz).astype(int) + 1).tolist())
        owner = layout.owner.numpy()
        grid_s = np.minimum(
            time_s[first[starts]][owner] + layout.position.numpy() / rate_hz, time_s[first[ends]][owner]
        )
        place = np.interp(grid_s, time_s[first], np.arange(len(first)))
        nearest = place.round().astype(int)
        return cls(
            video,
            tracker,
            rate_hz,
            _between(values, first, place),
            layout.lengths,
            torch.ones(len(CHANNELS), dtype=torch.bool) if measured is None else measured,
            grid_s,
            np.stack((first[nearest], last[nearest]), axis=1),
            time_s,
            unusable_table(video, time_s, tracked=tracked, stuck=stuck, first=first[starts], last=last[ends]),
        )

    @property
    def layout(self) -> Ragged:
        return Ragged(self.lengths, len(self))

    @property
    def frame_count(self) -> int:
        return len(self.row_time_s)

    @property
    def fps(self) -> float:
        """Data rows per second, where the face is tracked."""
        layout = Ragged(self.lengths.cpu(), len(self))
        return float((self.rows[layout.ends.numpy(), 1] - self.rows[layout.starts.numpy(), 0] + 1).sum()) * (
            self.rate_hz / len(self)
        )

    def __len__(self) -> int:
        return len(self.time_s)

    def __repr__(self) -> str:
        return f"Blendshapes({self.video!r}, {self.tracker}, {len(self)} samples at {self.rate_hz:.4g} Hz)"

    def samples(self, seconds: float) -> int:
        """How many samples last this long, and at least one."""
        return max(round(seconds * self.rate_hz), 1)

    def between(self, first_s: float, last_s: float) -> slice:
        """The samples of a span of time. Times in tables are rounded, hence the slack."""
        return slice(*np.searchsorted(self.time_s, (first_s - 1e-3, last_s + 1e-3)).tolist())

    def to(self, device: torch.device | str) -> Self:
        return replace(self, **{name: getattr(self, name).to(device) for name in ("values", "lengths", "measured")})


def _samples(values: np.ndarray, time_s: np.ndarray, valid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and last row of each of the tracker's samples. A logger that runs faster than it repeats them."""
    same = np.r_[False, (values[1:] == values[:-1]).all(1) & valid[:-1]]
    starts = np.flatnonzero(~same)
    held_s = time_s[np.r_[starts[1:], len(same)] - 1] - time_s[starts]
    # Values that stay for longer are a face at rest, and their times say so.
    rows = np.flatnonzero(valid & ~(same & (held_s < _LONGEST_REPEAT_S)[np.cumsum(~same) - 1]))
    first = rows[np.diff(time_s[rows], prepend=-np.inf) > 0]
    ends = np.union1d(first, np.r_[np.flatnonzero(~valid), len(valid)])
    return first, ends[np.searchsorted(ends, first, side="right")] - 1


def _rate(steps: np.ndarray, origin: object) -> float:
    if not len(steps):
        raise InputError(f"{origin}: its time stands still; give the rate with --fps")
    # A mean, as times are often rounded to milliseconds; of the usual steps, as some samples are dropped.
    usual = np.quantile(steps, 0.5, method="lower")
    rate_hz = float(1 / steps[(steps < 1.6 * usual) & (steps > 0.4 * usual)].mean())
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise InputError(
            f"{origin}: {rate_hz:.4g} samples/s is outside the supported {MIN_RATE_HZ} to {MAX_RATE_HZ}; "
            "if its times are wrong, give the rate with --fps"
        )
    return rate_hz


def _between(values: np.ndarray, rows: np.ndarray, place: np.ndarray) -> Tensor:
    """Interpolate at fractional places among `rows`, in chunks that keep copies of a long log small."""
    result = np.empty((len(place), values.shape[1]), np.float32)
    for start in range(0, len(place), _CHUNK_SAMPLES):
        at = place[start : start + _CHUNK_SAMPLES]
        before, after = values[rows[np.floor(at).astype(int)]], values[rows[np.ceil(at).astype(int)]]
        result[start : start + len(at)] = before + (after - before) * (at % 1)[:, None]
    return torch.from_numpy(result)
