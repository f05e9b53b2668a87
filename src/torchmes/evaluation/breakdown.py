"""Scores overall, per subject and per video, with bootstrap intervals over subjects."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from torchmes.evaluation.scoring import Protocol, blanked, by_kind, count, metrics
from torchmes.events import KINDS

SCORED_KINDS = (*KINDS, "all")
UNKNOWN_SUBJECT = ""
LEAST_SUBJECTS = 5
"""Fewer give so few different draws that a bootstrap interval is far too narrow."""
_RESAMPLES = 2000  # the usual advice for a 95% percentile interval is 1,000 or more
_INTERVAL = (0.025, 0.975)


def by_subject(counts: pd.DataFrame, subjects: Mapping[str, str]) -> tuple[np.ndarray, np.ndarray]:
    """The subjects' sorted names `(S,)`, and their counts `(S, 3, 5)`.

    Args:
        counts: As `scoring.count` gives them.
        subjects: By video, where known. All other videos are counted together under `UNKNOWN_SUBJECT`.
    """
    owners = np.array([subjects.get(video, UNKNOWN_SUBJECT) for video in _videos(counts)], dtype=str)
    names, owner_places = np.unique(owners, return_inverse=True)
    per_video = by_kind(counts)
    totals = np.zeros((len(names), *per_video.shape[1:]), int)
    np.add.at(totals, owner_places, per_video)
    return names, totals


def drawn_f1(names: np.ndarray, subject_counts: np.ndarray, protocol: Protocol = "default") -> np.ndarray:
    """`(draws, 3)`: F1 over subjects drawn with replacement. It is all NaN if they are too few, or not all known.

    The draws depend only on the number of subjects, so two methods' results are paired.

    Args:
        names: `(S,)`, from `by_subject`.
        subject_counts: `(S, 3, 5)`, from `by_subject`.
        protocol: Whose F1 it is.
    """
    size = len(names)
    if size < LEAST_SUBJECTS or UNKNOWN_SUBJECT in names:
        return np.full((1, len(SCORED_KINDS)), np.nan)
    times_drawn = np.random.default_rng(0).multinomial(size, np.full(size, 1 / size), _RESAMPLES)
    drawn_counts = np.tensordot(times_drawn.astype(float), subject_counts, 1)
    # A draw without any label or event of a kind says nothing about that kind.
    is_empty = ~drawn_counts.any(-1)
    return np.where(is_empty, np.nan, metrics(drawn_counts, protocol)["f1"])


def interval_of(drawn: np.ndarray) -> np.ndarray:
    """`(3, 2)`: the 95% interval of each column of `drawn` `(draws, 3)`, without its NaNs."""
    return pd.DataFrame(drawn).quantile(list(_INTERVAL)).to_numpy().T


def breakdown(
    events: pd.DataFrame,
    labels: pd.DataFrame,
    *,
    videos: Iterable[str] = (),
    subjects: Mapping[str, str] = {},
    protocol: Protocol = "default",
) -> pd.DataFrame:
    """A row of scores per `scope` (overall, subject, video), `name` and `kind`. Empty rows are `blanked`.

    Overall rows have a 95% interval for F1, `f1_low` to `f1_high`, if every video's subject is known and there are
    `LEAST_SUBJECTS` or more.

    Args:
        events: With `video, kind, onset, offset`.
        labels: Likewise.
        videos: These get rows too, even if neither table names them.
        subjects: By video, where known.
        protocol: Whose rules are used.
    """
    counts = count(events, labels, videos)
    names, subject_counts = by_subject(counts, subjects)
    is_known = names != UNKNOWN_SUBJECT
    scopes = [
        _rows("overall", [""], subject_counts.sum(0, keepdims=True), protocol),
        _rows("subject", names[is_known].tolist(), subject_counts[is_known], protocol),
        _rows("video", _videos(counts), by_kind(counts), protocol),
    ]
    table = pd.concat([rows for rows in scopes if len(rows)], ignore_index=True).assign(f1_low=np.nan, f1_high=np.nan)
    table.loc[table.scope == "overall", ["f1_low", "f1_high"]] = interval_of(drawn_f1(names, subject_counts, protocol))
    return blanked(table).round(4)


def _videos(counts: pd.DataFrame) -> list[str]:
    return counts.index.get_level_values("video")[:: len(KINDS)].tolist()


def _rows(scope: str, names: list[str], counts: np.ndarray, protocol: Protocol) -> pd.DataFrame:
    keys = {"scope": scope, "name": np.repeat(np.array(names, object), len(SCORED_KINDS))}
    scores = {name: values.ravel() for name, values in metrics(counts, protocol).items()}
    return pd.DataFrame(keys | {"kind": SCORED_KINDS * len(names)} | scores)
