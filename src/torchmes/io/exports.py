"""Events in other tools' formats. `io.elan` and `io.megc` read them back."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

import pandas as pd
from pympi import Eaf

from torchmes.events import KINDS, Events, reason_in_words
from torchmes.io.elan import ORIGIN_PROPERTY, Origin
from torchmes.io.files import written_whole
from torchmes.io.finder import absolute
from torchmes.io.tables import write_table
from torchmes.signal.lanes import lanes_of

_ROUNDING_MS = 0.1  # tables give seconds to four decimals
_MIME_TYPES = {".mp4": "video/mp4", ".m4v": "video/mp4", ".mov": "video/quicktime", ".mpg": "video/mpeg"}
_Annotation = tuple[int, int, str]
"""Its start and end in milliseconds, and its text."""


def write_megc(path: Path, events: Events) -> None:
    """Write `events` to the CSV file `path` as a MEGC entry. Frames count from 1, as in the datasets' workbooks."""
    table = events.table
    types = table.kind.map({"micro": "me", "macro": "mae"})
    entry = {"vid": table.video, "onset": table.onset + 1, "offset": table.offset + 1, "type": types}
    write_table(path, pd.DataFrame(entry))


def write_elan(
    path: Path,
    events: Events,
    *,
    frame_s: float,
    video: str = "",
    media: Path | None = None,
    folder: Path | None = None,
    player_offset_s: float = 0,
    speech_sought: bool = True,
) -> None:
    """An ELAN document with tiers for each kind of event, their action units, unusable stretches and speech.

    Args:
        path: The `.eaf` file.
        events: One video's. What overlaps goes to further tiers, such as `micro 2`.
        frame_s: How long a frame lasts.
        video: Its name, under which the document is read back. The events' own, if it is not given.
        media: The video that ELAN should open with it.
        folder: Where the file will lie in the end, if it is moved after it is written.
        player_offset_s: The time at which a player shows frame 0. All annotations are so much later.
        speech_sought: If False there is no tier for speech, as an empty one would say that there was none.
    """
    document = Eaf(author="torchmes")
    document.remove_tier("default")
    if media is not None and media.is_file():
        _link(document, absolute(media), absolute(folder or path.parent))
    origin = _origin(events, video, frame_s, player_offset_s)
    document.add_property(ORIGIN_PROPERTY, json.dumps(origin._asdict()))

    faces = {1, *events.table.face, *events.unusable.face, *events.speech.face}
    for face in sorted(faces):
        for name, annotations in _tiers_of_face(events, face, origin, speech_sought).items():
            document.add_tier(name)
            for annotation in sorted(annotations):
                document.add_annotation(name, *annotation)
    with written_whole(path) as partial:
        document.to_file(partial)


def _link(document: Eaf, media: Path, folder: Path) -> None:
    """ELAN takes a URL as it stands, without percent-decoding. If no file is there, it tries the relative one."""
    url = "file:///" + media.as_posix().lstrip("/")
    relative = None
    if media.drive == folder.drive:
        relative = Path(os.path.relpath(media, folder)).as_posix()
        relative = relative if relative.startswith("../") else f"./{relative}"
    document.add_linked_file(url, relative, mimetype=_MIME_TYPES.get(media.suffix.lower(), "video/*"))


def _origin(events: Events, video: str, frame_s: float, player_offset_s: float) -> Origin:
    table = events.table
    times = {0: 0.0}
    for frames, seconds in ((table.onset, table.onset_s), (table.offset, table.offset_s)):
        times.update(zip(frames.tolist(), seconds.tolist(), strict=True))
    subject = table.subject.iloc[0] if table.subject.nunique() == 1 else ""
    video = video or (table.video.iloc[0] if len(table) else "")
    return Origin(video, subject, frame_s, player_offset_s, list(times), list(times.values()))


def _tiers_of_face(events: Events, face: int, origin: Origin, speech_sought: bool) -> dict[str, list[_Annotation]]:
    whose = f" of face {face}" if face > 1 else ""
    tiers: dict[str, list[_Annotation]] = {}
    for kind in KINDS:
        own = events.table[(events.table.kind == kind) & (events.table.face == face)]
        units = _tiers(kind + whose, own, own.action_units, origin)
        for name, movements in _tiers(kind + whose, own, own.movement, origin).items():
            tiers[name] = movements
            tiers[f"action units of {name}"] = [(start, end, text) for start, end, text in units[name] if text]

    unusable = events.unusable[events.unusable.face == face]
    reasons = map(reason_in_words, unusable.reason, unusable.part)
    tiers |= _tiers(f"unusable{whose}", unusable, reasons, origin)
    if speech_sought:
        speech = events.speech[events.speech.face == face]
        tiers |= _tiers(f"speech{whose}", speech, ["speech"] * len(speech), origin)
    return tiers


def _tiers(name: str, table: pd.DataFrame, texts: Iterable[str], origin: Origin) -> dict[str, list[_Annotation]]:
    """A table's rows on the tier `name`, and on as many numbered ones as keep them from overlapping."""
    spans = []
    for onset_s, offset_s in zip(table.onset_s, table.offset_s, strict=True):
        # An inclusive end lasts until the next frame. Rounding inward keeps neighbours from overlapping.
        start_ms = max(round((onset_s + origin.player_offset_s) * 1000), 0)
        end_ms = int((offset_s + origin.player_offset_s + origin.frame_s) * 1000 - _ROUNDING_MS)
        spans.append((start_ms, max(end_ms, start_ms + 1)))
    lanes = lanes_of(spans)
    names = [name, *(f"{name} {lane + 1}" for lane in range(1, max(lanes, default=0) + 1))]
    tiers: dict[str, list[_Annotation]] = {tier: [] for tier in names}
    for (start_ms, end_ms), lane, text in zip(spans, lanes, texts, strict=True):
        tiers[names[lane]].append((start_ms, end_ms, text))
    return tiers
