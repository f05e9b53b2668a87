"""A log in, events and rejected candidates out."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from torchmes.blendshapes import trm
from torchmes.blendshapes.baseline import Baseline, find_baseline
from torchmes.blendshapes.candidates import candidates_table, events_table
from torchmes.blendshapes.channels import EXPRESSIVE, EYELIDS, observed
from torchmes.blendshapes.criteria import failures, isolation_s, least_amplitudes
from torchmes.blendshapes.emotions import stimulus_labels
from torchmes.blendshapes.growth import Movements, holds, leading, pulses
from torchmes.blendshapes.logs import read_log
from torchmes.blendshapes.measures import measure
from torchmes.blendshapes.record import Blendshapes
from torchmes.blendshapes.settings import Rules
from torchmes.devices import devices
from torchmes.errors import InputError
from torchmes.events import Events
from torchmes.signal.intervals import covered, heaviest_disjoint, touches
from torchmes.signal.savgol import savgol

_CHUNK_VALUES = 2**21
_LEAST_NEUTRAL_S = 0.5


@dataclass(frozen=True, eq=False)
class Spotted:
    log: Blendshapes
    events: Events
    candidates: pd.DataFrame
    """The events and all that was rejected, with its `reason`, its measures, and each channel's change."""
    activity: np.ndarray
    """`(T,)`: TRM's energy in the liveliest observed channel."""


def spot(
    log: Blendshapes | Path | str,
    rules: Rules | None = None,
    *,
    neutral: Blendshapes | tuple[float, float] | None = None,
    stimuli: pd.DataFrame | None = None,
    device: str | torch.device = "auto",
) -> Spotted:
    """`neutral` is a recording, or the first and last second of a stretch. `stimuli` has `time_s` and `emotion`."""
    source, rules = log if isinstance(log, Blendshapes) else read_log(log), rules or Rules()
    log = _smoothed(source.to(devices(device)[0]), rules)
    baseline = find_baseline(log.values, log.rate_hz, _neutral_values(source, neutral))
    seen, least = observed(log.tracker).to(log.values.device), least_amplitudes(baseline, rules)
    peaks, active, activity = _peaks(log, least, rules)
    # Weights stay below 2, so any observed channel leads before one that is not.
    peaks = leading(peaks, peaks.height + 4 * seen[peaks.channel])

    def described(found: Movements, kind: str) -> tuple[pd.DataFrame, dict[str, Tensor]]:
        measures = measure(log, found, baseline, rules)
        emotions = stimulus_labels(log.time_s[found.start.cpu().numpy()], stimuli, rules.reaction_window_s)
        failed = failures(log, found, measures, baseline, emotions, rules) if kind == "micro" else {}
        if kind == "macro":
            measures = measures._replace(amplitude=found.height)
        apart_s = isolation_s(log, found, seen[found.channel] & (measures.amplitude >= least[found.channel]))
        return candidates_table(log, found, measures, failed, least, apart_s).assign(
            kind=kind, emotion=emotions
        ), failed

    small, failed = described(peaks, "micro")
    large = _macros(log, peaks, failed, active, baseline, rules)
    inside = covered(large.start, large.end, len(log))[peaks.apex].cpu().numpy()
    small = small[~(inside & small.reason.isin(("too large", "too long")))]
    table = pd.concat((small, described(large, "macro")[0])).sort_values(["onset", "offset"], ignore_index=True)
    return Spotted(source, Events(events_table(table), log.unusable), table, activity.cpu().numpy())


