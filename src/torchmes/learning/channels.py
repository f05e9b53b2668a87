"""The learned spotter's inputs: groups of channels per row and half of the face, scaled by each video's noise."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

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
# Checkpoints were fitted with every number here, so none may change.
_MAD_TO_SD = 1.48  # of a normal distribution
_LEAST_NOISE_PD = 3e-4  # so that a motionless video is not divided by zero
_RANKS = [0, 1, 3, 6]  # of the regions, by size
_PULSE_REACHES_S = (0.13, 0.2, 0.33, 0.55, 0.9, 1.5)  # from an event's apex to its ends
_BLUR = 0.25  # of that reach
_SENSITIVITIES = (1.0, 2.0)
# Each input goes through asinh, which is linear up to about these sizes and logarithmic beyond.
_KNEE_SDS = 3
_KNEE_TURN, _KNEE_EYES_PD, _KNEE_PULSE_PD, _KNEE_EVENT_PD = 0.02, 0.01, 0.005, 0.01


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
    scaled = (flow / (_KNEE_SDS * _noise(stages, flow, half))).asinh().unflatten(1, (-1, len(MOVING), 2))
    return (scaled * _expressive(stages, half, MOVING)[:, None, :, None]).flatten(1)


def _head(stages: Stages, half: int) -> Tensor:
    """What passes for an expression: turns, head motion that was not explained, and the eyes."""
    batch = stages.batch
    error = _centred(stages, batch.joined(lambda motion: motion.head_error))
    turn = _centred(stages, batch.joined(lambda motion: motion.head[:, :, 3].norm(dim=-1)))
    eyes = _centred(stages, batch.joined(lambda motion: motion.local[:, :, EYES].mean(2)))
    return torch.cat((error / _noise(stages, error, half), turn / _KNEE_TURN, eyes / _KNEE_EYES_PD), 1).asinh()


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
    zone, columns = stages.default.halves[half], []
    traces, stretches = zone.traces, zone.traces.stretches
    for reach_s in _PULSE_REACHES_S:
        reach = (reach_s * stages.batch.rate_hz).round().long()
        blur = (_BLUR * reach_s * stages.batch.rate_hz).round().long()
        around = stretches.shifted(-blur), stretches.shifted(blur)
        smooth = traces.mean(*around)
        doubt = traces.mean_squared_doubt(*around).clamp_min(0).sqrt()

        out = smooth - smooth[stretches.shifted(-reach)]
        back = smooth - smooth[stretches.shifted(reach)]
        height = out.minimum(back)
        move = (smooth[stretches.shifted(2 * blur)] - smooth[stretches.shifted(-2 * blur)]).abs()
        noise = _noise(stages, (out + back) / 2, half)
        uncertainty = noise.hypot(doubt / _KNEE_SDS)

        tallest = (height / noise).amax(1, keepdim=True)
        clearest, action = (height / uncertainty).max(1, keepdim=True)
        largest_move = (move / uncertainty).amax(1, keepdim=True)
        columns += [(in_sds / _KNEE_SDS).asinh() for in_sds in (tallest, clearest, largest_move)]
        columns.append((height.gather(1, action) / _KNEE_PULSE_PD).asinh())
    return torch.cat(columns, 1) * ~zone.busy[:, None]


def _proposals(stages: Stages, half: int) -> Tensor:
    """The default spotter's events, as it is and when made more sensitive. Where they nest, the shortest shows."""
    batch, parts = stages.batch, []
    for sensitivity in _SENSITIVITIES:
        found = stages.default.in_half(half, DefaultRules(sensitivity=sensitivity))
        found = found.where((found.end - found.start).argsort(stable=True))
        lengths = found.end - found.start + 1
        inside = Ragged(lengths, int(lengths.sum()))
        rows, row_of = (found.start[inside.owner] + inside.position).unique(return_inverse=True)
        shown = group_reduce(inside.owner, row_of, len(rows), "amin")

        size = found.size_pd
        whole = (
            torch.ones_like(size),
            found.is_macro,
            found.extent > 0,
            found.score.log(),
            (size / _KNEE_EVENT_PD).asinh(),
        )
        reaches = torch.stack((rows - found.start[shown], found.end[shown] - rows), 1) + 0.5
        part = size.new_zeros(len(batch), len(whole) + 2)
        part[rows, :2] = (reaches * GRID_HZ / batch.rate_hz[rows, None] / USUAL_REACH).log().float()
        part[rows, 2:] = torch.stack(whole, 1)[shown]
        parts.append(part)
    return torch.cat(parts, 1)


class Group(NamedTuple):
    """Input channels that belong together."""

    channels: int
    make: Callable[[Stages, int], Tensor]
    """Gives them as `(T, channels)`, for one of `HALVES`."""


GROUPS = {
    "flow": Group(4 * len(MOVING), _flow),
    "head": Group(8, _head),
    "m_pattern": Group(2 * (len(_RANKS) + len(State)), _m_pattern),
    "signed": Group(4 * len(_PULSE_REACHES_S), _signed),
    "proposals": Group(7 * len(_SENSITIVITIES), _proposals),
}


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
        parts = [GROUPS[name].make(stages, half) for name in groups]
        halves.append(torch.cat([*parts, usable], 1) * usable)
    return torch.stack(halves, 1).cpu()
