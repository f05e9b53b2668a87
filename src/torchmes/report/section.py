"""`Section`: all that the report shows of one face in one recording."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from torchmes.events import PARTS, Events
from torchmes.face.regions import HALVES
from torchmes.report.svg import Figure
from torchmes.report.verdicts import Verdicts


@dataclass(frozen=True, eq=False)
class Section:
    """What a run hands to `Report.add`."""

    video: str
    anchor: str
    """Its id on the page. The n-th event's is `<anchor>-<n>`."""
    facts: str
    """A sentence on the recording's length and rate."""
    events: Events
    timeline: Figure
    overview: Sequence[Figure] = ()
    """Shown under the timeline."""
    figures: Mapping[int, Sequence[Figure]] = field(default_factory=dict)
    """By an event's place in `events`."""
    labels: pd.DataFrame | None = None
    notes: Sequence[str] = ()
    least_pd: Mapping[str, float] = field(default_factory=dict)
    """The smallest movement that would have counted, in pupil distances, by half of the face. A half may be absent."""
    speech_sought: bool = True
    """If False the section says nothing of speech."""
    face: int | None = None
    """Which of the video's people it shows, if each has a section."""
    usable_share: float = math.nan
    """How much of the recording could be analysed, from 0 to 1."""
    verdicts: Verdicts | None = None
    """Without them, `events` are judged against `labels`."""
    miss_figures: Mapping[int, Sequence[Figure]] = field(default_factory=dict)
    """By `Miss.place`."""
    legend: Mapping[str, str] = field(default_factory=dict)
    """What its scores and figures mean, by term."""

    @property
    def least_in_words(self) -> str:
        """`least_pd` as the end of a sentence; blank if it has no half."""
        sizes = {half: self.least_pd.get(half, math.nan) for half in HALVES}
        known = {half: size for half, size in sizes.items() if math.isfinite(size)}
        return " and ".join(f"{size:.2g} pupil distances in the {PARTS[half]}" for half, size in known.items())
