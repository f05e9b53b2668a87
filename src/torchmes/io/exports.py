"""Events in other tools' formats."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from torchmes.events import KINDS, Events, reason_in_words
from torchmes.io.files import written_whole
from torchmes.io.tables import write_table
from torchmes.signal.lanes import lanes_of

_ROUNDING_MS = 0.1  # tables give seconds to four decimals
_Annotation = tuple[int, int, str]
"""Its start and end in milliseconds, and its text."""


def write_elan(
    path: Path, events: Events, *, frame_s: float, media: Path | None = None, speech_sought: bool = True
) -> None:
    """An ELAN document with tiers for each kind of event, their action units, unusable stretches and speech.

    Args:
        path: The `.eaf` file.
        events: One video's. What overlaps goes to further tiers, such as `micro 2`.
        frame_s: How long a frame lasts.
        media: The video that ELAN should open with it.
        speech_sought: If False there is no tier for speech, as an empty one would say that there was none.
    """
    from pympi import Eaf

    tiers: dict[str, list[_Annotation]] = {}
    for kind in KINDS:
        own = events.table[events.table.kind == kind]
        units = _tiers(kind, own, own.action_units, frame_s)
        for name, movements in _tiers(kind, own, own.movement, frame_s).items():
            tiers[name] = movements
            tiers[f"action units of {name}"] = [(start, end, text) for start, end, text in units[name] if text]
    reasons = map(reason_in_words, events.unusable.reason, events.unusable.part)
    tiers |= _tiers("unusable", events.unusable, reasons, frame_s)
    if speech_sought:
        tiers |= _tiers("speech", events.speech, ["speech"] * len(events.speech), frame_s)

    document = Eaf(author="torchmes")
    document.remove_tier("default")
    if media is not None and media.is_file():
        document.add_linked_file(media.absolute().as_uri(), mimetype="video/*")
    for name, annotations in tiers.items():
        document.add_tier(name)
        for annotation in sorted(annotations):
            document.add_annotation(name, *annotation)
    with written_whole(path) as partial:
        document.to_file(partial)


def _tiers(name: str, table: pd.DataFrame, texts: Iterable[str], frame_s: float) -> dict[str, list[_Annotation]]:
    """A table's rows on the tier `name`, and on as many numbered ones as keep them from overlapping."""
    spans = []
    for onset_s, offset_s in zip(table.onset_s, table.offset_s, strict=True):
        # An inclusive end lasts until the next frame. Rounding inward keeps neighbours from overlapping.
        start = round(onset_s * 1000)
        end = int((offset_s + frame_s) * 1000 - _ROUNDING_MS)
        spans.append((start, max(end, start + 1)))
    lanes = lanes_of(spans)
    names = [name, *(f"{name} {lane + 1}" for lane in range(1, max(lanes, default=0) + 1))]
    tiers: dict[str, list[_Annotation]] = {tier: [] for tier in names}
    for (start, end), lane, text in zip(spans, lanes, texts, strict=True):
        tiers[names[lane]].append((start, end, text))
    return tiers


def write_megc(path: Path, events: Events) -> None:
    """A MEGC submission. Frames count from 1, as in the datasets' workbooks."""
    table = events.table
    kinds = table.kind.map({"micro": "me", "macro": "mae"})
    write_table(
        path, pd.DataFrame({"vid": table.video, "onset": table.onset + 1, "offset": table.offset + 1, "type": kinds})
    )
