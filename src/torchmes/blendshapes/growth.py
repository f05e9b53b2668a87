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

# These were chosen on pulses planted in real logs. A side of a peak ends within `_FOOT` of its whole drop, or where
# it is well down and its slope has fallen to `_KNEE` of its steepest.
_FOOT = 0.08
_KNEE = 0.2
_SLOPE_S = 0.045  # over which a slope is measured
_DOWN_OF_SHALLOWER, _DOWN_OF_OWN = 0.6, 0.25  # well down: these shares of the shallower side's drop, and of its own
_HOLD_FOOT = 0.15  # a held expression lasts while it is above this share of its top
_SAME_IOU = 0.4  # movements of two channels that overlap this much are one

_LONGEST_HOLD_S = 60  # the baseline takes anything longer for rest
_CHUNK_PEAKS = 2**14  # keeps temporary tensors small


class Movements(NamedTuple):
    """`(N,)` each. Places are the log's samples."""

    channel: Tensor
    """The channel that leads the movement."""
    start: Tensor
    apex: Tensor
    end: Tensor
    height: Tensor
    """How far that channel's weight rises."""

    def where(self, keep: Tensor) -> "Movements":
        """Those that `keep` selects, which holds flags or places."""
        return Movements(*(part[keep] for part in self))

    @staticmethod
    def joined(parts: Iterable["Movements"]) -> "Movements":
        """All of `parts`, one after another."""
        return Movements(*map(torch.cat, zip(*parts, strict=True)))

    def cut_off(self, layout: Ragged) -> tuple[Tensor, Tensor]:
        """Whether each starts at the start of its stretch in `layout`, and whether it ends at that stretch's end."""
        return self.start == layout.first[self.apex], self.end == layout.last[self.apex]


def pulses(log: Blendshapes, layout: Ragged, values: Tensor, active: Tensor, least: Tensor, rules: Rules) -> Movements:
    """Brief movements: the peaks near TRM's activity, each grown down both its sides.

    Args:
        log: For its rate.
        layout: Its stretches.
        values: `(C, T)` weights. The result's channels count among these.
        active: `(C, T)` bool: where TRM's energy is above its threshold.
        least: `(C,)`: a pulse rises by more than this.
        rules: The spotter's.
    """
    last = values.shape[1] - 1
    channel, apex = _local_maxima(values, log.samples(rules.shortest_s / 2))
    near = log.samples(rules.energy_window_s)
    channel_start = channel * values.shape[1]  # in the flattened flags
    window = channel_start + (apex - near).clamp_min(0), channel_start + (apex + near).clamp_max(last)
    is_high = values[channel, apex] - values.amin(1)[channel] > least[channel]
    is_lively = is_high & touches(*window, active.flatten())

    chunks = zip(channel[is_lively].split(_CHUNK_PEAKS), apex[is_lively].split(_CHUNK_PEAKS), strict=True)
    found = Movements.joined(_grown(log, layout, values, *chunk, rules) for chunk in chunks)
    return found.where(found.height > least[found.channel])


def holds(log: Blendshapes, layout: Ragged, residual: Tensor, active: Tensor, least: Tensor) -> Movements:
    """Movements of any length: the runs of samples over which a channel stays above its rest.

    Args:
        log: For its rate.
        layout: Its stretches.
        residual: `(C, T)` weights less their rest. The result's channels count among these.
        active: `(C, T)` bool: where TRM's energy is above its threshold. A hold must touch that.
        least: `(C,)`: how far a hold moves at least.
    """
    length = residual.shape[1]
    is_up = residual > least[:, None] / 2
    opens_run = is_up & ~F.pad(is_up, (1, -1))
    opens_run[:, layout.starts] = is_up[:, layout.starts]

    # The samples that are up, by their places in the flattened residuals.
    places = is_up.flatten().nonzero()[:, 0]
    heights = residual.flatten()[places]
    run = opens_run.flatten()[places].cumsum(0) - 1
    runs = int(opens_run.sum())
    top = group_reduce(heights, run, runs, "amax")
    in_body = heights >= _HOLD_FOOT * top[run]
    at_top = heights == top[run]
    first = group_reduce(places[in_body], run[in_body], runs, "amin")
    last = group_reduce(places[in_body], run[in_body], runs, "amax")

    channel = first // length
    apex = group_reduce(places[at_top], run[at_top], runs, "amin") % length
    start = (first % length - 1).maximum(layout.first[apex])
    end = (last % length + 1).minimum(layout.last[apex])
    foot = residual[channel, start].minimum(residual[channel, end]).clamp_min(0)
    height = top - foot
    has_moved = (height >= least[channel]) & touches(first, last, active.flatten())
    is_bounded = end - start <= log.samples(_LONGEST_HOLD_S)
    return Movements(channel, start, apex, end, height).where(has_moved & is_bounded)


