"""The learned spotter's inputs: groups of channels per row and half of the face, scaled by each video's noise."""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.errors import SettingsError
from torchmes.face.regions import EXPRESSIVE, EYES, HALF_POINTS, HALVES, MOVING
from torchmes.motion.states import State
from torchmes.signal.ragged import Ragged, group_reduce
from torchmes.spotting.default.settings import DefaultRules
from torchmes.spotting.paper.settings import PaperRules
from torchmes.spotting.stages import Stages

GRID_HZ = 30
"""Networks see every video at this rate."""
USUAL_REACH = 6
"""From a row to its event's end, in rows of the grid. Reaches are given as logarithms of their ratio to it."""
_MAD_TO_SD = 1.48
_LEAST_NOISE_PD = 3e-4
_RANKS = [0, 1, 3, 6]
_PULSE_REACHES_S = (0.13, 0.2, 0.33, 0.55, 0.9, 1.5)
_SENSITIVITIES = (1.0, 2.0)


def _noise(stages: Stages, values: Tensor, half: int) -> Tensor:
    """`(T, C)`: each channel's usual size in each row's video, while that half of the face is seen."""
    layout = stages.batch.layout
    counted = stages.batch.paired.all(1) & (stages.visibility.halves[:, half] == 0)
    return (_MAD_TO_SD * layout.median(values.abs(), counted) + _LEAST_NOISE_PD)[layout.owner]


