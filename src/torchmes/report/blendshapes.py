"""The report's plots of one blendshape log."""

from bisect import bisect_right
from typing import Any

import numpy as np
import pandas as pd
import torch

from torchmes.blendshapes.channels import CHANNELS, observed
from torchmes.blendshapes.record import Blendshapes
from torchmes.blendshapes.spotter import Spotted
from torchmes.report.page import Section, pictured
from torchmes.report.svg import Figure, chart
from torchmes.report.timeline import timeline

_CHANNELS_SHOWN = 5
_MARGIN_S = 0.45
_COARSE_HZ = 20


def event_figure(log: Blendshapes, event: Any) -> Figure:
    """The paper's Figure 3: five channels, with onset, apex and offset marked. The event's own come first."""
    during, near = (
        log.between(event.onset_s, event.offset_s),
        log.between(event.onset_s - _MARGIN_S, event.offset_s + _MARGIN_S),
    )
    ends = log.lengths.cumsum(0).tolist()
    stretch = bisect_right(ends, during.start)
    around = slice(max(near.start, ends[stretch - 1] if stretch else 0), min(near.stop, ends[stretch]))
    own = torch.tensor([name in event.regions.split() for name in CHANNELS])
    moved = (log.values[during].amax(0) - log.values[during].amin(0)).cpu()
    rank = moved + 2 * observed(log.tracker) + 4 * own
    top = [channel for channel in rank.argsort(descending=True).tolist() if log.measured[channel]]
    curves = {CHANNELS[channel]: log.values[around, channel].cpu().numpy() for channel in top[:_CHANNELS_SHOWN]}
    title = "Weights of the channels that move most"
    return chart(title, log.time_s[around], curves, span_s=(event.onset_s, event.apex_s, event.offset_s), width=760)


def log_timeline(spotted: Spotted, labels: pd.DataFrame | None = None, *, anchor: str = "") -> Figure:
    """Its curve is TRM's energy."""
    log = spotted.log
    activity = np.full(log.frame_count, np.nan)
    for first, last in zip(log.layout.starts.tolist(), log.layout.ends.tolist(), strict=True):
        rows, own = slice(log.rows[first, 0], log.rows[last, 1] + 1), slice(first, last + 1)
        activity[rows] = np.interp(log.row_time_s[rows], log.time_s[own], spotted.activity[own])
    frames = np.arange(log.frame_count)
    return timeline(spotted.events, frames, log.row_time_s, activity, labels=labels, anchor=anchor, speech_sought=False)


def rate_notes(log: Blendshapes) -> list[str]:
    if log.rate_hz >= _COARSE_HZ:
        return []
    return [f"{log.video} has only {log.rate_hz:.3g} samples/s, so its quickest movements cannot be told from glitches"]


def log_section(spotted: Spotted, labels: pd.DataFrame | None, anchor: str) -> Section:
    log, events, listed = spotted.log, spotted.events, list(spotted.events)
    facts = f"{log.frame_count} rows from a {log.tracker}, whose tracker gave {log.rate_hz:.4g} samples/s."
    reasons = spotted.candidates.reason[spotted.candidates.reason != ""].value_counts()
    counts = ", ".join(f"{count} {reason}" for reason, count in reasons.items())
    notes = [f"candidates.csv also lists what was rejected: {counts}."] if counts else []
    figures = {place: [event_figure(log, listed[place])] for place in pictured(events)}
    overview = log_timeline(spotted, labels, anchor=anchor)
    return Section(log.video, anchor, facts, events, overview, (), figures, labels, notes, speech_sought=False)
