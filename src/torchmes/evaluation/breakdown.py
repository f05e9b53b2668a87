"""Scores overall, per subject and per video, with bootstrap intervals over subjects."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from torchmes.evaluation.scoring import Protocol, by_kind, count, metrics
from torchmes.events import KINDS

SCORED_KINDS = (*KINDS, "all")
_RESAMPLES = 2000


def by_subject(counts: pd.DataFrame, subjects: Mapping[str, str]) -> tuple[np.ndarray, np.ndarray]:
    """The subjects' names, and their counts `(subjects, 3, 5)`, from what `scoring.count` gave."""
    videos, per_video = counts.index.get_level_values("video")[:: len(KINDS)], by_kind(counts)
    names, owner = np.unique(np.array([subjects.get(video, video) for video in videos], dtype=str), return_inverse=True)
    totals = np.zeros((len(names), *per_video.shape[1:]), int)
    np.add.at(totals, owner, per_video)
    return names, totals


def resampled(subject_counts: np.ndarray) -> np.ndarray:
    """Counts summed over subjects drawn with replacement. The draws depend only on the number of subjects, so two
    methods' results are paired."""
    size = len(subject_counts)
    draws = np.random.default_rng(0).multinomial(size, np.full(size, 1 / size), _RESAMPLES)
    return np.tensordot(draws.astype(float), subject_counts, 1)


def breakdown(
    events: pd.DataFrame,
    labels: pd.DataFrame,
    *,
    videos: Iterable[str] = (),
    subjects: Mapping[str, str] = {},
    protocol: Protocol = "default",
) -> pd.DataFrame:
    """A row per `scope` (overall, subject, video), `name` and `kind`. Overall rows have a 95% interval for F1."""
    counts = count(events, labels, videos)
    names, subject_counts = by_subject(counts, subjects)
    scopes = {
        "overall": ([""], subject_counts.sum(0, keepdims=True)),
        "subject": (names, subject_counts),
        "video": (counts.index.get_level_values("video")[:: len(KINDS)], by_kind(counts)),
    }
    table = pd.concat(
        [
            pd.DataFrame(
                {"scope": scope, "name": np.repeat(np.array(members, object), 3), "kind": SCORED_KINDS * len(totals)}
                | {name: values.ravel() for name, values in metrics(totals, protocol).items()}
            )
            for scope, (members, totals) in scopes.items()
        ],
        ignore_index=True,
    ).assign(f1_low=np.nan, f1_high=np.nan)
    if len(names) > 1:
        interval = np.quantile(metrics(resampled(subject_counts), protocol)["f1"], (0.025, 0.975), axis=0)
        table.loc[table.scope == "overall", ["f1_low", "f1_high"]] = interval.T
    return table.round(4)
