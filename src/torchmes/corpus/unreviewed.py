"""The events that a review left without an answer."""

import json
from pathlib import Path

import pandas as pd

from torchmes.errors import InputError
from torchmes.evaluation.matching import hitting_pairs, one_to_one
from torchmes.events import EVENT_COLUMNS, empty_table
from torchmes.io.intervals import REQUIRED_COLUMNS, checked_intervals, intervals_of
from torchmes.io.tables import read_table


def no_intervals() -> pd.DataFrame:
    """A table of `video, kind, onset, offset` without rows."""
    return empty_table({name: EVENT_COLUMNS[name] for name in REQUIRED_COLUMNS})


def read_unreviewed(labels: Path) -> pd.DataFrame:
    """`video, kind, onset, offset` and perhaps `face` and seconds of the unanswered events, if `labels` is a review's.

    A review lists them in `unreviewed.csv` beside its `labels.csv`. For one of version 0.1.0 they follow from its
    answers and the run's events.
    """
    if not labels.name.startswith("labels"):
        return no_intervals()
    listed = labels.with_name(labels.name.replace("labels", "unreviewed", 1))
    if listed.is_file():
        return _read(listed)

    folder = labels.resolve().parent
    answers, events = folder / "answers.json", folder.parent / "events.csv"
    if not answers.is_file() or not events.is_file():
        return no_intervals()
    found = _read(events)
    return found.drop(index=_answered(found, _spans(answers))).reset_index(drop=True)


def _read(path: Path) -> pd.DataFrame:
    events = intervals_of(read_table(path, required=REQUIRED_COLUMNS))
    return events.filter([*REQUIRED_COLUMNS, "face", "onset_s", "offset_s"])


def _spans(answers: Path) -> pd.DataFrame:
    """The answered events as they were spotted, before the reviewer moved their borders."""
    rows = []
    try:
        for sheet in json.loads(answers.read_bytes())["sheets"]:
            for answer in sheet["answers"]:
                span = answer["found"] or answer
                rows.append((sheet["video"], span["kind"], span["onset"], span["offset"]))
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{answers}: cannot be read as answers; mend it or move it away") from error
    return checked_intervals(pd.DataFrame(rows, columns=list(REQUIRED_COLUMNS)), str(answers))


def _answered(events: pd.DataFrame, spans: pd.DataFrame) -> list[int]:
    """The positions of the `events` that have an answer. One that is unchanged wins over one that only overlaps."""
    is_unchanged = pd.MultiIndex.from_frame(events[list(REQUIRED_COLUMNS)]).isin(pd.MultiIndex.from_frame(spans))
    order = (~is_unchanged).argsort(kind="stable")
    matched = list(one_to_one(*hitting_pairs(events.iloc[order], spans)).values())
    return order[matched].tolist()
