"""A recording at a glance: activity, events, labels, speech, frame states and what could not be seen.

All is placed in percent of the width, so that on a phone the lanes get shorter while their text stays as large.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from markupsafe import Markup

from torchmes.events import PARTS, WHOLE_FACE, Events
from torchmes.face.regions import HALVES
from torchmes.report.svg import FAINT, INK, KIND_COLOURS, LINE_PX, Figure, figure, legend, line, tag, thinned, ticks
from torchmes.signal.lanes import lanes_of

# The layout, chosen by eye for the report's page.
_WIDTH_PX = 1040
_CURVE_PX, _BAR_PX, _ROW_GAP_PX = 44, 15, 2
_NARROWEST_BAR = 0.004  # of the width, so that the briefest event can be clicked
_MOST_ROWS = 8  # of one lane; only a long recording, with many events to a pixel, would need more
_MOST_TICKS = 7  # as many as fit on a phone
_LAST_CENTRED_TICK = 0.95  # of the width; the label of a later one would be cut off
_UNUSABLE, _SPEECH, _BACKGROUND = "#888", "#009e73", "#f6f6f6"


def link_id(anchor: str, number: int, where: str) -> str:
    """The id of a link to the event or miss with this `number` in the section `anchor`. `where` names the link's place.

    A clip names it to start anew on a click, and that syntax allows no hyphen.
    """
    return f"{anchor}_{where}{number}"


class _Bar(NamedTuple):
    first_s: float
    last_s: float
    colour: str
    hint: str
    link: Mapping[str, str] = {}
    """The attributes of a link around it."""


def _percent(share: float) -> str:
    return f"{100 * share:.2f}%"


@dataclass
class _Sheet:
    """A drawing over a time axis, which grows downwards lane by lane."""

    end_s: float
    top: int = 0
    parts: list[Markup] = field(default_factory=list)

    def add_lane(self, name: str, height: int, *drawn: Markup) -> int:
        """Draw a lane under its name, and give its top. What is `drawn` is stretched from `_WIDTH_PX` to its width."""
        self.parts.append(tag("text", name, x=0, y=self.top + LINE_PX - 3))
        top = self.top + LINE_PX
        place = {"y": top, "width": "100%", "height": height}
        self.parts.append(tag("rect", fill=_BACKGROUND, **place))
        if drawn:
            view = f"0 0 {_WIDTH_PX} {height}"
            self.parts.append(tag("svg", *drawn, viewBox=view, preserveAspectRatio="none", **place))
        self.top = top + height + _ROW_GAP_PX
        return top

    def add_curve(self, time_s: np.ndarray, activity: np.ndarray) -> None:
        """On a square-root scale, so that faint movements show beside large ones."""
        most = max(float(np.nanmax(activity, initial=0)), 1e-9)
        x, heights = thinned(_WIDTH_PX * time_s / self.end_s, np.sqrt(activity / most), _WIDTH_PX)
        y = _CURVE_PX - 1 - heights * (_CURVE_PX - 2)
        self.add_lane("movement", _CURVE_PX, line(x, y, INK, width=1, vector_effect="non-scaling-stroke"))

    def add_bars(self, name: str, bars: Sequence[_Bar], *, most_rows: int = 1) -> None:
        """A lane in which bars that would hide each other go to further rows."""
        spans = [self._span(bar) for bar in bars]
        rows = lanes_of(spans, most=most_rows)
        row_px = _BAR_PX + _ROW_GAP_PX
        top = self.add_lane(name, max(rows, default=0) * row_px + _BAR_PX)
        for bar, (left, right), row in zip(bars, spans, rows, strict=True):
            place = {"x": _percent(left), "y": top + row * row_px, "width": _percent(right - left), "height": _BAR_PX}
            shape = tag("rect", tag("title", bar.hint), fill=bar.colour, **place)
            self.parts.append(tag("a", shape, **bar.link) if bar.link else shape)

    def add_states(self, time_s: np.ndarray, codes: np.ndarray, colours: Mapping[str, str]) -> None:
        """A lane in which each pixel shows the state of the row under it."""
        pixel_times = (np.arange(_WIDTH_PX) + 0.5) * self.end_s / _WIDTH_PX
        shown = codes[np.searchsorted(time_s, pixel_times).clip(max=len(time_s) - 1)]
        starts = np.flatnonzero(np.diff(shown, prepend=-1))
        widths = np.diff(starts, append=len(shown))
        runs = list(zip(shown[starts].tolist(), starts.tolist(), widths.tolist(), strict=True))
        paths = []
        for code, colour in enumerate(colours.values()):
            strokes = "".join(f"M{start} {_BAR_PX / 2}h{width}" for own, start, width in runs if own == code)
            paths.append(tag("path", d=strokes, stroke=colour, stroke_width=_BAR_PX))
        self.add_lane("states", _BAR_PX, *paths)

    def finished(self, keys: Sequence[Mapping[str, str]]) -> Figure:
        """With the time axis, and a line of legend for each of these sets of names and colours."""
        for moment in ticks(0, self.end_s, _MOST_TICKS).tolist():
            share = moment / self.end_s
            side = "start" if share == 0 else "end" if share > _LAST_CENTRED_TICK else "middle"
            self.parts.append(tag("rect", x=_percent(share), y=self.top - _ROW_GAP_PX, width=1, height=5, fill=FAINT))
            self.parts.append(tag("text", f"{moment:g} s", x=_percent(share), y=self.top + LINE_PX, text_anchor=side))
        bottom = self.top + LINE_PX + 4
        for key in keys:
            bottom += LINE_PX
            self.parts += legend(key.items(), 0, bottom)
        return figure(_WIDTH_PX, bottom + 6, "Timeline", *self.parts, scales=False)

    def _span(self, bar: _Bar) -> tuple[float, float]:
        """Its ends, as shares of the width."""
        left = min(bar.first_s / self.end_s, 1 - _NARROWEST_BAR)
        return left, max(bar.last_s / self.end_s, left + _NARROWEST_BAR)


def timeline(
    events: Events,
    frames: np.ndarray,
    time_s: np.ndarray,
    activity: np.ndarray,
    *,
    labels: pd.DataFrame | None = None,
    states: tuple[np.ndarray, Mapping[str, str]] | None = None,
    anchor: str = "",
    missed: Collection[int] = (),
    speech_sought: bool = True,
) -> Figure:
    """One video's timeline.

    Args:
        events: That video's.
        frames: `(T,)`: each row's source frame.
        time_s: `(T,)`: each row's time.
        activity: `(T,)`: the curve, with NaN where it has a gap.
        labels: That video's, for a lane of their own.
        states: A code per row, and the names and colours of the codes.
        anchor: With one, the n-th event links to `#<anchor>-<n>`.
        missed: The places of the labels that link to `#<anchor>-label-<n>`.
        speech_sought: If False there is no lane for speech, as an empty one would say that there was none.
    """
    sheet = _Sheet(end_s=max(float(time_s[-1]), 1e-3))
    keys = dict(KIND_COLOURS)
    sheet.add_curve(time_s, activity)
    if labels is not None:
        sheet.add_bars("labels", _label_bars(labels, frames, time_s, anchor, missed), most_rows=_MOST_ROWS)
    sheet.add_bars("events", _event_bars(events, anchor), most_rows=_MOST_ROWS)
    if speech_sought:
        sheet.add_bars("speech", _speech_bars(events.speech))
        keys["speech"] = _SPEECH
    for name, stretches in _unusable_lanes(events.unusable).items():
        sheet.add_bars(name, _unusable_bars(stretches))
    keys["unusable"] = _UNUSABLE
    if states is None:
        return sheet.finished([keys])
    codes, state_colours = states
    sheet.add_states(time_s, codes, state_colours)
    return sheet.finished([keys, state_colours])


def _event_bars(events: Events, anchor: str) -> list[_Bar]:
    bars = []
    several_faces = events.several_faces
    for number, event in enumerate(events, 1):
        face = f", face {event.face}" if several_faces else ""
        units = f" ({event.action_units})" if event.action_units else ""
        hint = f"{event.kind}, frames {event.onset}-{event.offset}{face}: {event.movement}{units}"
        link = {"href": f"#{anchor}-{number}", "id": link_id(anchor, number, "bar")} if anchor else {}
        bars.append(_Bar(event.onset_s, event.offset_s, KIND_COLOURS[event.kind], hint, link))
    return bars


def _label_bars(
    labels: pd.DataFrame, frames: np.ndarray, time_s: np.ndarray, anchor: str, missed: Collection[int]
) -> list[_Bar]:
    bars = []
    for place, (kind, onset, offset) in enumerate(zip(labels.kind, labels.onset, labels.offset, strict=True)):
        first_s, last_s = np.interp((onset, offset), frames, time_s)
        hint = f"{kind} label, frames {onset}-{offset}"
        link = {}
        if place in missed:
            hint += ": missed"
            link = {"href": f"#{anchor}-label-{place + 1}", "id": link_id(anchor, place + 1, "label")}
        bars.append(_Bar(first_s, last_s, KIND_COLOURS[kind], hint, link))
    return bars


def _speech_bars(speech: pd.DataFrame) -> list[_Bar]:
    stretches: list[Any] = list(speech.itertuples())
    return [_Bar(one.onset_s, one.offset_s, _SPEECH, f"speech, frames {one.onset}-{one.offset}") for one in stretches]


def _unusable_bars(unusable: pd.DataFrame) -> list[_Bar]:
    stretches: list[Any] = list(unusable.itertuples())
    return [_Bar(one.onset_s, one.offset_s, _UNUSABLE, f"{PARTS[one.part]}: {one.reason}") for one in stretches]


def _unusable_lanes(unusable: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """By the lane's name. If the halves of the face ever differ, each has a lane, and the whole face is in both."""
    if (unusable.part == WHOLE_FACE).all():
        return {"unusable": unusable}
    return {f"unusable {half}": unusable[unusable.part.isin((half, WHOLE_FACE))] for half in HALVES}
