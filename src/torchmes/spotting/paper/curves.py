"""The smoothed magnitudes in which the paper looks for M-patterns."""

from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from torchmes.motion.compensation import Classified
from torchmes.motion.states import State
from torchmes.signal.means import RunningMean
from torchmes.signal.ragged import Ragged
from torchmes.signal.savgol import savgol


@dataclass(frozen=True, eq=False)
class Curves:
    """C curves over a batch's T rows. A point on them is one number: `curve * T + row`."""

    values: Tensor
    """`(C, T)`: the regions, then the nose tip, in pupil distances."""
    paired: Tensor
    """`(T,)`: the rows that have flow, and so may hold a peak."""
    rate_hz: Tensor
    """`(T,)`"""
    layout: Ragged
    """Where each video lies."""
    lag: int
    """The paper's k, in rows."""

    @cached_property
    def means(self) -> Tensor:
        """`(C, videos)`: each curve's mean in each video."""
        origins = self.layout.total * torch.arange(len(self.values), device=self.values.device)[:, None]
        return self.mean_between(origins + self.layout.starts, origins + self.layout.ends)

    def mean_between(self, first: Tensor, last: Tensor) -> Tensor:
        """The mean from each of the points `first` to its point in `last`, inclusive, on one curve."""
        return self._running_mean(first, last, torch.zeros_like(first))

    def curve(self, points: Tensor) -> Tensor:
        """The curve that each of `points` lies on."""
        return points // self.layout.total

    def row(self, points: Tensor) -> Tensor:
        """The row that each of `points` lies in."""
        return points % self.layout.total

    def sequence(self, points: Tensor) -> Tensor:
        """For each of `points`, a number that it shares with all on its curve in its video."""
        return self.curve(points) * len(self.layout) + self.layout.owner[self.row(points)]

    @cached_property
    def _running_mean(self) -> RunningMean:
        return RunningMean(self.values.reshape(-1, 1))


def m_pattern_curves(classified: Classified, override_pd: float, order: int) -> Curves:
    """The smoothed lengths of each region's compensated vector.

    Args:
        classified: A batch's MDMO and frame states at one lag.
        override_pd: T_diff.
        order: Of the Savitzky-Golay filter, whose window is the lag. It is lowered if that is too short.
    """
    batch, lag = classified.batch, classified.lag
    videos, paired = batch.layout, classified.states != State.NO_PAIR
    sizes = Curves(classified.sizes(override_pd), paired, batch.rate_hz, videos, lag)
    # Rows without a pair take the mean of those with one, so that they add no wave.
    paired_share = videos.count(paired).clamp_min(1) / videos.lengths
    unpaired = (~paired).nonzero()[:, 0]
    sizes.values[:, unpaired] = (sizes.means / paired_share)[:, videos.owner[unpaired]]
    smooth = savgol(sizes.values, lag, min(order, lag - 1), videos)
    return Curves(smooth, paired, batch.rate_hz, videos, lag)
