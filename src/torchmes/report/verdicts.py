"""Which events meet a label, and why each other label was missed."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from torchmes.evaluation.matching import MIN_IOU, hitting_pairs, one_to_one
from torchmes.evaluation.unreviewed import reviewed_only
from torchmes.events import WHOLE_FACE, Events, reason_in_words

UNUSABLE = "unusable"
OTHER_KIND = "other kind"
LITTLE_OVERLAP = "too little overlap"
UNDER_THRESHOLD = "under the threshold"
MATCHED, UNMATCHED, UNREVIEWED = "Matches a label", "Matches no label", "Not reviewed, so not scored"
BRIEF_VERDICTS = {MATCHED: "match", UNMATCHED: "none", UNREVIEWED: "open"}


class Miss(NamedTuple):
    """A label that no event matches. Frames are the source's."""

    place: int
    """Among the video's labels."""
    kind: str
    onset: int
    offset: int
    reason: str
    """`UNUSABLE`, `OTHER_KIND`, `LITTLE_OVERLAP` or `UNDER_THRESHOLD`."""
    detail: str
    """A sentence."""


@dataclass(frozen=True)
class Verdicts:
    """One video's events against its labels."""

    of_events: list[str]
    """For each event, whether it matches a label, in words."""
    misses: list[Miss]
    """In order of time."""


def judge(
    events: Events, labels: pd.DataFrame, *, frame_count: int | None = None, unreviewed: pd.DataFrame | None = None
) -> Verdicts:
    """Match as the default protocol scores.

    Args:
        events: One video's.
        labels: The same video's.
        frame_count: Its length, to tell labels that lie past its end.
        unreviewed: Its part of `Labels.unreviewed`.
    """
    event_of = one_to_one(*hitting_pairs(events.table, labels))
    rows: list[Any] = list(labels.itertuples())
    misses = [
        Miss(place, label.kind, label.onset, label.offset, *_why_missed(label, events, frame_count))
        for place, label in enumerate(rows)
        if place not in event_of
    ]
    table = events.table.reset_index(drop=True)
    scored = table if unreviewed is None else reviewed_only(table, labels, unreviewed)
    verdicts = dict.fromkeys(scored.index, UNMATCHED) | dict.fromkeys(event_of.values(), MATCHED)
    of_events = [verdicts.get(place, UNREVIEWED) for place in table.index]
    return Verdicts(of_events, sorted(misses, key=lambda miss: miss.onset))


def shared_frames(onset: int, offset: int, stretches: pd.DataFrame) -> np.ndarray:
    """`(N,)`: how many of the frames from `onset` to `offset` each of the `stretches` holds."""
    first = np.maximum(stretches.onset.to_numpy(), onset)
    last = np.minimum(stretches.offset.to_numpy(), offset)
    return (last - first + 1).clip(min=0)


def _why_missed(label: Any, events: Events, frame_count: int | None) -> tuple[str, str]:
    """The reason and its detail. An event that fits in time explains most, so that is looked for first."""
    if frame_count is not None and label.onset >= frame_count:
        return UNUSABLE, f"It starts after the recording's last frame, {frame_count - 1}."
    length = label.offset - label.onset + 1
    shared = shared_frames(label.onset, label.offset, events.table)
    event_lengths = (events.table.offset - events.table.onset).to_numpy() + 1
    overlaps = shared / (length + event_lengths - shared)
    overlap = overlaps.max(initial=0)
    nearest = events[int(overlaps.argmax())] if overlap else None
    found = f"A {nearest.kind} event was found at frames {nearest.onset}-{nearest.offset}" if nearest else ""
    if nearest and overlap >= MIN_IOU:
        if nearest.kind != label.kind:
            return OTHER_KIND, f"{found}."
        return LITTLE_OVERLAP, f"{found}, but it matches another label, and an event counts only once."

    unseen = shared_frames(label.onset, label.offset, events.unusable)
    # Beside an event, an unseen half is a poor excuse: the other half evidently moved.
    face_unseen = unseen[(events.unusable.part == WHOLE_FACE).to_numpy()].sum()
    if unseen.any() and (not nearest or face_unseen):
        stretches = events.unusable[unseen > 0]
        causes = dict.fromkeys(map(reason_in_words, stretches.reason, stretches.part))
        return UNUSABLE, f"{min(unseen.sum(), length)} of its {length} frames are unusable: {', '.join(causes)}."
    if nearest:
        shown_overlap = np.floor(overlap * 100) / 100  # 0.499 must not read as 0.50
        return LITTLE_OVERLAP, f"{found}. Their overlap (IoU) is {shown_overlap:.2f}, and a match needs {MIN_IOU}."
    detail = "No movement here met the spotter's limits."
    if shared_frames(label.onset, label.offset, events.speech).any():
        detail += " The person speaks here, which hides most movements of the mouth."
    return UNDER_THRESHOLD, detail
