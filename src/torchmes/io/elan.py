"""Reading ELAN documents: those that `exports.write_elan` wrote, edited or not, and others with tiers like theirs."""

import json
import re
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree

import pandas as pd

from torchmes.errors import InputError
from torchmes.io.frame_times import FrameTimes
from torchmes.io.intervals import checked_intervals
from torchmes.io.manifest import KEPT_MARK

ELAN_SUFFIX = ".eaf"
ORIGIN_PROPERTY = "torchmes"
"""The header's property that holds an `Origin` as JSON. ELAN keeps it when it saves the document."""
MAX_ELAN_BYTES = 2**26
# Such as `micro`, `macro 2`, `Micro-expressions` or `micro of face 2`.
_EVENT_TIER = re.compile(r"(micro|macro)(?:[ _-]?expressions?)?(?: of face (\d+))?(?: \d+)?", re.IGNORECASE)


class Origin(NamedTuple):
    """What ties a document to its video."""

    video: str
    subject: str
    frame_s: float
    """How long a frame lasts."""
    player_offset_s: float
    """The time at which a player shows frame 0."""
    frames: list[int]
    """Some of the video's frames. They tell frames from times where the rate varies."""
    time_s: list[float]
    """Their times, from frame 0."""


class _Annotation(NamedTuple):
    start_ms: int
    end_ms: int
    text: str


def read_elan(path: Path) -> pd.DataFrame:
    """The annotations on the tiers `micro` and `macro` of the document at `path`, in order of time.

    Returns:
        `video, kind, action_units, face, onset_s, offset_s`. If torchmes wrote the document there are also `onset` and
        `offset`, and `subject` if it was known.
    """
    try:
        if path.stat().st_size > MAX_ELAN_BYTES:
            raise InputError(f"{path}: is larger than the supported {MAX_ELAN_BYTES // 2**20} MiB")
        document = ElementTree.parse(path).getroot()
        return checked_intervals(_events(path, document), str(path))
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror})") from error
    except (ElementTree.ParseError, LookupError, ValueError, TypeError) as error:
        raise InputError(f"{path}: is damaged or not an ELAN document ({error})") from error


def _events(path: Path, document: ElementTree.Element) -> pd.DataFrame:
    tiers = _tiers(document)
    event_tiers = {name: found for name in tiers if (found := _EVENT_TIER.fullmatch(name.strip()))}
    if not event_tiers:
        raise InputError(f"{path}: has no tier named micro or macro")
    rows = []
    for name, found in event_tiers.items():
        kind, face = found[1].lower(), int(found[2] or 1)
        units = tiers.get(f"action units of {name}", [])
        rows += [(one.start_ms / 1000, one.end_ms / 1000, kind, face, _text_over(one, units)) for one in tiers[name]]
    events = pd.DataFrame(sorted(rows), columns=["onset_s", "offset_s", "kind", "face", "action_units"])

    stored = document.findtext(f"HEADER/PROPERTY[@NAME='{ORIGIN_PROPERTY}']")
    if stored is None:
        if not any(found[2] for found in event_tiers.values()):
            events = events.drop(columns="face")  # its author did not number faces
        return events.assign(video=_video_name(path, document))
    origin = Origin(**json.loads(stored))
    onset_s = (events.onset_s.to_numpy(float) - origin.player_offset_s).clip(min=0)
    # An annotation ends where its last frame does, and `offset_s` is where that frame starts.
    offset_s = (events.offset_s.to_numpy(float) - origin.player_offset_s - origin.frame_s).clip(min=onset_s)
    clock = FrameTimes(origin.frames, origin.time_s, 1 / origin.frame_s)
    return events.assign(
        video=origin.video or _video_name(path, document),
        subject=origin.subject,
        onset=clock.frames_at(onset_s),
        offset=clock.frames_at(offset_s),
        onset_s=onset_s.round(4),
        offset_s=offset_s.round(4),
    )


def _tiers(document: ElementTree.Element) -> dict[str, list[_Annotation]]:
    """Each tier's annotations that have times of their own, on the player's clock."""
    media = document.find("HEADER/MEDIA_DESCRIPTOR")
    # ELAN's synchronisation mode sets this: the time in the media at which the document's clock starts.
    start_ms = 0 if media is None else int(media.get("TIME_ORIGIN", 0))
    slots = document.iterfind("TIME_ORDER/TIME_SLOT[@TIME_VALUE]")
    times_ms = {slot.attrib["TIME_SLOT_ID"]: start_ms + int(slot.attrib["TIME_VALUE"]) for slot in slots}

    tiers: dict[str, list[_Annotation]] = {}
    for tier in document.iterfind("TIER"):
        annotations = tiers.setdefault(tier.attrib["TIER_ID"], [])
        for one in tier.iter("ALIGNABLE_ANNOTATION"):
            first, last = one.attrib["TIME_SLOT_REF1"], one.attrib["TIME_SLOT_REF2"]
            if first in times_ms and last in times_ms:
                annotations.append(_Annotation(times_ms[first], times_ms[last], one.findtext("ANNOTATION_VALUE", "")))
    return tiers


def _text_over(event: _Annotation, others: list[_Annotation]) -> str:
    """The text of the annotation that shares the most time with `event`, which may have been moved since."""
    overlapping = [other for other in others if other.start_ms < event.end_ms and other.end_ms > event.start_ms]
    if not overlapping:
        return ""
    return max(
        overlapping, key=lambda other: min(other.end_ms, event.end_ms) - max(other.start_ms, event.start_ms)
    ).text


def _video_name(path: Path, document: ElementTree.Element) -> str:
    """The stem of the video that a document links to, or else the document's own."""
    for media in document.iterfind("HEADER/MEDIA_DESCRIPTOR"):
        if not media.get("MIME_TYPE", "").startswith("audio"):
            return PurePosixPath(unquote(media.attrib["MEDIA_URL"])).stem
    return unquote(path.stem.partition(KEPT_MARK)[0])
