"""Which answer belongs to which event. An item is one entry of the page's list: an event, an answer, or both."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from torchmes.evaluation.matching import hitting_pairs
from torchmes.events import WHOLE_FACE
from torchmes.review.answers import Answer, SpottedSpan

Item = dict[Any, Any]
_NO_ANSWER = {"verdict": "", "emotion": "", "intensity": None, "action_units": ""}


def unanswered_items(events: Sequence[Item], *, by_face: bool) -> dict[str, Item]:
    """One recording's events as items, by an id of their own, even where two have the same frames.

    Args:
        events: With the fields of `SpottedSpan`, and `face`.
        by_face: Whether the recording shows several people at once, whose events must be kept apart.
    """
    items = {}
    counts = Counter[str]()
    for event in events:
        name = "{kind}-{onset}-{offset}".format(**event)
        if event["part"] != WHOLE_FACE:
            name += f"-{event['part']}"
        if by_face:
            name += f"-face{event['face']}"
        counts[name] += 1
        key = name if counts[name] == 1 else f"{name}-{counts[name]}"
        found = {field: event[field] for field in SpottedSpan.model_fields}
        items[key] = event | _NO_ANSWER | {"id": key, "found": found}
    return items


def answered_events(events: Mapping[str, Item], answers: Sequence[Answer], *, by_face: bool) -> dict[str, str]:
    """By an answer's id, the id of the event that it was given to. Answers whose event is gone are left out.

    Args:
        events: As from `unanswered_items`.
        answers: Given to this run's events, or to those of an earlier run, which may have shifted since.
        by_face: As for `unanswered_items`.
    """
    event_of = {answer.id: answer.id for answer in answers if answer.id in events}
    other_answers = [answer for answer in answers if answer.id not in event_of]
    other_events = [event for key, event in events.items() if key not in event_of]
    taken = set()
    for answer_id, event_id in _closest_first(other_answers, other_events, by_face):
        if answer_id not in event_of and event_id not in taken:
            event_of[answer_id] = event_id
            taken.add(event_id)
    return event_of


def merged(events: Mapping[str, Item], answers: Sequence[Answer], *, by_face: bool) -> list[Item]:
    """Events and answers as one list, in order of time. An answer takes its event's place, and stays if that is gone.

    Args:
        events: As from `unanswered_items`.
        answers: As for `answered_events`.
        by_face: As for `unanswered_items`. The list then has one person's events after another's.
    """
    event_of = answered_events(events, answers, by_face=by_face)
    unanswered = dict(events)
    items = []
    for answer in answers:
        event = unanswered.pop(event_of[answer.id]) if answer.id in event_of else {}
        items.append(event | answer.model_dump())
    items += unanswered.values()
    return sorted(items, key=lambda item: (item["face"] if by_face else 0, item["onset"], item["offset"], item["id"]))


def _closest_first(answers: Sequence[Answer], events: Sequence[Item], by_face: bool) -> list[tuple[str, str]]:
    """The ids of each answer and event that may be a pair. No answer passes to the other half of the face."""
    if not answers or not events:
        return []
    spans = [{"part": WHOLE_FACE} | (answer.found or answer).model_dump() for answer in answers]
    hits = hitting_pairs(_span_table(events), _span_table(spans))
    ranked = []
    for event_place, answer_place in zip(*hits, strict=True):
        event = events[event_place]
        answer = answers[answer_place]
        span = spans[answer_place]
        parts_differ = event["part"] != span["part"]
        in_other_half = parts_differ and WHOLE_FACE not in (event["part"], span["part"])
        of_other_person = by_face and event["face"] != answer.face
        if not in_other_half and not of_other_person:
            shift = abs(event["onset"] - span["onset"]) + abs(event["offset"] - span["offset"])
            ranked.append((parts_differ, shift, answer.id, event["id"]))
    return [(answer_id, event_id) for _, _, answer_id, event_id in sorted(ranked)]


def _span_table(spans: Sequence[Item]) -> pd.DataFrame:
    return pd.DataFrame(spans, columns=["kind", "onset", "offset"]).assign(video="")
