"""`report.html`. A small run is one file; a large one is an index, with a page per video under `report/`."""

import re
import threading
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote

import pandas as pd
from markupsafe import Markup

from torchmes import __version__
from torchmes.action_units import units_in_words
from torchmes.events import PARTS, Events
from torchmes.io.files import file_name, write_text
from torchmes.io.manifest import PAGES_FOLDER
from torchmes.report.index import VideoRow, video_rows
from torchmes.report.overview import ORDERS, overview_lines
from torchmes.report.paths import without_paths
from torchmes.report.section import Section
from torchmes.report.text_tables import cells_of
from torchmes.report.timeline import link_id
from torchmes.report.verdicts import BRIEF_VERDICTS, judge

if TYPE_CHECKING:
    from jinja2 import Environment

MOST_PICTURED_EVENTS = 200
"""Per section; the rest, with the lowest scores, are listed without pictures."""
REPORT_FILES = ("report.html", f"{PAGES_FOLDER}/*")
"""Patterns of all that a report writes, its face clips too."""
_MOST_INLINE_VIDEOS = 12  # a browser is slow to open a file with many more
_COUNT = re.compile(r"\d+ (\w+ )?\w+\(s\)")  # as in "2 label(s)", which is not about a video named 2
_NAME_END = re.compile(r"[:,]? ")


def pictured(events: Events) -> list[int]:
    """The places of those `events` that get pictures."""
    return sorted(events.table.score.reset_index(drop=True).nlargest(MOST_PICTURED_EVENTS).index)


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    loader = PackageLoader("torchmes.report")
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.globals.update(parts=PARTS, orders=ORDERS, brief_verdicts=BRIEF_VERDICTS, version=__version__)
    templates.globals.update(units_in_words=units_in_words, link_id=link_id)
    templates.filters.update(without_paths=without_paths, number=_number, share=_share)
    return templates


def _number(value: float, style: str) -> str:
    return "" if pd.isna(value) else format(value, style)


def _share(value: float) -> str:
    """In percent, rounded down, so that only a whole recording reads as 100%."""
    return "" if pd.isna(value) else f"{int(100 * value)}%"


class _Part(NamedTuple):
    """A section, once its body is drawn. Its heading waits for the run's notes."""

    video: str
    face: int | None
    anchor: str
    facts: str
    notes: Sequence[str]
    body: Markup | Path


class Report:
    """Takes sections one by one, from any thread, so that a large run's pictures are never all in memory.

    Args:
        out: The folder to write into.
        videos: How many the run has.
    """

    def __init__(self, out: Path, *, videos: int) -> None:
        self._out = out
        self._inline = videos <= _MOST_INLINE_VIDEOS
        self._lock = threading.Lock()
        self._rows: dict[str, VideoRow] = {}
        self._parts: defaultdict[str, list[_Part]] = defaultdict(list)
        self._legend: dict[str, str] = {}

    def add(self, section: Section) -> None:
        """Draw one `section`."""
        body: Markup | Path = _body(section)
        if not self._inline:
            waiting = self._out / PAGES_FOLDER / f"{section.anchor}.part"
            write_text(waiting, str(body))
            body = waiting
        part = _Part(section.video, section.face, section.anchor, section.facts, section.notes, body)
        with self._lock:
            self._rows.setdefault(section.video, VideoRow(section.video, "")).count(section)
            self._parts[section.video].append(part)
            self._parts[section.video].sort(key=lambda part: part.face or 0)
            self._legend |= section.legend

    def finish(
        self,
        *,
        method: str,
        failures: Mapping[str, str] = {},
        notes: Sequence[str] = (),
        tables: Mapping[str, pd.DataFrame] = {},
        settings: Mapping[str, Any] = {},
        labels: pd.DataFrame | None = None,
        scores: pd.DataFrame | None = None,
        files: Mapping[str, Collection[object]] = {},
    ) -> Path:
        """Write the pages, and give the path of `report.html`.

        Args:
            method: A sentence on how the events were found, without its full stop.
            failures: Why each video that has no section was not analysed.
            notes: The run's. One that starts with a video's name or file is repeated in that video's section.
            tables: Shown under their titles, before the videos.
            settings: The run's, which may be nested.
            labels: The whole run's, to list those of videos that were not analysed.
            scores: What `breakdown` gave.
            files: The paths that were read for each video.
        """
        template = _templates().get_template("page.html")
        listed = list(_flattened(settings))
        shared = {"method": method, "settings": listed, "legend": self._legend, "is_scored": labels is not None}
        own_notes = _notes_by_video(notes, {video: files.get(video, ()) for video in self._parts})
        inline_parts = []
        for video in sorted(self._parts):
            parts = [_finished(part, own_notes[video]) for part in self._parts[video]]
            if self._inline:
                self._rows[video].link = f"#{parts[0].anchor}"
                inline_parts += parts
            else:
                name = file_name(video, ".html")
                self._rows[video].link = f"{PAGES_FOLDER}/{quote(name)}"
                page = template.render(title=video, index=None, sections=parts, **shared)
                write_text(self._out / PAGES_FOLDER / name, page)

        rows = video_rows(self._rows.values(), failures, labels, scores)
        is_one_section = len(rows) == len(inline_parts) == 1
        said_right_below = own_notes[rows[0].video] if is_one_section else []
        index = {
            "rows": [] if is_one_section else rows,
            "notes": [note for note in notes if note not in said_right_below],
            "tables": {title: cells_of(table) for title, table in tables.items()},
        }
        path = self._out / "report.html"
        write_text(path, template.render(title="Facial movements", index=index, sections=inline_parts, **shared))
        return path


def _body(section: Section) -> Markup:
    verdicts = section.verdicts
    if verdicts is None and section.labels is not None:
        verdicts = judge(section.events, section.labels)
    of_events = verdicts.of_events if verdicts else [""] * len(section.events)
    lines = overview_lines(section.events, of_events)
    misses = verdicts.misses if verdicts else []
    return Markup(_templates().get_template("section.html").render(s=section, lines=lines, misses=misses))


def _finished(part: _Part, notes: Sequence[str]) -> _Part:
    """With the run's `notes` on its video, and with its body back in memory."""
    body = part.body
    if isinstance(part.body, Path):
        body = Markup(part.body.read_bytes().decode())
        part.body.unlink()
    return part._replace(notes=list(dict.fromkeys((*notes, *part.notes))), body=body)


def _notes_by_video(notes: Sequence[str], files: Mapping[str, Collection[object]]) -> defaultdict[str, list[str]]:
    """A note belongs to the video whose name or file it starts with; of several, to the longest."""
    owners = {Path(str(path)): video for video, paths in files.items() for path in paths if path}
    by_video = defaultdict(list)
    for note in notes:
        if _COUNT.match(note):
            continue
        for end in reversed(list(_NAME_END.finditer(note))):
            start = note[: end.start()]
            if video := start if start in files else owners.get(Path(start).absolute()):
                by_video[video].append(note)
                break
    return by_video


def _flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each setting that has a value, under the dotted name that `--set` takes."""
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        elif value is not None:
            yield f"{prefix}{name}", f"{value:.6g}" if isinstance(value, float) else str(value)
