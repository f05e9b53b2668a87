"""Signed M-patterns: an action's trace goes out, and comes back."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from torchmes.spotting.default.pulses import LEAST_RETURN, MOVE_STEPS, PULSE_STEPS
from torchmes.spotting.default.scales import STEPS, Scales
from torchmes.spotting.default.settings import DefaultRules
from torchmes.spotting.found import END_NOT_SEEN, NO_RETURN, START_NOT_SEEN, WHOLE, picked

# The scales at which single moves are sought, and the least move at each. Nothing cancels drift, so it exceeds a pulse.
_MOVE_FLOORS_PD = {2: 0.008, 6.5: 0.012}
_LONE_MOVE_FACTOR = 1.4  # a move without a return is half the evidence, so its limit grows by the root of two
_EDGE_FACTOR = 1.8  # of the limit at a stretch's end, which has nothing to be averaged with
_LONGEST_FAINT_CUT_OFF_S = 10  # over longer, a faint action may have faded unseen
_RETURNS_TRIED = 6  # a held expression may waver a few times before it ends
_SCORE_POWER = 2  # in a weight, so that a clear candidate beats a larger one that is doubtful
# Under a half each, so that a move and its return together outweigh the two apart.
_CUT_OFF_WEIGHT, _NO_RETURN_WEIGHT = 0.35, 0.1
_HELD_POWER = 0.3  # a cut-off candidate loses weight this slowly with its length, so the nearer edge wins


class Candidates(NamedTuple):
    """`(N,)` each: the rows where an action rests `before`, tops from `top_first` to `top_last`, and rests `after`."""

    action: Tensor
    """An index into the zone's actions."""
    before: Tensor
    top_first: Tensor
    top_last: Tensor
    after: Tensor
    score: Tensor
    """Its size over the least that counts there."""
    weight: Tensor
    """How much movement it explains, for choosing between candidates that overlap."""
    extent: Tensor
    """An index into `EXTENTS`."""

    def where(self, keep: Tensor) -> "Candidates":
        """Those that the mask or the indices `keep` pick."""
        return Candidates(*picked(self, keep))

    @classmethod
    def joined(cls, parts: Sequence["Candidates"]) -> "Candidates":
        """All of `parts`, in their order."""
        return cls(*map(torch.cat, zip(*parts, strict=True)))


class _Moves(NamedTuple):
    """Where traces go one way, by action and then by place."""

    place: Tensor
    action: Tensor
    size: Tensor
    limit: Tensor
    before: Tensor
    after: Tensor
    """The rows just outside each move."""


def find_candidates(scales: Scales, rules: DefaultRules) -> Candidates:
    """All that may be a faint expression at any of a zone's `scales`, under these `rules`. They overlap."""
    least_score = 1 / rules.sensitivity
    out = _moves(scales, least_score, way=1)
    back = _moves(scales, least_score, way=-1)
    kinds = (
        _pulses(scales, least_score),
        _holds(scales, out, back, rules),
        _unreturned(scales, out),
        _cut_off(scales, out, END_NOT_SEEN, rules),
        _cut_off(scales, back, START_NOT_SEEN, rules),
    )
    candidates = Candidates.joined(kinds)
    return candidates.where(candidates.score >= least_score)


def _made(
    scales: Scales, action: Tensor, rows: tuple[Tensor, ...], score: Tensor, energy: Tensor, extent: int = WHOLE
) -> Candidates:
    """`rows` are the four of `Candidates`, and `energy` is the squared size along the action."""
    before, top_first, top_last, after = rows
    points_moved = scales.traces.zone.spread.to(score)[action]
    weight = energy * points_moved * score.clamp_min(0) ** _SCORE_POWER
    extents = torch.full_like(action, extent)
    return Candidates(action, before, top_first, top_last.maximum(top_first), after, score, weight, extents)


def _pulses(scales: Scales, least_score: float) -> Candidates:
    """Out and back within the scale. Asking for both ways cancels drift, so these can be faint."""
    place, action, height = scales.pulses(least_score * scales.usual_limit)
    span = scales.layout.moved(place, PULSE_STEPS) - scales.layout.moved(place, -PULSE_STEPS)
    score = height / scales.limit(place, action)
    score = score.where(span == 2 * PULSE_STEPS, score / _EDGE_FACTOR)
    top = scales.rows[place]
    rows = scales.row(place, -PULSE_STEPS - 1), top, top, scales.row(place, PULSE_STEPS + 1)
    return _made(scales, action, rows, score, height.square())


