"""Picking the best of many settings, and what picking that way is worth on subjects it has not seen."""

from dataclasses import dataclass

import numpy as np

from torchmes.evaluation.scoring import Protocol, metrics


@dataclass(frozen=True, eq=False)
class Pick:
    best: int
    """The setting with the highest F1 over all subjects; the first of equals."""
    held_out: np.ndarray | None
    """`(3, 5)` counts, each subject's under the setting that was best for the others. None for one subject."""


def pick(counts: np.ndarray, protocol: Protocol = "default") -> Pick:
    """`counts` is `(settings, subjects, 3, 5)`, as `breakdown.by_subject` gives them. F1 is over both kinds."""
    totals = counts[:, :, -1].sum(1)
    best, subjects = int(metrics(totals, protocol)["f1"].argmax()), np.arange(counts.shape[1])
    without = metrics(totals[:, None] - counts[:, :, -1], protocol)["f1"].argmax(0)
    return Pick(best, counts[without, subjects].sum(0) if len(subjects) > 1 else None)
