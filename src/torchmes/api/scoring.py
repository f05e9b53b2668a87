"""`torchmes.score`."""

from pathlib import Path

import pandas as pd

from torchmes.corpus.labels import Labels
from torchmes.errors import InputError, InputTypeError
from torchmes.evaluation import scoring
from torchmes.evaluation.seconds import on_one_clock
from torchmes.events import Events
from torchmes.io.intervals import checked_intervals


def score(
    events: Events | Labels | pd.DataFrame, labels: Labels | pd.DataFrame, *, protocol: scoring.Protocol = "default"
) -> dict[str, scoring.Score]:
    """What `torchmes score --json` prints: counts, precision, recall and F1 for `micro`, `macro` and `all`.

    Args:
        events: What was found. A DataFrame needs `video, kind, onset, offset`, or `onset_s, offset_s` in place of
            frames, and is read as its file would be.
        labels: The truth, from `read_labels` or as such a DataFrame. With a review's labels from `read_labels`, events
            that were not reviewed are left out.
        protocol: `default`, `paper`, `paper-table5` or `megc2020`.
    """
    return score_noted(_as_labels(events, "events"), _as_labels(labels, "labels"), protocol)[0]


def score_noted(found: Labels, truth: Labels, protocol: scoring.Protocol) -> tuple[dict[str, scoring.Score], list[str]]:
    """The scores of the events in `found` against `truth` under `protocol`, and what the user should know of them."""
    truth = truth.named_like(found.table.video)
    events, labels = found.table, truth.table
    notes = [f"{one.path}: {repair}" for one in (found, truth) for repair in one.repairs]
    if len(events) and len(labels) and not labels.video.isin(events.video).any():
        notes.append(
            f"the tables share no video: {events.video.iloc[0]!r} and {labels.video.iloc[0]!r} are the first of each"
        )
    if _has_emotions(events) and _has_emotions(labels):
        notes.append("both tables have emotions, which this score ignores; torchmes agree compares them")
    events, left_out = truth.reviewed(events)
    notes += left_out

    both_have_seconds = "onset_s" in events and "onset_s" in labels
    if (found.in_seconds or truth.in_seconds) and both_have_seconds:
        events, labels = on_one_clock(events, labels)
    elif "onset" not in events or "onset" not in labels:
        timed, counted = (found, truth) if "onset" in labels else (truth, found)
        raise InputError(
            f"{timed.path}: is in seconds, but {counted.path} has only frames; give it onset_s and offset_s"
        )
    return scoring.score(events, labels, protocol=protocol), notes


def _has_emotions(table: pd.DataFrame) -> bool:
    return "emotion" in table and bool((table.emotion != "").any())


def _as_labels(given: object, name: str) -> Labels:
    if isinstance(given, Labels):
        return given
    if isinstance(given, Events):
        return Labels(Path(name), given.table)
    if isinstance(given, pd.DataFrame):
        table = checked_intervals(given, name)
        return Labels(Path(name), table, in_seconds="onset" not in table)
    raise InputTypeError(f"{name}: expected Events, a DataFrame or what read_labels gives; got {type(given).__name__}")