def _moves(scales: Scales, least_score: float, way: int) -> _Moves:
    by_scale = torch.tensor([_MOVE_FLOORS_PD.get(step, torch.inf) for step in STEPS], device=scales.rows.device)
    floors = by_scale.repeat_interleave(len(scales.traces.videos))
    # A move has the noise of its two ends.
    usual_limit = (2 * scales.usual_limit.square() + floors[:, None].square()).sqrt()
    peaks = scales.moves(least_score * usual_limit, way)
    place, action, size = picked(peaks, peaks.action.argsort(stable=True))
    limit = (2 * scales.limit(place, action).square() + floors[scales.group(place)].square()).sqrt()
    limit = limit.hypot(scales.turn_doubt(place))  # nothing cancels a steady turn of the head
    return _Moves(place, action, size, limit, scales.row(place, -MOVE_STEPS - 1), scales.row(place, MOVE_STEPS + 1))


def _holds(scales: Scales, out: _Moves, back: _Moves, rules: DefaultRules) -> Candidates:
    """A move, and one of the next few that undo it."""
    rise, fall = _with_returns(scales, out, back, rules)
    top_first = scales.row(rise.place, MOVE_STEPS)
    top_last = scales.row(fall.place, -MOVE_STEPS)
    top = scales.traces.mean(top_first, top_last, rise.action)
    level_before = scales.values[scales.layout.moved(rise.place, -MOVE_STEPS), rise.action]
    level_after = scales.values[scales.layout.moved(fall.place, MOVE_STEPS), rise.action]
    # By levels, so that a rise in two stages counts whole; bounded by the move, so that drift does not.
    up = (top - level_before).minimum(2 * rise.size)
    down = (top - level_after).minimum(2 * fall.size)
    score = torch.minimum(up / rise.limit, down / fall.limit)
    holds = _made(scales, rise.action, (rise.before, top_first, top_last, fall.after), score, up * down)
    return holds.where(up.minimum(down) > LEAST_RETURN * up.maximum(down))


def _with_returns(scales: Scales, out: _Moves, back: _Moves, rules: DefaultRules) -> tuple[_Moves, _Moves]:
    """Pairs of a move out and a later move back, of one action in one stretch at one scale."""
    places = scales.layout.total
    following = torch.searchsorted(back.action * places + back.place, out.action * places + out.place)
    tried = following[:, None] + torch.arange(_RETURNS_TRIED, device=following.device)
    of_out, later = (tried < len(back.place)).nonzero().unbind(1)
    of_back = following[of_out] + later

    rise, fall = out.place[of_out], back.place[of_back]
    same_trace = (out.action[of_out] == back.action[of_back]) & (fall <= scales.layout.last[rise])
    held_rows = scales.rows[fall] - scales.rows[rise]
    longest_rows = rules.longest_hold_s * scales.traces.rate_hz[scales.rows[rise]]
    fits = same_trace & (fall - rise >= 2 * MOVE_STEPS) & (held_rows <= longest_rows)
    of_out, of_back = picked((of_out, of_back), fits)
    return _Moves(*picked(out, of_out)), _Moves(*picked(back, of_back))


def _alone(scales: Scales, moves: _Moves) -> tuple[Tensor, Tensor]:
    """The score and energy of moves whose other half was not seen. Each starts an action, or ends the opposite one."""
    score = moves.size / (_LONE_MOVE_FACTOR * moves.limit)
    commonness = scales.traces.zone.commonness.to(score)[moves.action]
    return score, moves.size.square() * commonness


def _unreturned(scales: Scales, out: _Moves) -> Candidates:
    """The rise of an action that is never seen to end."""
    score, energy = _alone(scales, out)
    rows = out.before, out.after, out.after, out.after
    return _made(scales, out.action, rows, score, _NO_RETURN_WEIGHT * energy, NO_RETURN)


def _cut_off(scales: Scales, moves: _Moves, extent: int, rules: DefaultRules) -> Candidates:
    """An action that lasts from its move to the end of the stretch, or from the start of the stretch to its move."""
    stretches, row = scales.traces.stretches, scales.rows[moves.place]
    if extent == END_NOT_SEEN:
        edge = stretches.last[row]
        rows = moves.before, moves.after, edge, edge
    else:
        edge = stretches.first[row]
        rows = edge, edge, moves.before, moves.after
    held_s = ((edge - row).abs() / scales.traces.rate_hz[row]).float()
    score, energy = _alone(scales, moves)
    cut_off = _made(scales, moves.action, rows, score, _CUT_OFF_WEIGHT * energy / (1 + held_s) ** _HELD_POWER, extent)
    return cut_off.where(held_s <= min(rules.longest_cut_off_s, _LONGEST_FAINT_CUT_OFF_S))
