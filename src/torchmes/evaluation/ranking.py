"""How the score changes with a threshold on events' own scores."""

import numpy as np
import pandas as pd

from torchmes.evaluation.matching import hitting_pairs, one_to_one

_THRESHOLDS = np.linspace(0.01, 0.99, 99)
_SMOOTHING = 0.04  # the standard deviation, in score, of the Gaussian that smooths F1; set by hand
_TIE_F1 = 1e-3  # thresholds this close to the best are as good


def precision_recall(events: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
    """`score, precision, recall, f1` of the events that score at least that, for each score from the highest.

    Args:
        events: With `video, kind, onset, offset, score`.
        labels: With `video, kind, onset, offset`.
    """
    events = events.sort_values("score", ascending=False, kind="stable")
    # Earlier events are matched first, so one matching serves every threshold.
    matched = list(one_to_one(*hitting_pairs(events, labels)).values())
    hits = np.isin(np.arange(len(events)), matched).cumsum()
    kept = np.arange(1, len(events) + 1)
    curve = {
        "score": events.score.to_numpy(),
        "precision": hits / kept,
        "recall": hits / max(len(labels), 1),
        "f1": 2 * hits / (kept + len(labels)),
    }
    return pd.DataFrame(curve).drop_duplicates("score", keep="last")


def best_threshold(events: pd.DataFrame, labels: pd.DataFrame) -> float:
    """The threshold between 0 and 1 with the best F1. With few labels F1 is jagged, so it is smoothed first.

    Args:
        events: With `video, kind, onset, offset`, and a `score` from 0 to 1.
        labels: With `video, kind, onset, offset`.
    """
    curve = precision_recall(events, labels)
    scores_kept = np.searchsorted(-curve.score.to_numpy(), -_THRESHOLDS, side="right")
    f1 = np.r_[0, curve.f1][scores_kept]
    distances = _THRESHOLDS[:, None] - _THRESHOLDS
    weights = np.exp(-0.5 * (distances / _SMOOTHING) ** 2)
    smooth = weights @ f1 / weights.sum(1)
    best = _THRESHOLDS[smooth >= smooth.max() - _TIE_F1]
    return float(best[len(best) // 2])
