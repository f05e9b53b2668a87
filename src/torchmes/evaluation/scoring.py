"""Precision, recall and F1 under each published protocol."""

from collections.abc import Iterable
from typing import Literal, TypedDict, get_args

import numpy as np
import pandas as pd

from torchmes.errors import SettingsError
from torchmes.evaluation.matching import hitting_pairs, one_to_one
from torchmes.events import KINDS

Protocol = Literal["default", "paper", "paper-table5", "megc2020"]
COUNTS = ["truths", "predictions", "found", "hits", "matched"]
"""`found` truths have a prediction, `hits` are predictions with a truth, and `matched` counts one-to-one pairs."""


class Score(TypedDict):
    tp: int
    fp: int
    fn: int
    precision: float
    recall: float
    f1: float


def count(events: pd.DataFrame, labels: pd.DataFrame, videos: Iterable[str] = ()) -> pd.DataFrame:
    """`COUNTS` for each video and kind: every video that either table or `videos` names."""
    names = pd.Index(sorted({*events.video.unique(), *labels.video.unique(), *videos}), dtype=object)
    event_cell, label_cell = (
        names.get_indexer(pd.Index(table.video)) * len(KINDS) + (table.kind == "macro").to_numpy(bool)
        for table in (events, labels)
    )
    hit, found = hitting_pairs(events, labels)
    matched = np.array(list(one_to_one(hit, found)), dtype=int)
    cells = label_cell, event_cell, label_cell[np.unique(found)], event_cell[np.unique(hit)], label_cell[matched]
    return pd.DataFrame(
        {name: np.bincount(cell, minlength=len(names) * len(KINDS)) for name, cell in zip(COUNTS, cells, strict=True)},
        index=pd.MultiIndex.from_product([names, KINDS], names=["video", "kind"]),
    )


def metrics(counts: np.ndarray, protocol: Protocol = "default") -> dict[str, np.ndarray]:
    """`Score`'s fields from `(..., 5)` summed `COUNTS`.

    >>> round(float(metrics(np.array([57, 96, 20, 20, 20]))["f1"]), 4)
    0.2614
    """
    if protocol not in get_args(Protocol):
        raise SettingsError(f"protocol {protocol!r} is not one of {', '.join(get_args(Protocol))}")
    truths, predictions, found, hits, matched = np.moveaxis(counts, -1, 0)
    tp, fp, recalled, right, claimed = {
        "default": (matched, predictions - matched, matched, matched, predictions),
        "paper": (hits, predictions - hits, found, hits, predictions),
        "paper-table5": (hits, predictions - hits, found, found, predictions),
        "megc2020": (found, predictions - matched, found, found, found + predictions - matched),
    }[protocol]
    precision, recall = right / np.maximum(claimed, 1), recalled / np.maximum(truths, 1)
    f1 = 2 * precision * recall / np.maximum(precision + recall, 1e-12)
    return {"tp": tp, "fp": fp, "fn": truths - recalled, "precision": precision, "recall": recall, "f1": f1}


def by_kind(counts: pd.DataFrame) -> np.ndarray:
    """What `count` gave, as `(videos, 3, 5)`: micro, macro, and their sum."""
    kinds = counts[COUNTS].to_numpy().reshape(-1, len(KINDS), len(COUNTS))
    return np.concatenate((kinds, kinds.sum(1, keepdims=True)), axis=1)


def score(events: pd.DataFrame, labels: pd.DataFrame, *, protocol: Protocol = "default") -> dict[str, Score]:
    """Scores for `micro`, `macro` and `all`. Both tables need `video, kind, onset, offset`."""
    overall = metrics(by_kind(count(events, labels)).sum(0), protocol)
    return {
        kind: Score(**{name: values[place].item() for name, values in overall.items()})  # type: ignore[typeddict-item]
        for place, kind in enumerate((*KINDS, "all"))
    }
