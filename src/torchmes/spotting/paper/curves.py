"""The smoothed magnitudes in which the paper looks for M-patterns."""

from dataclasses import dataclass
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.face.regions import NOSE_TIP
from torchmes.motion.batch import Batch
from torchmes.motion.states import Classified, magnitude
from torchmes.signal.ragged import Ragged
from torchmes.signal.savgol import savgol


@dataclass(frozen=True, eq=False)
class Curves:
    """A point on the curves is one number: `curve * T + row`."""

    values: Tensor
    """`(C, T)`: the regions, then the nose tip."""
    paired: Tensor
    """`(T,)`"""
    rate_hz: Tensor
    """`(T,)`"""
    layout: Ragged
    lag: int

    @cached_property
    def means(self) -> Tensor:
        """`(C, videos)`"""
        totals = self.running_sum
        return (totals[:, self.layout.ends + 1] - totals[:, self.layout.starts]) / self.layout.lengths

    @cached_property
    def running_sum(self) -> Tensor:
        """`(C, T + 1)`, from zero."""
        return F.pad(self.values, (1, 0)).cumsum(1, dtype=torch.float64)

    def curve(self, points: Tensor) -> Tensor:
        return points // self.layout.total

    def row(self, points: Tensor) -> Tensor:
        return points % self.layout.total

    def sequence(self, points: Tensor) -> Tensor:
        """One number for each curve of each video."""
        return self.curve(points) * len(self.layout) + self.layout.owner[self.row(points)]


def m_pattern_curves(batch: Batch, lag: int, classified: Classified, override_pd: float, order: int) -> Curves:
    """Rows without a pair take the video's mean, so that they add no wave."""
    layout, paired, window = batch.layout, batch.paired[:, lag], batch.lags[lag]
    sizes = magnitude(torch.cat((classified.compensated(override_pd), classified.regions[:, NOSE_TIP, None]), dim=1))
    means = layout.sum(sizes) / layout.sum(paired.float()).clamp_min(1)[:, None]
    sizes[~paired] = means[layout.owner[~paired]]
    smooth = savgol(sizes.T.contiguous(), window, min(order, window - 1), layout)
    return Curves(smooth, paired, batch.rate_hz, layout, window)
