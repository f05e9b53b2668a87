"""What the criteria of section 4 look at, for every candidate at once."""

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

_BLINK_MARGIN_S = 0.05
_BLINK_STEP_S = 0.03
_MOST_POINTS = 48
_CHUNK = 512


class Measures(NamedTuple):
    """`(N,)` each, of the leading channel, unless said otherwise."""

    amplitude: Tensor
    left_over: Tensor
    """How near to rest it comes just after the offset."""
    second_peak: Tensor
    """How far it turns back on its way up and down."""
    blink_speed: Tensor
    """Of the eyelids, per second."""
    rival: Tensor
    """The largest movement of any observed channel meanwhile. Those that move with it count half."""
    pattern: Tensor
    """`(N, 70)`: every channel's change from rest at the apex."""
    coherent: Tensor
    """`(N, 70)` bool."""


def measure(log: Blendshapes, found: Movements, baseline: Baseline, rules: Rules) -> Measures:
    layout, lag = log.layout, log.samples(_BLINK_STEP_S)
    lids = log.values[:, EYELIDS]
    speed = (lids - lids[layout.shifted(-lag)]).abs().amax(1) * (log.rate_hz / lag)
    speed = F.max_pool1d(speed[None], 2 * (margin := log.samples(_BLINK_MARGIN_S)) + 1, 1, margin)[0]
    order = (found.end - found.start).argsort()  # chunks of like length need little padding
    parts = [_measured(log, layout, speed, found.where(chunk), baseline, rules) for chunk in order.split(_CHUNK)]
    back = order.argsort()
    return Measures(*(torch.cat(part)[back] for part in zip(*parts, strict=True)))


def _measured(
    log: Blendshapes, layout: Ragged, lid_speed: Tensor, found: Movements, baseline: Baseline, rules: Rules
) -> Measures:
    values, device = log.values, log.values.device
    channel, start, apex, end, _ = (part[:, None] for part in found)
    # Short movements are read at every sample, and long ones at evenly spaced ones.
    span = end - start
    steps = torch.arange(min(_MOST_POINTS, 1 + int(span.max()) if len(span) else 1), device=device)
    inside = steps <= span
    at = start + torch.where(span < _MOST_POINTS, steps.minimum(span), steps * span // (_MOST_POINTS - 1))
    beyond = torch.arange(log.samples(rules.return_s) + 1, device=device)
    before, after = (start - beyond).maximum(layout.first[apex]), (end + beyond).minimum(layout.last[apex])
    rest = baseline.levels[baseline.block_of(found.apex)]
    if rules.rest == "local":
        rest = torch.where(start > layout.first[apex], values[before].mean(1), rest)
    pattern, shapes, lead = values[found.apex] - rest, values[at], values[at, channel]
    amplitude, extent = pattern.gather(1, channel), shapes.amax(1) - shapes.amin(1)

    weight = (inside / inside.sum(1, keepdim=True))[:, None]
    shapes = (shapes - weight @ shapes).mul_(inside[..., None])
    own = shapes.gather(2, channel[:, None].expand(-1, len(steps), 1))
    correlation = (own.mT @ shapes)[:, 0] / (shapes.square().sum(1) * own.square().sum(1)).sqrt().clamp_min(1e-12)
    together = correlation >= rules.least_correlation
    coherent = together & (pattern >= (rules.least_share * amplitude).maximum(rules.least_sds * baseline.sd))
    turning = lead.diff(dim=1).abs().sum(1) - (2 * lead.amax(1) - lead[:, 0] - lead[:, -1])
    return Measures(
        amplitude[:, 0],
        (values[after, channel] - rest.gather(1, channel)).abs().amin(1),
        turning / 2,
        lid_speed[at].amax(1),
        (extent * torch.where(together, 0.5, 1) * observed(log.tracker).to(device)).amax(1),
        pattern,
        (coherent & EXPRESSIVE.to(device)).scatter(1, channel, True),
    )