def _smoothed(log: Blendshapes, rules: Rules) -> Blendshapes:
    window = min(int(rules.smoothing_s * log.rate_hz) // 2, (int(log.lengths.min()) - 1) // 2) * 2 + 1
    return replace(log, values=savgol(log.values.T, window, 1, log.layout).T) if window > 1 else log


def _neutral_values(log: Blendshapes, neutral: Blendshapes | tuple[float, float] | None) -> Tensor | None:
    if neutral is None:
        return None
    source = neutral if isinstance(neutral, Blendshapes) else log
    values = source.values if isinstance(neutral, Blendshapes) else log.values[log.between(*neutral)]
    if source.tracker != log.tracker:
        raise InputError(f"{log.video}: is a {log.tracker}'s log, but the neutral recording is a {source.tracker}'s")
    if len(values) < _LEAST_NEUTRAL_S * source.rate_hz:
        raise InputError(f"{log.video}: its neutral stretch holds less than {_LEAST_NEUTRAL_S} s of tracked face")
    return values


def _groups(log: Blendshapes, wanted: Tensor) -> tuple[Tensor, ...]:
    """A few channels at a time keep a long log's temporary tensors small."""
    return wanted.nonzero()[:, 0].to(log.values.device).split(max(_CHUNK_VALUES // len(log), 1))


def _peaks(log: Blendshapes, least: Tensor, rules: Rules) -> tuple[Movements, Tensor, Tensor]:
    """Every channel's pulses, `(70, T)` where TRM is above its threshold, and `Spotted.activity`."""
    layout, seen, parts = log.layout, observed(log.tracker).to(least.device), []
    active, activity = least.new_zeros(log.values.T.shape, dtype=torch.bool), least.new_zeros(len(log))
    for group in _groups(log, EXPRESSIVE | EYELIDS):
        values = log.values.T[group].contiguous()
        energy = trm.energy(values, layout, log.rate_hz, rules)
        active[group] = energy > trm.threshold(energy, rules)[:, None]
        activity = activity.maximum((energy * seen[group, None]).amax(0))
        # What reaches only half of the least amplitude is noise, and not worth a row among the rejected.
        found = pulses(log, layout, values, active[group], least[group] / 2, rules)
        parts.append(found._replace(channel=group[found.channel]))
    return Movements.joined(parts), active, activity


def _macros(
    log: Blendshapes, peaks: Movements, failed: dict[str, Tensor], active: Tensor, baseline: Baseline, rules: Rules
) -> Movements:
    """Pulses that are too large or too long, and held expressions. Where they overlap, the weightiest stay."""
    layout, least = log.layout, least_amplitudes(baseline, rules).clamp_min(rules.least_macro_amplitude)
    micro = peaks.where(~torch.stack(list(failed.values())).any(0))
    unfit = ("blink", "not directly observed", "too short", "no return to baseline", "cut off")
    outgrown = (failed["too large"] | failed["too long"]) & ~torch.stack([failed[name] for name in unfit]).any(0)
    parts = [peaks.where(outgrown & (peaks.height >= least[peaks.channel]))]
    # Micro-expressions are cut out, so that none lifts a slight drift into a macro-expression.
    samples = torch.arange(len(log), device=least.device)
    without = torch.where(covered(micro.start + 1, micro.end, len(log)), 0, samples).cummax(0).values
    blinks, blocks = peaks.where(failed["blink"]), baseline.block_of(samples)
    blinking = covered(blinks.start, blinks.end, len(log))
    for group in _groups(log, observed(log.tracker)):
        residual = log.values.T[group].index_select(1, without) - baseline.levels.T[group].index_select(1, blocks)
        found = holds(log, layout, residual, active[group], least[group])
        duration_s = (found.end - found.start) / log.rate_hz
        large = (found.height >= rules.macro_amplitude) & (duration_s >= rules.shortest_s)
        keep = (duration_s > rules.longest_s) | (large & ~touches(found.start, found.end, blinking))
        parts.append(found._replace(channel=group[found.channel]).where(keep))
    found = Movements.joined(parts)
    weight = found.height**2 * (found.end - found.start).sqrt()
    edge = (found.end - found.start) // 8  # one expression may fade while the next begins
    return found.where(heaviest_disjoint(found.start + edge, found.end - edge, weight))
