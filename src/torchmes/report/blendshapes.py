"""What the report shows of one blendshape log."""

from typing import Any

import numpy as np
import pandas as pd

from torchmes.blendshapes.record import Blendshapes
from torchmes.blendshapes.spotter import Spotted
from torchmes.corpus.labels import Labels
from torchmes.report.channel_charts import channel_charts
from torchmes.report.page import MOST_PICTURED_EVENTS, pictured
from torchmes.report.section import Section
from torchmes.report.svg import Figure
from torchmes.report.timeline import timeline
from torchmes.report.verdicts import Miss, judge

_COARSE_HZ = 20  # below it, the shortest micro-expression has fewer than two samples
_LEGEND = {
    "Score": "The event's amplitude over the least that its channel needs, so 1 is the least that counts. It is not a "
    "probability.",
    "Channels": "The tracker's blendshapes, each with a weight from 0 to 1. L and R are the left and right side, and "
    "B and T the bottom and top lip. Channels joined by = share one curve. A curve is dashed where it would hide "
    "another.",
    "Movement": "The timeline's curve is how fast the liveliest observed channel changes (TRM's energy).",
    "Action units": "FACS's names for the channels that move. They are not a trained coder's codes.",
}


def event_figure(log: Blendshapes, event: Any) -> Figure:
    """The paper's Figure 3: an event's channels over time, with its onset, apex and offset marked.

    Args:
        log: Where it was found.
        event: One of `Spotted.events`. Of more than twelve curves, the largest twelve are drawn.
    """
    return _event_charts(log, event)[0]


def log_timeline(
    spotted: Spotted, labels: pd.DataFrame | None = None, *, anchor: str = "", missed: tuple[int, ...] = ()
) -> Figure:
    """A log's events over its whole length, above TRM's energy.

    Args:
        spotted: The log's.
        labels: Its labels, for a lane of their own.
        anchor: With one, events link to their pictures in the section of that id.
        missed: The places of the labels that link there too.
    """
    log = spotted.log
    activity = np.full(log.frame_count, np.nan)
    for first, last in zip(log.layout.starts.tolist(), log.layout.ends.tolist(), strict=True):
        rows = slice(log.rows[first, 0], log.rows[last, 1] + 1)
        samples = slice(first, last + 1)
        activity[rows] = np.interp(log.row_time_s[rows], log.time_s[samples], spotted.activity[samples])
    frames = np.arange(log.frame_count)
    return timeline(
        spotted.events,
        frames,
        log.row_time_s,
        activity,
        labels=labels,
        anchor=anchor,
        missed=missed,
        speech_sought=False,
    )


def rate_notes(log: Blendshapes) -> list[str]:
    """A warning if the `log` is too coarse for micro-expressions."""
    if log.rate_hz >= _COARSE_HZ:
        return []
    return [f"{log.video} has only {log.rate_hz:.3g} samples/s, so its quickest movements cannot be told from glitches"]


def log_section(spotted: Spotted, labels: Labels | None, anchor: str) -> Section:
    """One log's part of the report.

    Args:
        spotted: The log's.
        labels: The whole run's, in frames.
        anchor: The section's id on the page.
    """
    log, events = spotted.log, spotted.events
    own_labels, verdicts = None, None
    if labels:
        own_labels = labels.table[labels.table.video == log.video]
        unreviewed = labels.unreviewed[labels.unreviewed.video == log.video]
        verdicts = judge(events, own_labels, frame_count=log.frame_count, unreviewed=unreviewed)
    misses = verdicts.misses if verdicts else []
    listed = list(events)
    return Section(
        video=log.video,
        anchor=anchor,
        facts=f"{log.frame_count} rows from a {log.tracker}, whose tracker gave {log.rate_hz:.4g} samples/s.",
        events=events,
        timeline=log_timeline(spotted, own_labels, anchor=anchor, missed=tuple(miss.place for miss in misses)),
        figures={place: _event_charts(log, listed[place]) for place in pictured(events)},
        notes=_rejection_notes(spotted.candidates),
        speech_sought=False,
        usable_share=_usable_share(log),
        verdicts=verdicts,
        miss_figures={miss.place: _miss_charts(spotted, miss) for miss in misses[:MOST_PICTURED_EVENTS]},
        legend=_LEGEND,
    )


def _event_charts(log: Blendshapes, event: Any) -> list[Figure]:
    return channel_charts(log, (event.onset_s, event.apex_s, event.offset_s), event.regions.split())


def _miss_charts(spotted: Spotted, miss: Miss) -> list[Figure]:
    """None if the face is not tracked at all there. The apex is where most moved."""
    log = spotted.log
    samples = np.flatnonzero((log.rows[:, 1] >= miss.onset) & (log.rows[:, 0] <= miss.offset))
    if not len(samples):
        return []
    apex = samples[spotted.activity[samples].argmax()]
    return channel_charts(log, (log.time_s[samples[0]], log.time_s[apex], log.time_s[samples[-1]]))


def _rejection_notes(candidates: pd.DataFrame) -> list[str]:
    reasons = candidates.reason[candidates.reason != ""].value_counts()
    counts = ", ".join(f"{count} {reason}" for reason, count in reasons.items())
    return [f"candidates.csv also lists what was rejected: {counts}."] if counts else []


def _usable_share(log: Blendshapes) -> float:
    """Of the time from the first row to the last."""
    unusable_s = (log.unusable.offset_s - log.unusable.onset_s).sum()
    return float(1 - unusable_s / log.row_time_s[-1])