def leading(found: Movements, rank: Tensor) -> Movements:
    """One movement for each group of `found` that are the same, in order of time.

    Two are the same if they largely coincide, or if one holds the other's peak in one channel. The one with the
    higher `rank`, `(N,)`, stays.
    """
    channel, start, apex, end, _ = found

    def holds_peak(outer: Tensor, inner: Tensor) -> Tensor:
        return (apex[inner] > start[outer]) & (apex[inner] < end[outer])

    a, b = overlapping_pairs(start, end)
    share_peak = (channel[a] == channel[b]) & (holds_peak(a, b) | holds_peak(b, a))
    coincide = iou(start[a], end[a], start[b], end[b]) >= _SAME_IOU
    is_same = share_peak | coincide
    earlier = a[is_same].minimum(b[is_same])
    later = a[is_same].maximum(b[is_same])
    stays = torch.ones_like(apex, dtype=torch.bool)
    stays[torch.where(rank[earlier] >= rank[later], later, earlier)] = False
    found = found.where(stays)
    return found.where(found.apex.argsort(stable=True))


def _local_maxima(values: Tensor, reach: int) -> tuple[Tensor, Tensor]:
    """The channel and sample of each peak that is the highest within `reach`. Most others are ripples."""
    inner = values[:, 1:-1]
    channel, apex = ((inner > values[:, :-2]) & (inner >= values[:, 2:])).nonzero(as_tuple=True)
    apex = apex + 1
    for step in range(2, reach + 1):
        before = values[channel, (apex - step).clamp_min(0)]
        after = values[channel, (apex + step).clamp_max(values.shape[1] - 1)]
        is_highest = values[channel, apex] >= before.maximum(after)
        channel, apex = channel[is_highest], apex[is_highest]
    return channel, apex


def _grown(log: Blendshapes, layout: Ragged, values: Tensor, channel: Tensor, apex: Tensor, rules: Rules) -> Movements:
    """A side ends near its lowest point, or where, well down, it levels off: a real face rests on no flat line."""
    ahead = log.samples(_SLOPE_S)
    steps = torch.arange(log.samples(rules.longest_s) + ahead + 1, device=values.device)
    # From here on, tensors are (2 sides, N peaks, steps away from the apex).
    samples = apex[:, None] + torch.stack((-steps, steps))[:, None]
    samples = samples.clamp(layout.first[apex, None], layout.last[apex, None])
    drop = values[channel, apex, None] - values[channel[:, None], samples]
    is_own_slope = (drop < 0).cumsum(2) == 0  # beyond a higher point lies another peak's
    drop = drop * is_own_slope
    depth = drop.amax(2, keepdim=True)
    slope = drop[..., ahead:] - drop[..., :-ahead]
    drop = drop[..., :-ahead]

    at_foot = drop >= (1 - _FOOT) * depth
    is_well_down = drop >= (_DOWN_OF_SHALLOWER * depth.amin(0)).maximum(_DOWN_OF_OWN * depth)
    levels_off = slope <= _KNEE * slope.cummax(2).values
    is_done = at_foot | (is_well_down & levels_off)
    is_done[..., -1] = True
    reach = is_done.byte().argmax(2, keepdim=True)
    start, end = samples.gather(2, reach)[..., 0]
    rise = drop.gather(2, reach)[0, :, 0]
    return Movements(channel, start, apex, end, rise)
