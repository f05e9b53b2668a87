"""How well two coders agree on the same recordings."""

import numpy as np
import pandas as pd

from torchmes.action_units import parse_units
from torchmes.evaluation.matching import hitting_pairs, one_to_one
from torchmes.evaluation.seconds import in_milliseconds

Figures = dict[str, float | None]
_MOMENTS = ("onset", "apex", "offset")


def paired(a: pd.DataFrame, b: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The positions in the tables `a` and `b` of the events that are one: of one video and face, at an IoU of 0.5.

    Their kinds may differ, as agreement on the kind is measured apart.
    """
    by_face = all("face" in table and table.face.notna().all() for table in (a, b))
    if not ("onset" in a and "onset" in b):
        a, b = in_milliseconds(a), in_milliseconds(b)
    a, b = (table.assign(kind=table["face"].astype(int) if by_face else 0) for table in (a, b))
    in_a_of = one_to_one(*hitting_pairs(a, b))
    return np.array(list(in_a_of.values()), int), np.array(list(in_a_of), int)


def agreement(a: pd.DataFrame, b: pd.DataFrame) -> Figures:
    """The figures of `torchmes agree`, each None where nothing defines it. `docs/study.md` describes them.

    Args:
        a, b: Each coder's events: `video, kind`, onsets and offsets in frames or seconds, and perhaps apexes,
            `emotion`, `action_units` and `face`.
    """
    in_a, in_b = paired(a, b)
    figures: Figures = {"events_a": len(a), "events_b": len(b), "matched": len(in_a)}
    figures["f1"] = 2 * len(in_a) / (len(a) + len(b)) if len(a) + len(b) else None
    a, b = a.iloc[in_a].reset_index(drop=True), b.iloc[in_b].reset_index(drop=True)

    for moment in _MOMENTS:
        for column, unit in ((moment, "frames"), (f"{moment}_s", "s")):
            later = _numbers(b, column) - _numbers(a, column)
            figures[f"{moment}_difference_{unit}"] = _mean(later.abs())
            figures[f"{moment}_bias_{unit}"] = _mean(later)
    figures["kind_kappa"] = cohens_kappa(a.kind, b.kind)

    emotions_a, emotions_b = _both_coded(a, b, "emotion")
    figures["emotion_pairs"] = len(emotions_a)
    figures["emotion_agreement"] = _mean(emotions_a == emotions_b)
    figures["emotion_kappa"] = cohens_kappa(emotions_a, emotions_b)

    ratios = pd.Series(list(map(facs_ratio, *_both_coded(a, b, "action_units"))), dtype=float)
    figures["action_unit_pairs"] = int(ratios.count())
    figures["action_unit_agreement"] = _mean(ratios)
    return figures


def cohens_kappa(a: pd.Series, b: pd.Series) -> float | None:
    """Agreement beyond chance between the codes `a` and `b` of the same items. None if both always gave one code.

    >>> cohens_kappa(pd.Series(list("xxyy")), pd.Series(list("xxyx")))
    0.5
    """
    if len({*a, *b}) < 2:
        return None
    observed = float((a.to_numpy() == b.to_numpy()).mean())
    by_chance = float((a.value_counts(normalize=True) * b.value_counts(normalize=True)).sum())
    return (observed - by_chance) / (1 - by_chance)


def facs_ratio(a: str, b: str) -> float:
    """The FACS manual's ratio for one event: twice the units that both `a` and `b` name, over all that they name.

    Sides and intensities do not count. It is NaN if neither names a unit.

    >>> facs_ratio("AU1 AU2 L12", "1+12B")
    0.8
    """
    of_a, of_b = ({unit.number for unit in parse_units(text)} for text in (a, b))
    return 2 * len(of_a & of_b) / (len(of_a) + len(of_b)) if of_a or of_b else np.nan


def _numbers(table: pd.DataFrame, column: str) -> pd.Series:
    return table[column].astype(float) if column in table else pd.Series(np.nan, table.index)


def _both_coded(a: pd.DataFrame, b: pd.DataFrame, column: str) -> tuple[pd.Series, pd.Series]:
    """A column's text in lower case, for the pairs in which neither left it blank."""
    blank = pd.Series("", a.index, dtype=str)
    of_a, of_b = (table.get(column, blank).fillna("").astype(str).str.strip().str.casefold() for table in (a, b))
    is_coded = (of_a != "") & (of_b != "")
    return of_a[is_coded], of_b[is_coded]


def _mean(values: pd.Series) -> float | None:
    return float(values.mean()) if values.count() else None
