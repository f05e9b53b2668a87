"""Charts of a log's channels over a few moments: the BlendME paper's Figure 3."""

from bisect import bisect_right
from collections.abc import Sequence

import numpy as np

from torchmes.blendshapes.channels import CHANNELS, TABLE, observed
from torchmes.blendshapes.record import Blendshapes
from torchmes.report.svg import Figure, chart

_LEAST_CURVES = 5  # as in the paper; other channels that move fill up an event's own
_CURVES_PER_CHART = 12  # there are no more colours
# These were chosen by eye. Shares are of the largest weight in the chart.
_MARGIN_S = 0.45
_WIDTH_PX, _HEIGHT_PX = 460, 200
_STILL_SHARE = 0.05  # a channel that moves less fills up nothing
_SAME_SHARE = 0.02  # twins that never differ by more are one curve
_CLOSE_SHARE = 0.03  # curves this close for half of the event would hide each other
_FAMILIES = TABLE.family.tolist()


def channel_charts(log: Blendshapes, span_s: tuple[float, float, float], named: Sequence[str] = ()) -> list[Figure]:
    """The weights around a stretch of a log. There is one chart, unless more channels are named than it has colours.

    Args:
        log: It must have samples in the stretch.
        span_s: The stretch's onset, apex and offset, which are marked.
        named: Channels that must be shown, in this order. The others that move most are added, up to five curves.
    """
    onset_s, _, offset_s = span_s
    around = _around(log, onset_s, offset_s)
    event = log.between(onset_s, offset_s)
    during = slice(event.start - around.start, event.stop - around.start)
    weights = log.values[around].cpu().numpy().T  # (70, samples)
    own = [CHANNELS.index(name) for name in named]
    others = _liveliest(log, weights[:, during], besides=own)
    top = float(np.abs(weights[own + others[:_LEAST_CURVES]]).max(initial=0))

    groups: list[list[int]] = []
    for channel in own + others:
        twins = next((group for group in groups if _are_twins(weights, group[0], channel, top)), None)
        if twins:
            twins.append(channel)
        elif channel in own or len(groups) < _LEAST_CURVES:
            groups.append([channel])

    figures = []
    for first in range(0, len(groups), _CURVES_PER_CHART):
        shown = groups[first : first + _CURVES_PER_CHART]
        curves = {" = ".join(CHANNELS[channel] for channel in sorted(group)): weights[group[0]] for group in shown}
        title = "Further channels" if first else "Weights of the channels that move most"
        dashed = _hiding(curves, during, top)
        size = {"width": _WIDTH_PX, "height": _HEIGHT_PX}
        figures.append(chart(title, log.time_s[around], curves, span_s=span_s, dashed=dashed, **size))
    return figures


def _around(log: Blendshapes, onset_s: float, offset_s: float) -> slice:
    """The samples with a margin on each side. That ends at a gap, as a line across it would show a movement."""
    event = log.between(onset_s, offset_s)
    wanted = log.between(onset_s - _MARGIN_S, offset_s + _MARGIN_S)
    borders = [0, *log.lengths.cumsum(0).tolist()]
    start = borders[bisect_right(borders, event.start) - 1]
    stop = borders[bisect_right(borders, event.stop - 1)]
    return slice(max(wanted.start, start), min(wanted.stop, stop))


def _liveliest(log: Blendshapes, weights: np.ndarray, besides: list[int]) -> list[int]:
    """The channels that move, the observed ones first, and each kind by how far."""
    travel = np.ptp(weights, axis=1)
    is_observed = observed(log.tracker).numpy()
    moves = travel > _STILL_SHARE * travel[is_observed].max()
    in_order = np.lexsort((-travel, ~is_observed)).tolist()
    return [channel for channel in in_order if moves[channel] and channel not in besides]


def _are_twins(weights: np.ndarray, one: int, other: int, top: float) -> bool:
    return _FAMILIES[one] == _FAMILIES[other] and np.abs(weights[one] - weights[other]).max() <= _SAME_SHARE * top


def _hiding(curves: dict[str, np.ndarray], during: slice, top: float) -> list[str]:
    """The curves that run along an earlier one."""
    courses = np.stack(list(curves.values()))[:, during]
    is_close = np.abs(courses[:, None] - courses) <= _CLOSE_SHARE * top
    runs_along = np.tril(is_close.mean(2) >= 0.5, -1).any(1)
    return [name for name, hides in zip(curves, runs_along, strict=True) if hides]
