"""Splitting by subject."""

import random
from collections.abc import Iterable

from torchmes.errors import SettingsError


def _shuffled(subjects: Iterable[str], seed: int) -> list[str]:
    names = sorted(set(subjects))
    random.Random(seed).shuffle(names)
    return names


def subject_folds(subjects: Iterable[str], folds: int | None, seed: int) -> list[list[str]]:
    """The `subjects` that each fold holds out, drawn by `seed`. Without `folds`, or with too few for them, one each.

    >>> subject_folds("abcab", None, 0)
    [['a'], ['b'], ['c']]
    """
    names = _shuffled(subjects, seed)
    if len(names) < 2:
        raise SettingsError(f"folds need at least 2 subjects, and there are {len(names)}; name a corpus with --test")
    count = min(folds or len(names), len(names))
    return sorted(sorted(names[place::count]) for place in range(count))


def validation_subjects(subjects: Iterable[str], share: float, seed: int) -> set[str]:
    """This `share` of the `subjects`, drawn by `seed`: at least one for any share above 0, and never all."""
    names = _shuffled(subjects, seed)
    wanted = max(round(share * len(names)), 1) if share else 0
    return set(names[: min(wanted, len(names) - 1)])
