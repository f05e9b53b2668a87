"""The list that the page goes through: a run's events, each with the answer that belongs to it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from torchmes.evaluation.matching import hitting_pairs
from torchmes.events import WHOLE_FACE
from torchmes.review.answers import Answer, SpottedSpan

Item = dict[Any, Any]


def merged(events: pd.DataFrame, answers: Sequence[Answer]) -> list[Item]:
    """One recording's events and answers as one list. An answer takes its event's place, and stays if that is gone.

    Args:
        events: With the fields of `SpottedSpan`, `action_units` and `face`.
        answers: Given to this run's events or to those of an earlier one.
    """
    items = _unanswered(events)
    event_of = {answer.id: items.pop(answer.id) for answer in answers if answer.id in items}
    shifted = [answer for answer in answers if answer.id not in event_of]
    for answer_id, event_id in _recognised(shifted, items).items():
        event_of[answer_id] = items.pop(event_id)
    answered = [_answered(answer, event_of.get(answer.id, {})) for answer in answers]
    return sorted([*items.values(), *answered], key=lambda item: (item["onset"], item["offset"]))


def _unanswered(events: pd.DataFrame) -> dict[str, Item]:
    """The events by an id of their own, even where two have the same frames."""
    items, counts = {}, Counter[str]()
    for event in events.to_dict("records"):
        span = {name: event[name] for name in SpottedSpan.model_fields}
        name = "{kind}-{onset}-{offset}-{part}".format(**span).removesuffix(f"-{WHOLE_FACE}")
        counts[name] += 1
        key = name if counts[name] == 1 else f"{name}-{counts[name]}"
        items[key] = {**event, "id": key, "found": span, "verdict": "", "emotion": "", "intensity": None}
    return items


def _answered(answer: Answer, event: Item) -> Item:
    """The reviewer's frames and labels, with what the spotter now says of the event."""
    estimates = {name: event[name] for name in ("action_units", "face") if name in event}
    return event | answer.model_dump() | estimates


def _recognised(answers: Sequence[Answer], items: Mapping[str, Item]) -> dict[str, str]:
    """By an answer's id, the id of the event that it was given to before that shifted.

    Events overlap, so the closest pairs are taken first, and no answer passes from one half of the face to the other.
    """
    if not answers or not items:
        return {}
    events = list(items.values())
    spans = [{"part": WHOLE_FACE} | (answer.found or answer).model_dump() for answer in answers]
    hits = hitting_pairs(pd.DataFrame(events).assign(video=""), pd.DataFrame(spans).assign(video=""))
    pairs = []
    for event_place, answer_place in zip(*hits, strict=True):
        event, span = events[event_place], spans[answer_place]
        parts = {event["part"], span["part"]}
        if len(parts) == 1 or WHOLE_FACE in parts:
            shift = abs(event["onset"] - span["onset"]) + abs(event["offset"] - span["offset"])
            pairs.append((len(parts), shift, answers[answer_place].id, event["id"]))
    recognised: dict[str, str] = {}
    taken: set[str] = set()
    for *_, answer_id, event_id in sorted(pairs):
        if answer_id not in recognised and event_id not in taken:
            recognised[answer_id] = event_id
            taken.add(event_id)
    return recognised
