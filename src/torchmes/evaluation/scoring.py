"""Precision, recall and F1 under each published protocol."""

from collections.abc import Iterable
from typing import Literal, TypedDict, cast, get_args

import numpy as np
import pandas as pd

from torchmes.errors import SettingsError
from torchmes.evaluation.matching import hitting_pairs, one_to_one
from torchmes.events import KINDS

Protocol = Literal["default", "paper", "paper-table5", "megc2020"]
COUNTS = ["truths", "predictions", "found", "hits", "matched"]
"""`found` truths have a prediction, `hits` are predictions with a truth, and `matched` counts one-to-one pairs."""
_RATIOS = ("precision", "recall", "f1")


class Score(TypedDict):
    """True positives, false positives and misses, and their ratios. A ratio of nothing to nothing is 0."""

    tp: int
    fp: int
    fn: int
    precision: float
    recall: float
    f1: float


def count(events: pd.DataFrame, labels: pd.DataFrame, videos: Iterable[str] = ()) -> pd.DataFrame:
    """The `COUNTS`, indexed by `video` and `kind`.

    Args:
        events: With `video, kind, onset, offset`.
        labels: Likewise.
        videos: These get rows too, even if neither table names them.
    """
    names = pd.Index(sorted({*events.video.unique(), *labels.video.unique(), *videos}), dtype=object)

    def rows_of(table: pd.DataFrame) -> np.ndarray:
        is_macro = (table.kind == "macro").to_numpy(bool)
        return names.get_indexer(pd.Index(table.video)) * len(KINDS) + is_macro

    event_rows, label_rows = rows_of(events), rows_of(labels)
    hitting_events, hit_labels = hitting_pairs(events, labels)
    matched_labels = np.array(list(one_to_one(hitting_events, hit_labels)), dtype=int)
    counted = {
        "truths": label_rows,
        "predictions": event_rows,
        "found": label_rows[np.unique(hit_labels)],
        "hits": event_rows[np.unique(hitting_events)],
        "matched": label_rows[matched_labels],
    }
    index = pd.MultiIndex.from_product([names, KINDS], names=["video", "kind"])
    return pd.DataFrame({name: np.bincount(rows, minlength=len(index)) for name, rows in counted.items()}, index=index)


def metrics(counts: np.ndarray, protocol: Protocol = "default") -> dict[str, np.ndarray]:
    """`Score`'s fields, each of shape `(...)`.

    Args:
        counts: `(..., 5)`: summed `COUNTS`.
        protocol: Whose rules turn them into a score.

    >>> round(float(metrics(np.array([57, 96, 20, 20, 20]))["f1"]), 4)
    0.2614
    """
    if protocol not in get_args(Protocol):
        raise SettingsError(f"protocol {protocol!r} is not one of {', '.join(get_args(Protocol))}")
    truths, predictions, found, hits, matched = np.moveaxis(counts, -1, 0)
    recalled = matched if protocol == "default" else found
    if protocol == "default":
        tp, fp = matched, predictions - matched
    elif protocol == "megc2020":
        tp, fp = found, predictions - matched
    else:
        tp, fp = hits, predictions - hits
    right = found if protocol == "paper-table5" else tp

    precision = right / np.maximum(tp + fp, 1)
    recall = recalled / np.maximum(truths, 1)
    f1 = 2 * precision * recall / np.maximum(precision + recall, 1e-12)
    return {"tp": tp, "fp": fp, "fn": truths - recalled, "precision": precision, "recall": recall, "f1": f1}


def blanked(scores: pd.DataFrame) -> pd.DataFrame:
    """A table of `scores` for people: precision, recall and F1 are NaN in rows with neither labels nor events."""
    is_empty = scores.tp + scores.fp + scores.fn == 0
    return scores.assign(**{name: scores[name].mask(is_empty) for name in _RATIOS})


def by_kind(counts: pd.DataFrame) -> np.ndarray:
    """The `counts` that `count` gave, as `(videos, 3, 5)`: micro, macro, and their sum."""
    kinds = counts[COUNTS].to_numpy().reshape(-1, len(KINDS), len(COUNTS))
    return np.concatenate((kinds, kinds.sum(1, keepdims=True)), axis=1)


def score(events: pd.DataFrame, labels: pd.DataFrame, *, protocol: Protocol = "default") -> dict[str, Score]:
    """Scores for `micro`, `macro` and `all`.

    Args:
        events: With `video, kind, onset, offset`.
        labels: Likewise.
        protocol: Whose rules are used.
    """
    overall = metrics(by_kind(count(events, labels)).sum(0), protocol)
    scores = {}
    for place, kind in enumerate((*KINDS, "all")):
        scores[kind] = cast(Score, {name: values[place].item() for name, values in overall.items()})
    return scores
