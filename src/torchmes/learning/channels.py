"""The learned spotter's inputs: groups of channels per row, each scaled by its own video's noise."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.errors import SettingsError
from torchmes.face.regions import EYES, MOVING
from torchmes.features.named import features_of
from torchmes.motion.states import State
from torchmes.settings import Settings
from torchmes.signal.ragged import Ragged, RunningMean
from torchmes.spotting.run import Spotter

GRID_HZ = 30
"""Networks see every video at this rate."""
USUAL_REACH = 6
"""From a row to its event's end, in rows of the grid. Reaches are given as logarithms of their ratio to it."""
_LEAST_NOISE_PD = 3e-4
_RANKS = [0, 1, 3, 6]
_PULSE_REACHES_S = (0.13, 0.2, 0.33, 0.55, 0.9, 1.5)
_SENSITIVITIES = (1.0, 2.0)


def _noise(spotter: Spotter, values: Tensor) -> Tensor:
    """`(T, C)`: each channel's usual size in each row's video."""
    layout, counted = spotter.batch.layout, spotter.batch.paired.all(1) & (spotter.hidden == 0)
    return (1.48 * layout.median(values.abs(), counted) + _LEAST_NOISE_PD)[layout.owner]


def _centred(spotter: Spotter, values: Tensor) -> Tensor:
    """`(T, L, ...)` to `(T, C)`, with each pair of frames at its middle row."""
    batch = spotter.batch
    parts = [values[batch.layout.shifted(lag // 2), place] for place, lag in enumerate(batch.lags)]
    return torch.stack(parts, 1).flatten(1)


def _flow(spotter: Spotter) -> Tensor:
    """Each moving region's flow at both lags, less head motion."""
    flow = _centred(spotter, spotter.batch.joined(lambda motion: motion.local[:, :, MOVING]))
    return (flow / (3 * _noise(spotter, flow))).asinh()


def _head(spotter: Spotter) -> Tensor:
    """What passes for an expression: turns, head motion that was not explained, and the eyes."""
    batch = spotter.batch
    error = _centred(spotter, batch.joined(lambda motion: motion.head_error))
    turn = _centred(spotter, batch.joined(lambda motion: motion.head[:, :, 3].norm(dim=-1)))
    eyes = _centred(spotter, batch.joined(lambda motion: motion.local[:, :, EYES].mean(2)))
    return torch.cat((error / _noise(spotter, error), turn / 0.02, eyes / 0.01), 1).asinh()


def _m_pattern(spotter: Spotter) -> Tensor:
    """The paper's curves, by rank and not by region, so that every region teaches the same; and its frame states."""
    named = features_of(spotter, Settings())
    curves, states = (
        torch.cat([one[name] for one in named]).to(spotter.batch.device) for name in ("m_pattern", "states")
    )
    relative = (curves.flatten(1) / _noise(spotter, curves.flatten(1))).view_as(curves)
    ranked = relative.sort(descending=True).values[..., _RANKS].asinh() - 1
    return _centred(spotter, torch.cat((ranked, F.one_hot(states.long(), len(State)).float()), 2))


def _signed(spotter: Spotter) -> Tensor:
    """Signed M-patterns: at several durations, the action that goes out and back most clearly, and the largest move."""
    traces, parts = spotter.default.traces, []
    layout, mean = spotter.batch.layout, RunningMean(traces.actions)
    doubt = RunningMean(traces.doubt.square())
    for reach_s in _PULSE_REACHES_S:
        reach, blur = ((share * reach_s * spotter.batch.rate_hz).round().long() for share in (1, 0.25))
        around = layout.shifted(-blur), layout.shifted(blur)
        smooth, unsure = mean(*around), doubt(*around).clamp_min(0).sqrt()
        out, back = (smooth - smooth[layout.shifted(by)] for by in (-reach, reach))
        noise, height = _noise(spotter, (out + back) / 2), out.minimum(back)
        clearest, action = (height / noise.hypot(unsure / 3)).max(1, keepdim=True)
        move = smooth[layout.shifted(2 * blur)] - smooth[layout.shifted(-2 * blur)]
        columns = (height / noise).amax(1, True), clearest, (move.abs() / noise.hypot(unsure / 3)).amax(1, True)
        parts += [(column / 3).asinh() for column in columns] + [(height.gather(1, action) / 0.005).asinh()]
    return torch.cat(parts, 1)


def _proposals(spotter: Spotter) -> Tensor:
    """The signed M-patterns that the default spotter picks, as it is and when made more sensitive."""
    batch, parts = spotter.batch, []
    for sensitivity in _SENSITIVITIES:
        found = spotter.default(replace(Settings().default, sensitivity=sensitivity))
        lengths = found.end - found.start + 1
        inside = Ragged(lengths, int(lengths.sum()))
        rows, size = found.start[inside.owner] + inside.position, found.vectors.norm(dim=2).amax(1)
        whole = (torch.ones_like(size), found.is_macro, found.extent > 0, found.score.log(), (size / 0.01).asinh())
        reaches = torch.stack((inside.position, lengths[inside.owner] - 1 - inside.position), 1) + 0.5
        part = size.new_zeros(len(batch), len(whole) + 2)
        part[rows, :2] = (reaches * GRID_HZ / batch.rate_hz[rows, None] / USUAL_REACH).log().float()
        part[rows, 2:] = torch.stack(whole, 1)[inside.owner]
        parts.append(part)
    return torch.cat(parts, 1)


GROUPS: dict[str, tuple[int, Callable[[Spotter], Tensor]]] = {
    "flow": (4 * len(MOVING), _flow),
    "head": (8, _head),
    "m_pattern": (2 * (len(_RANKS) + len(State)), _m_pattern),
    "signed": (4 * len(_PULSE_REACHES_S), _signed),
    "proposals": (7 * len(_SENSITIVITIES), _proposals),
}
"""Each group's number of channels, and what makes them."""


def channels(spotter: Spotter, groups: Sequence[str]) -> Tensor:
    """`(T, C)` on the CPU. A last channel is 1 where the row could be analysed; elsewhere all are 0."""
    if len(spotter.batch.lags) != 2:
        raise SettingsError("a learned spotter needs both lags; set extraction.macro_lag_s")
    usable = (spotter.hidden == 0)[:, None]
    return (torch.cat([*(GROUPS[name][1](spotter) for name in groups), usable], 1) * usable).cpu()
