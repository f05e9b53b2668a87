"""Candidates and events as tables."""

import re
from itertools import islice

import numpy as np
import pandas as pd
from torch import Tensor

from torchmes.blendshapes.channels import CHANNELS, FACE_CHANNELS, TABLE
from torchmes.blendshapes.emotions import suggested
from torchmes.blendshapes.growth import Movements
from torchmes.blendshapes.measures import Measures
from torchmes.blendshapes.record import Blendshapes
from torchmes.events import EVENT_COLUMNS, completed

TUNED_REASONS = ("too faint", "not isolated", "blink", "no return to baseline")
"""What the grid search decides anew. A candidate that fails nothing else is `tunable`."""
_FURTHER_COLUMNS = {"amplitude": "float64", "suggested": "str"}
_UNITS = ["" if pd.isna(unit) else f"AU{unit}" for unit in TABLE.action_unit]
_MOVEMENTS_NAMED = 3  # more would not be read


def _in_words(channel: str, family: str) -> str:
    """Twins share their family's words. Left and right in full are directions, which tell two movements apart."""
    name = channel if channel.endswith(("Left", "Right")) else family
    return re.sub(r"\B(?=[A-Z])", " ", name).lower()


_WORDS = list(map(_in_words, TABLE.channel, TABLE.family))


def candidates_table(
    log: Blendshapes, found: Movements, measures: Measures, failed: dict[str, Tensor], least: Tensor, apart_s: Tensor
) -> pd.DataFrame:
    """A row for each of N movements, with `kind` and `emotion` left blank.

    Args:
        log: Where they were found.
        found: The movements.
        measures: Theirs.
        failed: From `criteria.failures`. It is empty for macro-expressions, to which no criterion applies.
        least: `(70,)`: each channel's least amplitude. A `score` is the amplitude over that.
        apart_s: `(N,)`, from `criteria.isolation_s`.
    """
    start, apex, end = found.start.cpu().numpy(), found.apex.cpu().numpy(), found.end.cpu().numpy()
    start_unseen, end_unseen = (flags.cpu().numpy() for flags in found.cut_off(log.layout))
    reason, tunable = _verdicts(failed, len(apex))
    members = _members(measures)
    columns = {
        "video": log.video,
        "kind": "",
        "reason": reason,
        "onset": log.rows[start, 0],
        "apex": log.rows[apex, 0],
        "offset": log.rows[end, 1],
        "onset_s": log.time_s[start].round(4),
        "apex_s": log.time_s[apex].round(4),
        "offset_s": log.time_s[end].round(4),
        "samples": end - start + 1,
        "score": _rounded(measures.amplitude / least[found.channel], 2),
        "regions": [" ".join(CHANNELS[channel] for channel in own) for own in members],
        "movement": [", ".join(_distinct(_WORDS, own)[:_MOVEMENTS_NAMED]) for own in members],
        "action_units": [" ".join(_distinct(_UNITS, own)) for own in members],
        "extent": np.select([start_unseen, end_unseen], ["start not seen", "end not seen"], "whole"),
        "emotion": "",
        "suggested": suggested(measures.pattern * measures.coherent),
        "amplitude": _rounded(measures.amplitude, 4),
        "isolation_s": _rounded(apart_s, 3),
        "blink_speed_per_s": _rounded(measures.blink_speed, 3),
        "return_ratio": _rounded(measures.left_over / measures.amplitude.clamp_min(1e-6), 3),
        "tunable": tunable,
    }
    changes = _rounded(measures.pattern[:, : len(FACE_CHANNELS)], 4)
    return pd.DataFrame(columns | dict(zip(FACE_CHANNELS, changes.T, strict=True)))


def events_table(candidates: pd.DataFrame) -> pd.DataFrame:
    """The `candidates` that no criterion rejected, with the columns of `events.csv`."""
    columns = EVENT_COLUMNS | _FURTHER_COLUMNS
    accepted = candidates[candidates.reason == ""].reset_index(drop=True)
    return completed(accepted.reindex(columns=list(columns)), columns)


def _rounded(values: Tensor, digits: int) -> np.ndarray:
    return values.cpu().double().numpy().round(digits) + 0.0  # adding 0 turns -0.0 into 0.0


def _verdicts(failed: dict[str, Tensor], count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each candidate's first reason or a blank, and whether it is tunable."""
    reason = np.full(count, "", dtype=object)
    tunable = np.full(count, bool(failed))
    for name, flags in reversed(failed.items()):
        rejected = flags.cpu().numpy()
        reason[rejected] = name
        if name not in TUNED_REASONS:
            tunable &= ~rejected
    return reason, tunable


def _members(measures: Measures) -> list[list[int]]:
    """Each candidate's coherent channels, the largest change first."""
    coherent = measures.coherent.cpu().numpy()
    candidate, channel = coherent.nonzero()
    change = measures.pattern.cpu().numpy()[coherent]
    in_order = iter(channel[np.lexsort((-change, candidate))].tolist())
    return [list(islice(in_order, count)) for count in coherent.sum(1).tolist()]


def _distinct(names: list[str], channels: list[int]) -> list[str]:
    """The channels' names, each once and without blanks."""
    return list(dict.fromkeys(names[channel] for channel in channels if names[channel]))
