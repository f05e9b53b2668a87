"""Signed M-patterns: an action's trace goes out, and comes back."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from torchmes.spotting.default.scales import LEAST_RETURN, MOVE_STEPS, PULSE_STEPS, Scale
from torchmes.spotting.default.settings import DefaultRules
from torchmes.spotting.found import END_NOT_SEEN, NO_RETURN, START_NOT_SEEN, WHOLE

_MOVE_FLOORS_PD = {2: 0.008, 6.5: 0.012}  # by the scales at which single moves are sought
_LONE_MOVE_FACTOR = 1.4
_LONGEST_FAINT_CUT_OFF_S = 10  # over longer, a faint action may have faded unseen
_RETURNS_TRIED = 6
_SCORE_POWER = 2
# Under a half each, so that a move and its return together outweigh the two apart.
_CUT_OFF_WEIGHT, _NO_RETURN_WEIGHT = 0.35, 0.1


class Candidates(NamedTuple):
    """Rows at which an action is at rest `before`, at its top from `top_first` to `top_last`, and at rest `after`."""

    action: Tensor
    before: Tensor
    top_first: Tensor
    top_last: Tensor
    after: Tensor
    score: Tensor
    """Its size over the least that counts there."""
    weight: Tensor
    """How much movement it explains, for choosing between candidates that overlap."""
    extent: Tensor

    def where(self, keep: Tensor) -> "Candidates":
        return Candidates(*(part[keep] for part in self))

    @classmethod
    def joined(cls, parts: Sequence["Candidates"]) -> "Candidates":
        return cls(*map(torch.cat, zip(*parts, strict=True)))


def _made(
    scale: Scale, action: Tensor, rows: tuple[Tensor, ...], score: Tensor, energy: Tensor, extent: int = WHOLE
) -> Candidates:
    weight = energy * scale.traces.zone.spread.to(score)[action] * score.clamp_min(0) ** _SCORE_POWER
    before, top_first, top_last, after = rows
    return Candidates(
        action, before, top_first, top_last.maximum(top_first), after, score, weight, torch.full_like(action, extent)
    )


def find_candidates(scales: Sequence[Scale], rules: DefaultRules, rate_hz: Tensor) -> Candidates:
    least, parts = 1 / rules.sensitivity, []
    for scale in scales:
        parts.append(_pulses(scale, least))
        if scale.step in _MOVE_FLOORS_PD:
            out, back = _moves(scale, scale.change, least), _moves(scale, -scale.change, least)
            parts += [_holds(scale, out, back, rules, rate_hz), *_lone_moves(scale, out, back, rules, rate_hz)]
    candidates = Candidates.joined(parts)
    return candidates.where(candidates.score >= least)


def _pulses(scale: Scale, least: float) -> Candidates:
    """Out and back within the scale. Asking for both ways cancels drift, so these can be faint."""
    heights = scale.pulse_heights
    index, action = scale.peaks(heights, least * scale.usual_limit)
    height, top = heights[index, action], scale.rows[index]
    score = height / scale.limit(index, action)
    at_edge = scale.neighbour(index, PULSE_STEPS) - scale.neighbour(index, -PULSE_STEPS) < 2 * PULSE_STEPS
    score /= 1 + 0.8 * at_edge  # a stretch's end has nothing to be averaged with
    return _made(
        scale,
        action,
        (scale.row(index, -PULSE_STEPS - 1), top, top, scale.row(index, PULSE_STEPS + 1)),
        score,
        height.square(),
    )


class _Moves(NamedTuple):
    at: Tensor
    action: Tensor
    size: Tensor
    limit: Tensor


def _moves(scale: Scale, change: Tensor, least: float) -> _Moves:
    """Where a trace rises, by action and then by time."""
    usual = (2 * scale.usual_limit.square() + _MOVE_FLOORS_PD[scale.step] ** 2).sqrt()
    index, action = scale.peaks(change, least * usual)
    order = action.argsort(stable=True)
    index, action = index[order], action[order]
    # A move has the noise of its two ends, and nothing cancels a steady turn of the head.
    limit = (2 * scale.limit(index, action).square() + _MOVE_FLOORS_PD[scale.step] ** 2).sqrt()
    return _Moves(index, action, change[index, action], limit.hypot(scale.turn_doubt(index)))


def _holds(scale: Scale, out: _Moves, back: _Moves, rules: DefaultRules, rate_hz: Tensor) -> Candidates:
    """A move, and one of the next few that undo it."""
    following = torch.searchsorted(*(moves.action * scale.layout.total + moves.at for moves in (back, out)))
    tried = following[:, None] + torch.arange(_RETURNS_TRIED, device=following.device)
    i, j = (tried < len(back.at)).nonzero()[:, 0], tried[tried < len(back.at)]
    rise, fall = out.at[i], back.at[j]
    fits = (out.action[i] == back.action[j]) & (scale.layout.owner[rise] == scale.layout.owner[fall])
    fits &= (fall - rise >= 2 * MOVE_STEPS) & (
        scale.rows[fall] - scale.rows[rise] <= rules.longest_hold_s * rate_hz[scale.rows[rise]]
    )
    i, j, rise, fall, action = i[fits], j[fits], rise[fits], fall[fits], out.action[i[fits]]

    rows = (
        scale.row(rise, -MOVE_STEPS - 1),
        scale.row(rise, MOVE_STEPS),
        scale.row(fall, -MOVE_STEPS),
        scale.row(fall, MOVE_STEPS + 1),
    )
    top = scale.traces.mean(rows[1], rows[2], action)
    # By levels, so that a rise in two stages counts whole; bounded by the move, so that drift does not.
    up = (top - scale.values[scale.neighbour(rise, -MOVE_STEPS), action]).minimum(2 * out.size[i])
    down = (top - scale.values[scale.neighbour(fall, MOVE_STEPS), action]).minimum(2 * back.size[j])
    score = torch.minimum(up / out.limit[i], down / back.limit[j])
    return _made(scale, action, rows, score, up * down).where(up.minimum(down) > LEAST_RETURN * up.maximum(down))


def _lone_moves(scale: Scale, out: _Moves, back: _Moves, rules: DefaultRules, rate_hz: Tensor) -> Iterator[Candidates]:
    """A move whose other half was not seen. It starts an action, or ends the opposite one; the shorter is likelier."""
    stretches = scale.traces.stretches
    for moves in (out, back):
        at, before, after = (scale.row(moves.at, by) for by in (0, -MOVE_STEPS - 1, MOVE_STEPS + 1))
        score = moves.size / (_LONE_MOVE_FACTOR * moves.limit)
        energy = moves.size.square() * scale.traces.zone.commonness.to(score)[moves.action]
        if moves is out:
            yield _made(
                scale, moves.action, (before, after, after, after), score, _NO_RETURN_WEIGHT * energy, NO_RETURN
            )
        edge = (stretches.last if moves is out else stretches.first)[at]
        rows, extent = (
            ((before, after, edge, edge), END_NOT_SEEN)
            if moves is out
            else ((edge, edge, before, after), START_NOT_SEEN)
        )
        held_s = ((edge - at).abs() / rate_hz[at]).float()
        cut_off = _made(scale, moves.action, rows, score, _CUT_OFF_WEIGHT * energy / (1 + held_s) ** 0.3, extent)
        yield cut_off.where(held_s <= min(rules.longest_cut_off_s, _LONGEST_FAINT_CUT_OFF_S))
