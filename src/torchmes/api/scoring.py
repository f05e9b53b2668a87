"""`torchmes.score`."""

from pathlib import Path

import pandas as pd

from torchmes.corpus.labels import Labels
from torchmes.evaluation import scoring
from torchmes.events import Events
from torchmes.io.intervals import checked_intervals


def score(
    events: Events | Labels | pd.DataFrame, labels: Labels | pd.DataFrame, *, protocol: scoring.Protocol = "default"
) -> dict[str, scoring.Score]:
    """What `torchmes score` prints: counts, precision, recall and F1 for `micro`, `macro` and `all`.

    Args:
        events: What was found. A DataFrame needs `video, kind, onset, offset`, and is read as its file would be.
        labels: The truth, from `read_labels` or as such a DataFrame.
        protocol: `default`, `paper`, `paper-table5` or `megc2020`.
    """
    found = checked_intervals(events, "events") if isinstance(events, pd.DataFrame) else events.table
    truth = Labels(Path("labels"), checked_intervals(labels, "labels")) if isinstance(labels, pd.DataFrame) else labels
    return scoring.score(found, truth.named_like(found.video).table, protocol=protocol)
