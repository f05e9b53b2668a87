"""Differences between methods that were scored on the same subjects."""

from collections.abc import Collection, Mapping
from itertools import permutations

import numpy as np
import pandas as pd

from torchmes.evaluation.breakdown import SCORED_KINDS, by_subject, resampled
from torchmes.evaluation.scoring import count, metrics


def paired_differences(
    events: Mapping[str, pd.DataFrame], labels: pd.DataFrame, videos: Collection[str], subjects: Mapping[str, str]
) -> pd.DataFrame:
    """Each `method`'s F1 less each `other`'s, per kind, with a 95% interval from the same draws of subjects."""
    f1, drawn = {}, {}
    for method, table in events.items():
        names, counts = by_subject(count(table, labels, videos), subjects)
        f1[method] = metrics(counts.sum(0))["f1"]
        drawn[method] = metrics(resampled(counts))["f1"] * (1 if len(names) > 1 else np.nan)
    rows = [
        (a, b, *row)
        for a, b in permutations(events, 2)
        for row in zip(SCORED_KINDS, f1[a] - f1[b], *np.quantile(drawn[a] - drawn[b], (0.025, 0.975), 0), strict=True)
    ]
    return pd.DataFrame(rows, columns=["method", "other", "kind", "difference", "low", "high"]).round(4)
