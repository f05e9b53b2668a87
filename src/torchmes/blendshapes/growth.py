"""From TRM's energy to movements with an onset and an offset. The paper does not give its rule for this."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.blendshapes.record import Blendshapes
from torchmes.blendshapes.settings import Rules
from torchmes.signal.intervals import iou, overlapping_pairs, touches
from torchmes.signal.ragged import Ragged, group_reduce

_FOOT = 0.08
_KNEE = 0.2
_SLOPE_S = 0.045
_HOLD_FOOT = 0.15
_LONGEST_HOLD_S = 60
_SAME_IOU = 0.4
_CHUNK_PEAKS = 2**14


class Movements(NamedTuple):
    """`(N,)` each, in samples. One channel leads a movement."""

    channel: Tensor
    start: Tensor
    apex: Tensor
    end: Tensor
    height: Tensor

    def where(self, keep: Tensor) -> "Movements":
        return Movements(*(part[keep] for part in self))

    @staticmethod
    def joined(parts: Iterable["Movements"]) -> "Movements":
        return Movements(*map(torch.cat, zip(*parts, strict=True)))


def pulses(log: Blendshapes, layout: Ragged, values: Tensor, active: Tensor, least: Tensor, rules: Rules) -> Movements:
    """The peaks of `(C, T)` values that are near `active` samples and rise by `least` `(C,)`, grown down each side."""
    length, near = values.shape[1], log.samples(rules.energy_window_s)
    channel, apex = ((values[:, 1:-1] > values[:, :-2]) & (values[:, 1:-1] >= values[:, 2:])).nonzero(as_tuple=True)
    apex = apex + 1
    for step in range(2, log.samples(rules.shortest_s / 2) + 1):  # most peaks are ripples beside a higher one
        before, after = (apex - step).clamp_min(0), (apex + step).clamp_max(length - 1)
        highest = values[channel, apex] >= values[channel, before].maximum(values[channel, after])
        channel, apex = channel[highest], apex[highest]
    row = channel * length
    lively = touches(row + (apex - near).clamp_min(0), row + (apex + near).clamp_max(length - 1), active.flatten())
    lively &= values[channel, apex] - values.amin(1)[channel] > least[channel]
    chunks = zip(channel[lively].split(_CHUNK_PEAKS), apex[lively].split(_CHUNK_PEAKS), strict=True)
    found = Movements.joined(_grown(log, layout, values, *chunk, rules) for chunk in chunks)
    return found.where(found.height > least[found.channel])


def _grown(log: Blendshapes, layout: Ragged, values: Tensor, channel: Tensor, apex: Tensor, rules: Rules) -> Movements:
    """A side ends near its lowest point, or where, well down, it levels off: a real face rests on no flat line."""
    ahead = log.samples(_SLOPE_S)
    steps = torch.arange(log.samples(rules.longest_s) + ahead + 1, device=values.device)
    at = (apex[:, None] + torch.stack((-steps, steps))[:, None]).clamp(
        layout.first[apex, None], layout.last[apex, None]
    )
    drop = values[channel, apex, None] - values[channel[:, None], at]  # (2, N, steps)
    drop = drop * ((drop < 0).cumsum(2) == 0)  # beyond a higher point lies another peak's slope
    depth = drop.amax(2, keepdim=True)
    slope, drop = drop[..., ahead:] - drop[..., :-ahead], drop[..., :-ahead]
    well_down = drop >= (0.6 * depth.amin(0)).maximum(0.25 * depth)
    done = (drop >= (1 - _FOOT) * depth) | (well_down & (slope <= _KNEE * slope.cummax(2).values))
    done[..., -1] = True
    reach = done.byte().argmax(2, keepdim=True)
    start, end = at.gather(2, reach)[..., 0]
    return Movements(channel, start, apex, end, drop.gather(2, reach)[0, :, 0])


def holds(log: Blendshapes, layout: Ragged, residual: Tensor, active: Tensor, least: Tensor) -> Movements:
    """Stretches of any length over which `(C, T)` residuals stay up, and in which they move by `least` `(C,)`."""
    length = residual.shape[1]
    up = residual > least[:, None] / 2
    opens = up & ~F.pad(up, (1, -1))
    opens[:, layout.starts] = up[:, layout.starts]
    at, flat = up.flatten().nonzero()[:, 0], residual.flatten()
    run, count, heights = opens.flatten()[at].cumsum(0) - 1, int(opens.sum()), flat[at]
    top = group_reduce(heights, run, count, "amax")
    body, summit = heights >= _HOLD_FOOT * top[run], heights == top[run]
    first, last = (group_reduce(at[body], run[body], count, how) for how in ("amin", "amax"))
    channel, apex = first // length, group_reduce(at[summit], run[summit], count, "amin") % length
    start, end = (first % length - 1).maximum(layout.first[apex]), (last % length + 1).minimum(layout.last[apex])
    height = top - residual[channel, start].minimum(residual[channel, end]).clamp_min(0)
    moved = (height >= least[channel]) & touches(first, last, active.flatten())
    return Movements(channel, start, apex, end, height).where(moved & (end - start <= log.samples(_LONGEST_HOLD_S)))


def leading(found: Movements, rank: Tensor) -> Movements:
    """In order of time. Of two movements that largely coincide, or share a channel's peak, the higher `rank` stays."""
    a, b = overlapping_pairs(found.start, found.end)
    channel, start, apex, end, _ = found
    holding = ((apex[a] > start[b]) & (apex[a] < end[b])) | ((apex[b] > start[a]) & (apex[b] < end[a]))
    shared = (holding & (channel[a] == channel[b])) | (iou(start[a], end[a], start[b], end[b]) >= _SAME_IOU)
    a, b = a[shared].minimum(b[shared]), a[shared].maximum(b[shared])
    stays = torch.ones_like(apex, dtype=torch.bool)
    stays[torch.where(rank[a] >= rank[b], b, a)] = False
    found = found.where(stays)
    return found.where(found.apex.argsort(stable=True))
