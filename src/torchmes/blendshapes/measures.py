"""What the criteria of the paper's section 4 look at, for every candidate at once."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.blendshapes.baseline import Baseline
from torchmes.blendshapes.channels import EXPRESSIVE, EYELIDS, observed
from torchmes.blendshapes.growth import Movements
from torchmes.blendshapes.record import Blendshapes
from torchmes.blendshapes.settings import Rules
from torchmes.signal.ragged import Ragged

# These were chosen on the blinks and planted pulses of real logs.
_BLINK_STEP_S = 0.03  # over which the lids' speed is measured
_BLINK_MARGIN_S = 0.05  # a blink this near to a candidate counts too
_FELLOW_SHARE = 0.5  # of its movement, with which a channel that moves with the leading one counts as a rival

_MOST_POINTS = 48  # at which a movement is read; a micro-expression at 72 Hz has 40 samples at most
_CHUNK_CANDIDATES = 512  # keeps temporary tensors small


class Measures(NamedTuple):
    """`(N,)` each, in weights and of the leading channel, unless said otherwise."""

    amplitude: Tensor
    """Its change from rest at the apex."""
    left_over: Tensor
    """How near to rest it comes just after the offset."""
    second_peak: Tensor
    """How far it turns back on its way up and down."""
    blink_speed: Tensor
    """The highest speed of the eyelids meanwhile, per second."""
    rival: Tensor
    """The largest movement of any observed channel meanwhile. Those that move with the leading one count half."""
    pattern: Tensor
    """`(N, 70)`: every channel's change from rest at the apex."""
    coherent: Tensor
    """`(N, 70)` bool: the leading channel, and those that move with it."""


def measure(log: Blendshapes, found: Movements, baseline: Baseline, rules: Rules) -> Measures:
    """The measures of the movements that were `found` in a `log`, against its `baseline` and under `rules`."""
    layout = log.layout
    lid_speed = _lid_speed(log, layout)
    by_length = (found.end - found.start).argsort()  # chunks of like length need little padding
    chunks = [found.where(places) for places in by_length.split(_CHUNK_CANDIDATES)]
    parts = [_measured(log, layout, lid_speed, chunk, baseline, rules) for chunk in chunks]
    as_found = by_length.argsort()
    return Measures(*(torch.cat(field)[as_found] for field in zip(*parts, strict=True)))


def _lid_speed(log: Blendshapes, layout: Ragged) -> Tensor:
    """`(T,)`: of the faster lid, at its highest within the margin."""
    lag = log.samples(_BLINK_STEP_S)
    margin = log.samples(_BLINK_MARGIN_S)
    lids = log.values[:, EYELIDS]
    speed = (lids - lids[layout.shifted(-lag)]).abs().amax(1) * (log.rate_hz / lag)
    return F.max_pool1d(speed[None], 2 * margin + 1, stride=1, padding=margin)[0]


def _measured(
    log: Blendshapes, layout: Ragged, lid_speed: Tensor, found: Movements, baseline: Baseline, rules: Rules
) -> Measures:
    values = log.values
    device = values.device
    channel, start, apex, end, _ = (part[:, None] for part in found)
    margin = torch.arange(log.samples(rules.return_s) + 1, device=device)
    just_before = (start - margin).maximum(layout.first[apex])
    just_after = (end + margin).minimum(layout.last[apex])

    rest = baseline.levels[baseline.block_of(found.apex)]
    if rules.rest == "local":
        rest = torch.where(start > layout.first[apex], values[just_before].mean(1), rest)
    pattern = values[found.apex] - rest
    amplitude = pattern.gather(1, channel)
    left_over = (values[just_after, channel] - rest.gather(1, channel)).abs().amin(1)

    samples, is_inside = _points(start, end)
    courses = values[samples]  # (N, points, 70)
    moves_along = _correlations(courses, is_inside, channel) >= rules.least_correlation
    is_large = pattern >= (rules.least_share * amplitude).maximum(rules.least_sds * baseline.sd)
    coherent = (moves_along & is_large & EXPRESSIVE.to(device)).scatter(1, channel, True)
    travel = courses.amax(1) - courses.amin(1)
    rivalry = travel * torch.where(moves_along, _FELLOW_SHARE, 1) * observed(log.tracker).to(device)

    # What a path covers beyond going straight up and down, it covers twice: back, and forth again.
    lead = values[samples, channel]
    up_and_down = 2 * lead.amax(1) - lead[:, 0] - lead[:, -1]
    detour = lead.diff(dim=1).abs().sum(1) - up_and_down
    return Measures(
        amplitude=amplitude[:, 0],
        left_over=left_over,
        second_peak=detour / 2,
        blink_speed=lid_speed[samples].amax(1),
        rival=rivalry.amax(1),
        pattern=pattern,
        coherent=coherent,
    )


def _points(start: Tensor, end: Tensor) -> tuple[Tensor, Tensor]:
    """`(N, points)` samples at which to read each movement, and which of them are not padding.

    A short movement is read at every sample, and a long one at evenly spaced ones.
    """
    span = end - start
    longest = int(span.max()) if len(span) else 0
    steps = torch.arange(min(_MOST_POINTS, longest + 1), device=span.device)
    spread_out = steps * span // (_MOST_POINTS - 1)
    return start + torch.where(span < _MOST_POINTS, steps.minimum(span), spread_out), steps <= span


def _correlations(courses: Tensor, is_inside: Tensor, channel: Tensor) -> Tensor:
    """`(N, 70)`: of each channel with the leading one."""
    averaging = (is_inside / is_inside.sum(1, keepdim=True))[:, None]
    centred = (courses - averaging @ courses).mul_(is_inside[..., None])
    lead = centred.gather(2, channel[:, None].expand(-1, courses.shape[1], 1))
    lengths = (centred.square().sum(1) * lead.square().sum(1)).sqrt()
    return (lead.mT @ centred)[:, 0] / lengths.clamp_min(1e-12)
