"""Each action's trace: how far a zone has moved along that action, and how sure that is."""

from functools import cached_property

import torch
from torch import Tensor

from torchmes.signal.dispatch import use_kernel
from torchmes.signal.means import RunningMean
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

        self.filters = paths.noise.matched_filters(self.zone.patterns.flatten(1).T.to(batch.device))
        """`(videos, 2 Q, A)`: from the points' movement to the actions."""
        self.actions = self._along_actions(self.displacement.flatten(1))
        """`(T, A)`: the traces."""
        self.mean = RunningMean(self.actions)
        """Their means over any ranges of rows."""

    @cached_property
    def mean_squared_doubt(self) -> RunningMean:
        """Means of the square of how far off each trace may be, beyond its usual noise."""
        flow = self._along_actions(self.paths.flows[:, 0])
        per_blink = blink_gains(self.zone).to(flow)
        if use_kernel(self.batch.device, len(self.batch)):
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
        to_start = rows - self.stretches.first.take(rows)
        to_end = self.stretches.last.take(rows) - rows
        room = to_start.minimum(to_end).clamp_max(reach)
        return self.mean(rows - room, rows + room, action)

    def _along_actions(self, movements: Tensor) -> Tensor:
        """`(T, 2 Q)` to `(T, A)`, by each video's own filters."""
        result = movements.new_empty(len(movements), len(self.zone.names))
        for (_, own, own_result), filters in zip(self.batch.by_video(movements, result), self.filters, strict=True):
            torch.mm(own, filters, out=own_result)
        return result
