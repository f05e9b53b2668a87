"""Each action's trace: how far a zone has moved along that action, and how sure that is."""

from functools import cached_property

import torch
from torch import Tensor

from torchmes.signal.dispatch import use_kernel
from torchmes.signal.means import RunningMean
from torchmes.signal.ragged import rows_at
from torchmes.spotting.default.disturbances import Disturbance, blink_gains
from torchmes.spotting.default.paths import Paths

_CLEAN_GRAIN = 0.04  # the usual mismatch of well-lit video is below this


class Traces:
    """One zone's A actions, per row of a batch, in pupil distances. Only differences within a stretch have a meaning.

    Args:
        paths: The zone's. Their fields, and those of their `SeenRows`, are repeated here.
        disturbance: What may push the traces, in the zone's half of the face.
    """

    def __init__(self, paths: Paths, disturbance: Disturbance) -> None:
        self.paths = paths
        self.disturbance = disturbance
        self.zone = paths.zone
        self.displacement = paths.displacement
        self.turn = paths.turn
        self.usable = paths.rows.usable
        self.stretches = paths.rows.stretches

        self.batch = batch = paths.rows.batch
        self.videos = batch.layout
        self.rate_hz = batch.rate_hz
        self.lag = batch.lags[0]
        """The short lag, in rows."""
        self.graininess = (batch.grain.mean(1) / _CLEAN_GRAIN).clamp_min(1)
        """`(videos,)`: 1 for a clean picture, and more for one in which flow strays."""

        self.has_kernels = use_kernel(batch.device, len(batch), len(self.zone.names))
        """Whether the steps that read these traces run as kernels."""
        self.filters = paths.noise.matched_filters(self.zone.patterns.flatten(1).T.to(batch.device))
        """`(videos, 2 Q, A)`: from the points' movement to the actions."""
        self.actions = self.videos.products(self.displacement.flatten(1), self.filters)
        """`(T, A)`: the traces."""
        self.mean = RunningMean(self.actions)
        """Their means over any ranges of rows."""

    @cached_property
    def mean_squared_doubt(self) -> RunningMean:
        """Means of the square of how far off each trace may be, beyond its usual noise."""
        flow = self.videos.products(self.paths.flows[:, 0], self.filters)
        per_blink = blink_gains(self.zone).to(flow)
        if self.has_kernels:
            from torchmes.spotting.default.kernels import traces

            return RunningMean(traces.squared_doubt(self, flow, per_blink))
        # Where the displacement does not explain a pair's flow, one of the two is wrong.
        moved = self.actions - self.stretches.later(self.actions, -self.lag)
        missed = (flow - moved).abs() * self.paths.rows.paired[:, :1]
        unexplained = missed.maximum(self.stretches.later(missed, self.lag))
        disturbed = torch.addr(self.disturbance.general[:, None], self.disturbance.blink, per_blink)
        return RunningMean((disturbed + unexplained).square())

    def around(self, rows: Tensor, reach: Tensor | int, action: Tensor | None = None) -> Tensor:
        """Traces averaged over `reach` rows each way from `rows`, or as many as the stretch has on both sides.

        The result is `(N, A)`, or has the shape of `rows` if each has its own `action`.
        """
        to_start = rows - rows_at(self.stretches.first, rows)
        to_end = rows_at(self.stretches.last, rows) - rows
        room = to_start.minimum(to_end).clamp_max(reach)
        return self.mean(rows - room, rows + room, action)
