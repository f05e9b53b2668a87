"""Picking the best of many settings, and what picking that way is worth on subjects it has not seen."""

from dataclasses import dataclass

import numpy as np

from torchmes.evaluation.scoring import Protocol, metrics


@dataclass(frozen=True, eq=False)
class Pick:
    """The outcome of picking."""

    best: int
    """The setting with the highest F1 over all subjects; the first of equals."""
    held_out: np.ndarray | None
    """`(3, 5)` counts, each subject's under the setting that was best for the others. None for one subject."""


def pick(counts: np.ndarray, protocol: Protocol = "default") -> Pick:
    """Pick by the F1 over both kinds.

    Args:
        counts: `(settings, subjects, 3, 5)`: what `breakdown.by_subject` gives for each setting.
        protocol: Whose F1 it is.
    """
    per_subject = counts[:, :, -1]  # (settings, subjects, 5)
    totals = per_subject.sum(1)
    best = int(metrics(totals, protocol)["f1"].argmax())
    subject_count = counts.shape[1]
    if subject_count < 2:
        return Pick(best, None)
    best_for_others = metrics(totals[:, None] - per_subject, protocol)["f1"].argmax(0)  # (subjects,)
    return Pick(best, counts[best_for_others, np.arange(subject_count)].sum(0))
