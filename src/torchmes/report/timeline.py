"""A recording at a glance: activity, events, labels, frame states and what could not be seen."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from torchmes.events import Events
from torchmes.report.svg import FAINT, INK, KIND_COLOURS, Figure, figure, legend, line, tag, thinned, ticks

_WIDTH, _LEFT, _RIGHT, _LANE = 1040, 70, 1020, 20
_UNUSABLE = "#888"


def timeline(
    events: Events,
    frames: np.ndarray,
    time_s: np.ndarray,
    activity: np.ndarray,
    *,
    labels: pd.DataFrame | None = None,
    states: tuple[np.ndarray, Mapping[str, str]] | None = None,
    anchor: str = "",
) -> Figure:
    """One video's timeline. `states` is a code per row, and the names and colours of the codes.

    With an `anchor`, the n-th event links to `#<anchor>-<n>`.
    """
    end_s = max(float(time_s[-1]), 1e-3)

    def across(times: Any) -> Any:
        return _LEFT + (_RIGHT - _LEFT) * times / end_s

    def bar(y: int, first_s: float, last_s: float, colour: str, hint: str) -> Markup:
        width = max(float(across(last_s) - across(first_s)), 2.0)
        return tag(
            "rect", tag("title", hint), x=float(across(first_s)), y=y, width=width, height=_LANE - 5, fill=colour
        )

    def event_bar(y: int, number: int, event: Any) -> Markup:
        hint = f"{event.kind}, frames {event.onset}-{event.offset}: {event.movement}"
        shape = bar(y, event.onset_s, event.offset_s, KIND_COLOURS[event.kind], hint)
        return tag("a", shape, href=f"#{anchor}-{number}") if anchor else shape

    def label_bar(y: int, label: Any) -> Markup:
        first_s, last_s = np.interp((label.onset, label.offset), frames, time_s)
        return bar(
            y, first_s, last_s, KIND_COLOURS[label.kind], f"{label.kind} label, frames {label.onset}-{label.offset}"
        )

    scaled = 56 - 50 * np.sqrt(activity / max(float(np.nanmax(activity, initial=0)), 1e-9))
    x, y = thinned(across(time_s), -scaled, _WIDTH)
    parts, top = [tag("text", "movement", x=0, y=40), line(x, -y, INK, width=1)], 64
    keys = [*KIND_COLOURS.items(), ("unusable", _UNUSABLE)]
    stretches: list[Any] = list(events.unusable.itertuples())
    lanes = {"events": lambda y: [event_bar(y, number, event) for number, event in enumerate(events, 1)]}
    if labels is not None:
        lanes["labels"] = lambda y: [label_bar(y, label) for label in labels.itertuples()]
    lanes["unusable"] = lambda y: [bar(y, one.onset_s, one.offset_s, _UNUSABLE, one.reason) for one in stretches]
    if states is not None:
        lanes["states"] = lambda y: _state_lane(across(time_s), *states, y)
        keys += states[1].items()
    for name, draw in lanes.items():
        parts += [
            tag("text", name, x=0, y=top + 11),
            tag("rect", x=_LEFT, y=top, width=_RIGHT - _LEFT, height=_LANE - 5, fill="#f6f6f6"),
        ]
        parts += draw(top)
        top += _LANE
    for at in ticks(0, end_s, 12):
        parts.append(tag("path", d=f"M{across(at):.1f} {top - 4}v5", stroke=FAINT))
        parts.append(tag("text", f"{at:g} s", x=float(across(at)), y=top + 12, text_anchor="middle"))
    return figure(_WIDTH, top + 36, "Timeline", *parts, *legend(keys, _LEFT, top + 31))


def _state_lane(x: np.ndarray, codes: np.ndarray, colours: Mapping[str, str], y: int) -> list[Markup]:
    """Each pixel shows the state of the row under it."""
    columns = np.arange(_LEFT, _RIGHT)
    shown = codes[np.searchsorted(x, columns + 0.5).clip(max=len(x) - 1)]
    starts = np.flatnonzero(np.diff(shown, prepend=-1))
    runs = list(zip(shown[starts], columns[starts], np.diff(starts, append=len(shown)), strict=True))
    return [
        tag(
            "path",
            d="".join(f"M{at} {y + 7.5}h{width}" for own, at, width in runs if own == code),
            stroke=colour,
            stroke_width=_LANE - 5,
        )
        for code, colour in enumerate(colours.values())
    ]
