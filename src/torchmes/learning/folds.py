"""Splitting by subject."""

import random
from collections.abc import Iterable

from torchmes.errors import SettingsError


def _shuffled(subjects: Iterable[str], seed: int) -> list[str]:
    names = sorted(set(subjects))
    random.Random(seed).shuffle(names)
    return names


def subject_folds(subjects: Iterable[str], folds: int | None, seed: int) -> list[list[str]]:
    """The subjects that each fold holds out. Without `folds`, or with too few subjects for them, one each.

    >>> subject_folds("abcab", None, 0)
    [['a'], ['b'], ['c']]
    """
    names = _shuffled(subjects, seed)
    if len(names) < 2:
        raise SettingsError(f"folds need at least 2 subjects, and there are {len(names)}; name a corpus with --test")
    count = min(folds or len(names), len(names))
    return sorted(sorted(names[place::count]) for place in range(count))


def validation_subjects(subjects: Iterable[str], share: float, seed: int) -> set[str]:
    """At least one for any share above 0, and never all."""
    names = _shuffled(subjects, seed)
    return set(names[: min(max(round(share * len(names)), share > 0), len(names) - 1)])
