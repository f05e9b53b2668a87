"""How the score changes with a threshold on events' own scores."""

import numpy as np
import pandas as pd

from torchmes.evaluation.matching import hitting_pairs, one_to_one

_THRESHOLDS = np.linspace(0.01, 0.99, 99)
_SMOOTHING = 0.04


def precision_recall(events: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
    """`score, precision, recall, f1` of the events that score at least that, for each score from the highest."""
    events = events.sort_values("score", ascending=False, kind="stable")
    event, label = hitting_pairs(events, labels)
    order = event.argsort(kind="stable")
    # With the roles swapped, events are matched best first and stay matched, so every prefix has its most pairs.
    hits = np.isin(np.arange(len(events)), list(one_to_one(label[order], event[order]))).cumsum()
    kept = np.arange(1, len(events) + 1)
    curve = {"precision": hits / kept, "recall": hits / max(len(labels), 1), "f1": 2 * hits / (kept + len(labels))}
    return pd.DataFrame({"score": events.score.to_numpy()} | curve).drop_duplicates("score", keep="last")


def best_threshold(events: pd.DataFrame, labels: pd.DataFrame) -> float:
    """The threshold between 0 and 1 with the best F1. With few labels F1 is jagged, so it is smoothed first."""
    curve = precision_recall(events, labels)
    f1 = np.r_[0, curve.f1][np.searchsorted(-curve.score.to_numpy(), -_THRESHOLDS, side="right")]
    weights = np.exp(-0.5 * ((_THRESHOLDS[:, None] - _THRESHOLDS) / _SMOOTHING) ** 2)
    smooth = weights @ f1 / weights.sum(1)
    best = _THRESHOLDS[smooth >= smooth.max() - 1e-3]
    return float(best[len(best) // 2])