def _centred(stages: Stages, values: Tensor) -> Tensor:
    """`(T, L, ...)` to `(T, C)`, with each pair of frames at its middle row."""
    batch = stages.batch
    parts = [values[batch.layout.shifted(lag // 2), place] for place, lag in enumerate(batch.lags)]
    return torch.stack(parts, 1).flatten(1)


def _expressive(stages: Stages, half: int, regions: Sequence[int]) -> Tensor:
    """`(T, regions)` bool: where a region's quick movements may be an expression of this half, and no syllable."""
    in_half = torch.tensor([region in HALF_POINTS[half] for region in regions], device=stages.batch.device)
    return in_half & ~stages.default.halves[half].busy[:, None]


def _flow(stages: Stages, half: int) -> Tensor:
    """Each moving region's flow at both lags, less head motion."""
    flow = _centred(stages, stages.batch.joined(lambda motion: motion.local[:, :, MOVING]))
    scaled = (flow / (3 * _noise(stages, flow, half))).asinh().unflatten(1, (-1, len(MOVING), 2))
    return (scaled * _expressive(stages, half, MOVING)[:, None, :, None]).flatten(1)


def _head(stages: Stages, half: int) -> Tensor:
    """What passes for an expression: turns, head motion that was not explained, and the eyes."""
    batch = stages.batch
    error = _centred(stages, batch.joined(lambda motion: motion.head_error))
    turn = _centred(stages, batch.joined(lambda motion: motion.head[:, :, 3].norm(dim=-1)))
    eyes = _centred(stages, batch.joined(lambda motion: motion.local[:, :, EYES].mean(2)))
    return torch.cat((error / _noise(stages, error, half), turn / 0.02, eyes / 0.01), 1).asinh()


def _m_pattern(stages: Stages, half: int) -> Tensor:
    """The paper's curves, by rank and not by region, so that every region teaches the same; and its frame states."""
    rules = PaperRules()
    kinds = list(stages.paper.kinds(rules))
    curves = torch.stack([stages.paper.curves(lag, limits, rules).values[EXPRESSIVE].T for lag, limits in kinds], 1)
    states = torch.stack([stages.paper.classified(lag, rules.states).states for lag, _ in kinds], 1)
    relative = (curves.flatten(1) / _noise(stages, curves.flatten(1), half)).view_as(curves)
    # All other regions look as they do at rest.
    relative = relative.where(_expressive(stages, half, range(EXPRESSIVE.stop))[:, None], relative.clamp_max(1))
    ranked = relative.sort(descending=True).values[..., _RANKS].asinh() - 1
    return _centred(stages, torch.cat((ranked, F.one_hot(states.long(), len(State)).float()), 2))


def _signed(stages: Stages, half: int) -> Tensor:
    """Signed M-patterns: at several durations, the action that goes out and back most clearly, and the largest move."""
    zone, parts = stages.default.halves[half], []
    traces, stretches = zone.traces, zone.traces.stretches
    for reach_s in _PULSE_REACHES_S:
        reach, blur = ((share * reach_s * stages.batch.rate_hz).round().long() for share in (1, 0.25))
        around = stretches.shifted(-blur), stretches.shifted(blur)
        smooth, unsure = traces.mean(*around), traces.mean_squared_doubt(*around).clamp_min(0).sqrt()
        out, back = (smooth - smooth[stretches.shifted(by)] for by in (-reach, reach))
        noise, height = _noise(stages, (out + back) / 2, half), out.minimum(back)
        clearest, action = (height / noise.hypot(unsure / 3)).max(1, keepdim=True)
        move = smooth[stretches.shifted(2 * blur)] - smooth[stretches.shifted(-2 * blur)]
        columns = (height / noise).amax(1, True), clearest, (move.abs() / noise.hypot(unsure / 3)).amax(1, True)
        parts += [(column / 3).asinh() for column in columns] + [(height.gather(1, action) / 0.005).asinh()]
    return torch.cat(parts, 1) * ~zone.busy[:, None]


def _proposals(stages: Stages, half: int) -> Tensor:
    """The default spotter's events, as it is and when made more sensitive. Where they nest, the shortest shows."""
    batch, parts = stages.batch, []
    for sensitivity in _SENSITIVITIES:
        found = stages.default.in_half(half, DefaultRules(sensitivity=sensitivity))
        found = found.where((found.end - found.start).argsort(stable=True))
        inside = Ragged(lengths := found.end - found.start + 1, int(lengths.sum()))
        rows, row_of = (found.start[inside.owner] + inside.position).unique(return_inverse=True)
        shown = group_reduce(inside.owner, row_of, len(rows), "amin")

        size = found.size_pd
        whole = (torch.ones_like(size), found.is_macro, found.extent > 0, found.score.log(), (size / 0.01).asinh())
        reaches = torch.stack((rows - found.start[shown], found.end[shown] - rows), 1) + 0.5
        part = size.new_zeros(len(batch), len(whole) + 2)
        part[rows, :2] = (reaches * GRID_HZ / batch.rate_hz[rows, None] / USUAL_REACH).log().float()
        part[rows, 2:] = torch.stack(whole, 1)[shown]
        parts.append(part)
    return torch.cat(parts, 1)


GROUPS: dict[str, tuple[int, Callable[[Stages, int], Tensor]]] = {
    "flow": (4 * len(MOVING), _flow),
    "head": (8, _head),
    "m_pattern": (2 * (len(_RANKS) + len(State)), _m_pattern),
    "signed": (4 * len(_PULSE_REACHES_S), _signed),
    "proposals": (7 * len(_SENSITIVITIES), _proposals),
}
"""Each group's number of channels, and what makes them for one of `HALVES`."""


def channels(stages: Stages, groups: Sequence[str]) -> Tensor:
    """`(T, 2, C)` on the CPU, for each of `HALVES`. A last channel is 1 where that half is seen; elsewhere all are 0.

    Args:
        stages: Of the videos.
        groups: Names from `GROUPS`.
    """
    if len(stages.batch.lags) != 2:
        raise SettingsError("a learned spotter needs both lags; set extraction.macro_lag_s")
    halves = []
    for half in range(len(HALVES)):
        usable = (stages.visibility.halves[:, half] == 0)[:, None]
        halves.append(torch.cat([*(GROUPS[name][1](stages, half) for name in groups), usable], 1) * usable)
    return torch.stack(halves, 1).cpu()
