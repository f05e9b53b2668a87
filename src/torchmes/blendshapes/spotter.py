"""A log in, events and rejected candidates out."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from torchmes.blendshapes import trm
from torchmes.blendshapes.baseline import find_baseline
from torchmes.blendshapes.candidates import candidates_table, events_table
from torchmes.blendshapes.channels import EXPRESSIVE, EYELIDS, observed
from torchmes.blendshapes.criteria import failures, isolation_s, least_amplitudes
from torchmes.blendshapes.emotions import stimulus_labels
from torchmes.blendshapes.growth import Movements, leading, pulses
from torchmes.blendshapes.logs import read_log
from torchmes.blendshapes.macros import OUTGROWN, find_macros
from torchmes.blendshapes.measures import Measures, measure
from torchmes.blendshapes.record import Blendshapes
from torchmes.blendshapes.settings import Rules
from torchmes.devices import devices
from torchmes.errors import InputError
from torchmes.events import Events
from torchmes.signal.intervals import covered
from torchmes.signal.savgol import savgol

_LEAST_NEUTRAL_S = 0.5  # fewer samples give no SD worth the name
_OBSERVED_LEAD = 4  # more than any weight can rise, so an observed channel always leads before one that is not


@dataclass(frozen=True, eq=False)
class Spotted:
    """What was found in one log."""

    log: Blendshapes
    events: Events
    candidates: pd.DataFrame
    """The events and all that was rejected, with its `reason`, its measures, and each channel's change."""
    activity: np.ndarray
    """`(T,)`: TRM's energy in the liveliest observed channel, in weights per second."""


def spot(
    log: Blendshapes | Path | str,
    rules: Rules | None = None,
    *,
    neutral: Blendshapes | tuple[float, float] | None = None,
    stimuli: pd.DataFrame | None = None,
    device: str | torch.device = "auto",
) -> Spotted:
    """Find the micro- and macro-expressions in a face tracker's log.

    Args:
        log: A log, or the path of one that has its own times.
        rules: The settings, such as `load_rules("paper")`.
        neutral: The face at rest: another log, or the first and last second of a stretch of this one. Without it,
            rest is estimated.
        stimuli: `time_s` and `emotion` of what was shown. An event soon after one takes its emotion, and a
            micro-expression must then fit that emotion's pattern.
        device: Where to compute.
    """
    rules = rules or Rules()
    source = log if isinstance(log, Blendshapes) else read_log(log)
    smooth = _smoothed(source.to(devices(device)[0]), rules)
    baseline = find_baseline(smooth.values, smooth.rate_hz, _neutral_values(source, neutral))
    is_observed = observed(smooth.tracker).to(smooth.values.device)
    least = least_amplitudes(baseline, rules)

    def emotions_of(found: Movements) -> np.ndarray:
        return stimulus_labels(smooth.time_s[found.start.cpu().numpy()], stimuli, rules.reaction_window_s)

    def table_of(kind: str, found: Movements, measures: Measures, failed: dict[str, Tensor]) -> pd.DataFrame:
        counted = is_observed[found.channel] & (measures.amplitude >= least[found.channel])
        table = candidates_table(smooth, found, measures, failed, least, isolation_s(smooth, found, counted))
        return table.assign(kind=kind, emotion=emotions_of(found))

    peaks, active, activity = _peaks(smooth, least, rules)
    peaks = leading(peaks, peaks.height + _OBSERVED_LEAD * is_observed[peaks.channel])
    measures = measure(smooth, peaks, baseline, rules)
    failed = failures(smooth, peaks, measures, baseline, emotions_of(peaks), rules)
    brief = table_of("micro", peaks, measures, failed)

    macros = find_macros(smooth, peaks, failed, active, baseline, rules)
    macro_measures = measure(smooth, macros, baseline, rules)._replace(amplitude=macros.height)
    large = table_of("macro", macros, macro_measures, {})

    # A pulse that has become a macro-expression is not also listed as rejected.
    in_macro = covered(macros.start, macros.end, len(smooth))[peaks.apex].cpu().numpy()
    brief = brief[~(in_macro & brief.reason.isin(OUTGROWN))]
    candidates = pd.concat((brief, large)).sort_values(["onset", "offset"], ignore_index=True)
    return Spotted(source, Events(events_table(candidates), smooth.unusable), candidates, activity.cpu().numpy())


def _smoothed(log: Blendshapes, rules: Rules) -> Blendshapes:
    wanted_reach = int(rules.smoothing_s * log.rate_hz) // 2
    possible_reach = (int(log.lengths.min()) - 1) // 2
    reach = min(wanted_reach, possible_reach)
    if not reach:
        return log
    return replace(log, values=savgol(log.values.T, 2 * reach + 1, 1, log.layout).T)


def _neutral_values(log: Blendshapes, neutral: Blendshapes | tuple[float, float] | None) -> Tensor | None:
    if neutral is None:
        return None
    if isinstance(neutral, Blendshapes):
        source, values = neutral, neutral.values
    else:
        source, values = log, log.values[log.between(*neutral)]
    if source.tracker != log.tracker:
        raise InputError(f"{log.video}: is a {log.tracker}'s log, but the neutral recording is a {source.tracker}'s")
    if len(values) < _LEAST_NEUTRAL_S * source.rate_hz:
        raise InputError(f"{log.video}: its neutral stretch holds less than {_LEAST_NEUTRAL_S} s of tracked face")
    return values


def _peaks(log: Blendshapes, least: Tensor, rules: Rules) -> tuple[Movements, Tensor, Tensor]:
    """Every channel's pulses, `(70, T)` where TRM is above its threshold, and `Spotted.activity`."""
    layout = log.layout
    is_observed = observed(log.tracker).to(least.device)
    active = least.new_zeros(log.values.T.shape, dtype=torch.bool)
    activity = least.new_zeros(len(log))
    parts = []
    for group in log.channel_groups(EXPRESSIVE | EYELIDS):
        values = log.values.T[group].contiguous()
        energy = trm.energy(values, layout, log.rate_hz, rules)
        active[group] = energy > trm.threshold(energy, rules)[:, None]
        activity = activity.maximum((energy * is_observed[group, None]).amax(0))
        # What reaches only half of the least amplitude is noise, and not worth a row among the rejected.
        found = pulses(log, layout, values, active[group], least[group] / 2, rules)
        parts.append(found._replace(channel=group[found.channel]))
    return Movements.joined(parts), active, activity
