"""A recording at a glance: activity, events, labels, speech, frame states and what could not be seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from markupsafe import Markup

from torchmes.events import PARTS, WHOLE_FACE, Events
from torchmes.face.regions import HALVES
from torchmes.report.svg import FAINT, INK, KIND_COLOURS, Figure, figure, legend, line, tag, thinned, ticks
from torchmes.signal.lanes import lanes_of

# The layout, chosen by eye for the report's page.
_WIDTH_PX, _LEFT_PX, _RIGHT_PX = 1040, 96, 1020
_CURVE_FLOOR_PX, _CURVE_HEIGHT_PX, _FIRST_LANE_PX = 56, 50, 64
_BAR_PX, _ROW_GAP_PX, _LANE_GAP_PX = 15, 2, 5
_NARROWEST_BAR_PX = 3.0  # so that the briefest event can be clicked
_MOST_ROWS = 8  # of one lane; only a long recording, with many events to a pixel, would need more
_MOST_TICKS = 12
_UNUSABLE, _SPEECH, _BACKGROUND = "#888", "#009e73", "#f6f6f6"


class _Bar(NamedTuple):
    first_s: float
    last_s: float
    colour: str
    hint: str
    link: str = ""


@dataclass
class _Sheet:
    """A drawing over a time axis, which grows downwards lane by lane."""

    end_s: float
    top: int = _FIRST_LANE_PX
    parts: list[Markup] = field(default_factory=list)

    def across(self, times: Any) -> Any:
        return _LEFT_PX + (_RIGHT_PX - _LEFT_PX) * times / self.end_s

    def add_curve(self, time_s: np.ndarray, activity: np.ndarray) -> None:
        most = max(float(np.nanmax(activity, initial=0)), 1e-9)
        x, heights = thinned(self.across(time_s), _CURVE_HEIGHT_PX * np.sqrt(activity / most), _WIDTH_PX)
        self.parts += [tag("text", "movement", x=0, y=40), line(x, _CURVE_FLOOR_PX - heights, INK, width=1)]

    def add_lane(self, name: str, rows: int = 1) -> int:
        """Draw an empty lane, and give its top."""
        top, height = self.top, rows * (_BAR_PX + _ROW_GAP_PX) - _ROW_GAP_PX
        self.parts.append(tag("text", name, x=0, y=top + 11))
        self.parts.append(tag("rect", x=_LEFT_PX, y=top, width=_RIGHT_PX - _LEFT_PX, height=height, fill=_BACKGROUND))
        self.top += height + _LANE_GAP_PX
        return top

    def add_bars(self, name: str, bars: Sequence[_Bar], *, most_rows: int = 1) -> None:
        """A lane in which bars that would hide each other go to further rows."""
        spans = [self._span(bar) for bar in bars]
        rows = lanes_of(spans, most=most_rows)
        top = self.add_lane(name, max(rows, default=0) + 1)
        for bar, (left, right), row in zip(bars, spans, rows, strict=True):
            y = top + row * (_BAR_PX + _ROW_GAP_PX)
            shape = tag(
                "rect", tag("title", bar.hint), x=left, y=y, width=right - left, height=_BAR_PX, fill=bar.colour
            )
            self.parts.append(tag("a", shape, href=bar.link) if bar.link else shape)

    def add_states(self, time_s: np.ndarray, codes: np.ndarray, colours: Mapping[str, str]) -> None:
        """A lane in which each pixel shows the state of the row under it."""
        middle = self.add_lane("states") + _BAR_PX / 2
        columns = np.arange(_LEFT_PX, _RIGHT_PX)
        shown = codes[np.searchsorted(self.across(time_s), columns + 0.5).clip(max=len(time_s) - 1)]
        starts = np.flatnonzero(np.diff(shown, prepend=-1))
        runs = list(zip(shown[starts], columns[starts], np.diff(starts, append=len(shown)), strict=True))
        for code, colour in enumerate(colours.values()):
            strokes = "".join(f"M{at} {middle}h{width}" for own, at, width in runs if own == code)
            self.parts.append(tag("path", d=strokes, stroke=colour, stroke_width=_BAR_PX))

    def finished(self, keys: Mapping[str, str]) -> Figure:
        """With the time axis, and a legend of these names and colours."""
        axis = []
        for at in ticks(0, self.end_s, _MOST_TICKS):
            x = float(self.across(at))
            axis.append(tag("path", d=f"M{x:.1f} {self.top - 4}v5", stroke=FAINT))
            axis.append(tag("text", f"{at:g} s", x=x, y=self.top + 12, text_anchor="middle"))
        key = legend(keys.items(), _LEFT_PX, self.top + 31)
        return figure(_WIDTH_PX, self.top + 36, "Timeline", *self.parts, *axis, *key)

    def _span(self, bar: _Bar) -> tuple[float, float]:
        left = float(self.across(bar.first_s))
        return left, max(float(self.across(bar.last_s)), left + _NARROWEST_BAR_PX)


def timeline(
    events: Events,
    frames: np.ndarray,
    time_s: np.ndarray,
    activity: np.ndarray,
    *,
    labels: pd.DataFrame | None = None,
    states: tuple[np.ndarray, Mapping[str, str]] | None = None,
    anchor: str = "",
    speech_sought: bool = True,
) -> Figure:
    """One video's timeline.

    Args:
        events: That video's.
        frames: `(T,)`: each row's source frame.
        time_s: `(T,)`
        activity: `(T,)`: the curve, with NaN where it has a gap.
        labels: That video's, for a lane of their own.
        states: A code per row, and the names and colours of the codes.
        anchor: With one, the n-th event links to `#<anchor>-<n>`.
        speech_sought: If False there is no lane for speech, as an empty one would say that there was none.
    """
    sheet = _Sheet(end_s=max(float(time_s[-1]), 1e-3))
    keys = dict(KIND_COLOURS)
    sheet.add_curve(time_s, activity)
    sheet.add_bars("events", _event_bars(events, anchor), most_rows=_MOST_ROWS)
    if labels is not None:
        sheet.add_bars("labels", _label_bars(labels, frames, time_s), most_rows=_MOST_ROWS)
    if speech_sought:
        sheet.add_bars("speech", _speech_bars(events.speech))
        keys["speech"] = _SPEECH
    for name, stretches in _unusable_lanes(events.unusable).items():
        sheet.add_bars(name, _unusable_bars(stretches))
    keys["unusable"] = _UNUSABLE
    if states is not None:
        sheet.add_states(time_s, *states)
        keys |= states[1]
    return sheet.finished(keys)


def _event_bars(events: Events, anchor: str) -> list[_Bar]:
    bars, several_faces = [], events.several_faces
    for number, event in enumerate(events, 1):
        face = f", face {event.face}" if several_faces else ""
        units = f" ({event.action_units})" if event.action_units else ""
        hint = f"{event.kind}, frames {event.onset}-{event.offset}{face}: {event.movement}{units}"
        link = f"#{anchor}-{number}" if anchor else ""
        bars.append(_Bar(event.onset_s, event.offset_s, KIND_COLOURS[event.kind], hint, link))
    return bars


def _label_bars(labels: pd.DataFrame, frames: np.ndarray, time_s: np.ndarray) -> list[_Bar]:
    bars = []
    for kind, onset, offset in zip(labels.kind, labels.onset, labels.offset, strict=True):
        first_s, last_s = np.interp((onset, offset), frames, time_s)
        bars.append(_Bar(first_s, last_s, KIND_COLOURS[kind], f"{kind} label, frames {onset}-{offset}"))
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
