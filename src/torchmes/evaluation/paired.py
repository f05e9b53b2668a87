"""Differences between methods that were scored on the same subjects."""

from collections.abc import Collection, Mapping
from itertools import permutations

import numpy as np
import pandas as pd

from torchmes.evaluation.breakdown import SCORED_KINDS, by_subject, drawn_f1, interval_of
from torchmes.evaluation.scoring import count, metrics


def paired_differences(
    events: Mapping[str, pd.DataFrame], labels: pd.DataFrame, videos: Collection[str], subjects: Mapping[str, str]
) -> pd.DataFrame:
    """`method, other, kind, difference, low, high`: each method's F1 less each other's, with a 95% interval.

    The interval comes from the same draws of subjects for both methods. What `breakdown` leaves blank is NaN here too.

    Args:
        events: By method, with `video, kind, onset, offset`.
        labels: With those columns too.
        videos: All that were scored.
        subjects: By video, where known.
    """
    f1, drawn = {}, {}
    for method, table in events.items():
        names, counts = by_subject(count(table, labels, videos), subjects)
        totals = counts.sum(0)
        f1[method] = np.where(totals.any(-1), metrics(totals)["f1"], np.nan)
        drawn[method] = drawn_f1(names, counts)

    rows = []
    for method, other in permutations(events, 2):
        differences = f1[method] - f1[other]
        intervals = interval_of(drawn[method] - drawn[other])
        for kind, difference, (low, high) in zip(SCORED_KINDS, differences, intervals, strict=True):
            rows.append((method, other, kind, difference, low, high))
    return pd.DataFrame(rows, columns=["method", "other", "kind", "difference", "low", "high"]).round(4)
