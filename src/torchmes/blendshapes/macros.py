"""Macro-expressions: pulses that outgrow a micro-expression, and expressions that are held. The paper has none."""

import torch
from torch import Tensor

from torchmes.blendshapes.baseline import Baseline
from torchmes.blendshapes.channels import observed
from torchmes.blendshapes.criteria import least_amplitudes
from torchmes.blendshapes.growth import Movements, holds
from torchmes.blendshapes.record import Blendshapes
from torchmes.blendshapes.settings import Rules
from torchmes.signal.intervals import covered, heaviest_disjoint, touches

OUTGROWN = ("too large", "too long")
"""The reasons for which a pulse may be a macro-expression instead."""
_UNFIT = ("blink", "not directly observed", "too short", "no return to baseline", "cut off")
_FADING_PARTS = 8  # an eighth at each end may overlap another, as one expression fades while the next begins


def find_macros(
    log: Blendshapes, peaks: Movements, failed: dict[str, Tensor], active: Tensor, baseline: Baseline, rules: Rules
) -> Movements:
    """A log's macro-expressions, in order of time. Where they overlap, the larger and longer stay.

    Args:
        log: The smoothed log.
        peaks: The candidates for micro-expressions.
        failed: Why those are none, from `criteria.failures`.
        active: `(70, T)` bool: where TRM's energy is above its threshold.
        baseline: The log's.
        rules: The spotter's.
    """

    def failing(reasons: tuple[str, ...]) -> Tensor:
        return torch.stack([failed[reason] for reason in reasons]).any(0)

    least = least_amplitudes(baseline, rules).clamp_min(rules.least_macro_amplitude)
    is_outgrown = failing(OUTGROWN) & ~failing(_UNFIT) & (peaks.height >= least[peaks.channel])
    micro = peaks.where(~failing(tuple(failed)))
    held = _held(log, micro, active, baseline, least)

    blinks = peaks.where(failed["blink"])
    in_blink = touches(held.start, held.end, covered(blinks.start, blinks.end, len(log)))
    duration_s = (held.end - held.start) / log.rate_hz
    is_large = (held.height >= rules.macro_amplitude) & (duration_s >= rules.shortest_s) & ~in_blink
    found = Movements.joined([peaks.where(is_outgrown), held.where(is_large | (duration_s > rules.longest_s))])

    span = found.end - found.start
    fading = span // _FADING_PARTS
    weight = found.height**2 * span.sqrt()
    return found.where(heaviest_disjoint(found.start + fading, found.end - fading, weight))


def _held(log: Blendshapes, micro: Movements, active: Tensor, baseline: Baseline, least: Tensor) -> Movements:
    """The holds of all observed channels."""
    layout = log.layout
    samples = torch.arange(len(log), device=least.device)
    blocks = baseline.block_of(samples)
    # A micro-expression's samples read as its onset, so that none lifts a slight drift into a macro-expression.
    in_micro = covered(micro.start + 1, micro.end, len(log))
    read_at = samples.masked_fill(in_micro, 0).cummax(0).values
    parts = []
    for group in log.channel_groups(observed(log.tracker)):
        values = log.values.T[group].index_select(1, read_at)
        rest = baseline.levels.T[group].index_select(1, blocks)
        found = holds(log, layout, values - rest, active[group], least[group])
        parts.append(found._replace(channel=group[found.channel]))
    return Movements.joined(parts)
