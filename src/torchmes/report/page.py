"""`report.html`. A small run is one file; a large one is an index, with a page per video under `report/`."""

import math
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from torchmes import __version__
from torchmes.action_units import units_in_words
from torchmes.evaluation.matching import hitting_pairs, one_to_one
from torchmes.events import PARTS, Events, reason_in_words
from torchmes.face.regions import HALVES
from torchmes.io.files import file_name, write_text
from torchmes.io.manifest import PAGES_FOLDER
from torchmes.report.svg import Figure

MOST_PICTURED_EVENTS = 200
"""Per video; the rest, with the lowest scores, are listed without pictures."""
REPORT_FILES = ("report.html", f"{PAGES_FOLDER}/*")
"""Patterns of all that a report writes, its face clips too."""
_MOST_INLINE_VIDEOS = 12


@dataclass(frozen=True, eq=False)
class Section:
    """All that the report shows of one recording."""

    video: str
    anchor: str
    facts: str
    events: Events
    timeline: Figure
    overview: Sequence[Figure] = ()
    figures: Mapping[int, Sequence[Figure]] = field(default_factory=dict)
    """By an event's place in `events`."""
    labels: pd.DataFrame | None = None
    notes: Sequence[str] = ()
    least_pd: Mapping[str, float] = field(default_factory=dict)
    """The smallest movement that would have counted, in pupil distances, by half of the face. A half may be absent."""
    speech_sought: bool = True
    """If False the section says nothing of speech."""

    @property
    def least_in_words(self) -> str:
        """`least_pd` as the end of a sentence; blank if it has no half."""
        sizes = {half: self.least_pd.get(half, math.nan) for half in HALVES}
        known = {half: size for half, size in sizes.items() if math.isfinite(size)}
        return " and ".join(f"{size:.2g} pupil distances in the {PARTS[half]}" for half, size in known.items())


def pictured(events: Events) -> list[int]:
    """The places of the events that get pictures."""
    return sorted(events.table.score.reset_index(drop=True).nlargest(MOST_PICTURED_EVENTS).index)


@cache
def _templates() -> Environment:
    loader = PackageLoader("torchmes.report")
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.globals.update(parts=PARTS, units_in_words=units_in_words)
    return templates


def _page(**content: Any) -> str:
    return _templates().get_template("page.html").render(version=__version__, **content)


class Report:
    """Takes sections one by one, from any thread, so that a large run's pictures are never all in memory."""

    def __init__(self, out: Path, *, videos: int) -> None:
        self._out, self._inline, self._lock = out, videos <= _MOST_INLINE_VIDEOS, threading.Lock()
        self._rows: dict[str, dict[str, Any]] = {}

    def add(self, section: Section) -> None:
        matched, missed = set(), []
        if section.labels is not None:
            event_of = one_to_one(*hitting_pairs(section.events.table, section.labels))
            matched = set(event_of.values())
            missed = [label for place, label in enumerate(section.labels.itertuples()) if place not in event_of]
        html = Markup(_templates().get_template("section.html").render(s=section, matched=matched, missed=missed))
        page, unusable = file_name(section.video, ".html"), section.events.unusable
        if not self._inline:
            write_text(self._out / PAGES_FOLDER / page, _page(title=section.video, index=None, sections=[html]))
        with self._lock:
            self._rows[section.video] = {
                "video": section.video,
                "link": f"#{section.anchor}" if self._inline else f"{PAGES_FOLDER}/{quote(page)}",
                "micro": int((section.events.table.kind == "micro").sum()),
                "macro": int((section.events.table.kind == "macro").sum()),
                "unusable": ", ".join(dict.fromkeys(map(reason_in_words, unusable.reason, unusable.part))),
                "html": html if self._inline else "",
            }

    def finish(
        self,
        *,
        method: str,
        failures: Mapping[str, str] = {},
        notes: Sequence[str] = (),
        tables: Mapping[str, pd.DataFrame] = {},
    ) -> Path:
        """`tables` are shown under their titles, before the videos."""
        rows = [self._rows[video] for video in sorted(self._rows)]
        index = {"rows": rows, "method": method, "failures": failures, "notes": notes}
        index["tables"] = {title: table.astype(object).fillna("") for title, table in tables.items()}
        path = self._out / "report.html"
        write_text(path, _page(title="Facial movements", index=index, sections=[row["html"] for row in rows]))
        return path
