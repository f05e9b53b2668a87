"""How large a movement must be to count, at each time scale and place."""

from collections.abc import Callable
from functools import cached_property
from statistics import NormalDist

import torch
from torch import Tensor

from torchmes.motion.vectors import magnitude
from torchmes.signal.quantiles import window_quantiles
from torchmes.signal.ragged import rows_at
from torchmes.spotting.default.pulses import MOVE_STEPS, PULSE_STEPS, Smoothed
from torchmes.spotting.default.traces import Traces

STEPS = (1, 1.5, 2, 3, 4.5, 6.5, 9, 13)
"""Each scale's step, in sevenths of the short lag: frames at 30 frames/s. Pulses of 0.25 to 3.5 s match them."""

# The two factors and the floors were chosen for about one false event a minute on real faces at rest.
_QUIET_FACTOR = 3.0  # times the standard deviation of a pulse's height where the video is quiet
_NEARBY_FACTOR = 4.0  # times the height that `_NEARBY_SHARE` of the pulses within `_NEARBY_STEPS` stay under
_FLOORS_PD = 0.001, 0.0032  # at the finest and the coarsest scale
_NEARBY_STEPS, _NEARBY_SHARE = 30, 0.6  # a second each way, of which a micro-expression fills less than the rest
_QUIET_SAMPLES, _QUIET_SHARE = 200, 0.25  # below the median, as one expression can fill half of a short clip
# A large expression makes its own flow noisy and doubtful, which must not hide it.
_LARGEST_NOISE_LIMIT_PD, _LARGEST_DOUBT_PD = 0.015, 0.02
# A trace's noise is about this share of `Motion.head_error`. That bounds it in clips of up to this many lags.
_NOISE_PER_HEAD_ERROR, _SHORT_LAGS = 0.35, 15
_NOISE_GROWTH = 1.5  # a little over a random walk's, which grows with the root of the step
_TURN_DOUBT_PD = 0.12  # per radian: the mesh's depth is off by about this much


class Scales(Smoothed):
    """A zone's `traces` at each of `STEPS`, with their limits in pupil distances."""

    def __init__(self, traces: Traces) -> None:
        super().__init__(traces, STEPS)
        steps = torch.tensor(STEPS, device=traces.batch.device)
        coarseness = ((steps - STEPS[0]) / (STEPS[-1] - STEPS[0])).sqrt()
        finest_floor, coarsest_floor = _FLOORS_PD
        floors = finest_floor + (coarsest_floor - finest_floor) * coarseness
        self._floor = torch.outer(floors, traces.graininess).flatten()
        self._ceiling = _LARGEST_NOISE_LIMIT_PD * traces.graininess.repeat(len(STEPS))

        measured, count = self._quiet_noise()
        self._finest_bound = self._bound_by_head_error(count[0])
        finest = measured[0].minimum(self._finest_bound[:, None])
        bounds = _NOISE_GROWTH * steps[1:, None, None].sqrt() * finest * traces.graininess[:, None]
        self.noise = torch.cat((finest, measured[1:].minimum(bounds).flatten(0, 1)))
        """`(G, A)`: the standard deviation of a pulse's height where the video is quiet."""
        self.usual_limit = (_QUIET_FACTOR * self.noise).minimum(self._ceiling[:, None]).hypot(self._floor[:, None])
        """`(G, A)`: the least height that counts there."""

    def limit(self, places: Tensor, action: Tensor) -> Tensor:
        """`(N,)`: the least height of a pulse that counts at these `places`, each for its own `action`.

        It rises where the face is restless, or in doubt.
        """
        group = self.group(places)
        nearby = self._nearby_noise(self.row(places), action)
        restless = (_NEARBY_FACTOR * nearby).minimum(rows_at(self._ceiling, group)).hypot(rows_at(self._floor, group))
        return self.usual_limit[group, action].maximum(restless).hypot(self._doubt(places, action))

    def turn_doubt(self, places: Tensor) -> Tensor:
        """`(N,)`: how large a move the head's turning around these `places` could pass for."""
        return _TURN_DOUBT_PD * magnitude(self._turn(places, MOVE_STEPS) - self._turn(places, -MOVE_STEPS))

    def _turn(self, places: Tensor, by: int) -> Tensor:
        return rows_at(self.traces.turn, self.row(places, by))

    def _quiet_noise(self) -> tuple[Tensor, Tensor]:
        """The `(S, videos, A)` noise as measured, and from how many `(S, videos)` places."""
        videos = self.traces.videos
        sample, count = self.groups.sample(rows_at(self.traces.paths.rows.live, self.rows), _QUIET_SAMPLES)
        quiet = videos.kth_smallest(self.bulges(sample), round(_QUIET_SHARE * _QUIET_SAMPLES))
        noise = quiet / NormalDist().inv_cdf((1 + _QUIET_SHARE) / 2) * (count > 0)[:, None]
        return noise.unflatten(0, (-1, len(videos))), count.view(-1, len(videos))

    def _bound_by_head_error(self, live_places: Tensor) -> Tensor:
        """`(videos,)`: a bound on the finest scale's noise, as a short clip shows little but its expression."""
        traces = self.traces
        length = live_places / (_SHORT_LAGS * traces.lag)
        return _NOISE_PER_HEAD_ERROR * traces.paths.rows.usual_head_error * (1 + length.square()) * traces.graininess

    def _nearby_noise(self, rows: Tensor, action: Tensor) -> Tensor:
        """`(N,)`: the usual height of the finest scale's pulses around some rows."""
        usual, window_at = self._usual_bulges
        bound = rows_at(self._finest_bound, rows_at(self.traces.videos.owner, rows))
        return usual[window_at(self.finest_places(rows)), action].minimum(bound)

    @cached_property
    def _usual_bulges(self) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
        places = torch.arange(self.finest.total, device=self.rows.device)
        return window_quantiles(self.finest, self.bulges(places), _NEARBY_STEPS, _NEARBY_SHARE)

    def _doubt(self, places: Tensor, action: Tensor) -> Tensor:
        """What could be mistaken for a pulse around these places."""
        at_top = self._turn(places, 0)
        out = at_top - self._turn(places, -PULSE_STEPS)
        back = at_top - self._turn(places, PULSE_STEPS)
        # A steady turn leaves a slope in the trace, and only one that goes out and back leaves a pulse.
        turned = magnitude(out + back) / 2
        first, last = self.row(places, -PULSE_STEPS // 2), self.row(places, PULSE_STEPS // 2)
        disturbed = self.traces.mean_squared_doubt(first, last, action).clamp(0, _LARGEST_DOUBT_PD**2)
        return (disturbed + (_TURN_DOUBT_PD * turned).square()).sqrt()
