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
_WORDS = [re.sub(r"\B(?=[A-Z])", " ", family).lower() for family in TABLE.family]
_UNITS = ["" if pd.isna(unit) else f"AU{unit}" for unit in TABLE.action_unit]
_FAMILIES_NAMED = 3


def candidates_table(
    log: Blendshapes, found: Movements, measures: Measures, failed: dict[str, Tensor], least: Tensor, apart_s: Tensor
) -> pd.DataFrame:
    """A candidate's `score` is its amplitude over the least that its channel needs."""

    def rounded(values: Tensor, digits: int) -> np.ndarray:
        return values.cpu().double().numpy().round(digits) + 0.0

    layout, moving = log.layout, measures.pattern * measures.coherent
    start, apex, end = (part.cpu().numpy() for part in (found.start, found.apex, found.end))
    owner, channel = measures.coherent.nonzero().cpu().numpy().T
    largest_first = iter(channel[np.lexsort((-moving[measures.coherent].cpu().numpy(), owner))].tolist())
    members = [list(islice(largest_first, count)) for count in measures.coherent.sum(1).tolist()]
    reason, tunable = np.full(len(apex), "", dtype=object), np.full(len(apex), bool(failed))
    for name, rejected in reversed(failed.items()):
        reason[rejected.cpu().numpy()] = name
        tunable &= name in TUNED_REASONS or ~rejected.cpu().numpy()
    cut = [
        (found.start == layout.first[found.apex]).cpu().numpy(),
        (found.end == layout.last[found.apex]).cpu().numpy(),
    ]
    columns = {
        "video": log.video,
        "kind": "",
        "reason": reason,
        "onset": log.rows[start, 0],
        "apex": log.rows[apex, 0],
        "offset": log.rows[end, 1],
        **{f"{name}_s": log.time_s[at].round(4) for name, at in (("onset", start), ("apex", apex), ("offset", end))},
        "samples": end - start + 1,
        "score": rounded(measures.amplitude / least[found.channel], 2),
        "regions": [" ".join(CHANNELS[i] for i in row) for row in members],
        "movement": [", ".join(list(dict.fromkeys(_WORDS[i] for i in row))[:_FAMILIES_NAMED]) for row in members],
        "action_units": [" ".join(dict.fromkeys(_UNITS[i] for i in row if _UNITS[i])) for row in members],
        "extent": np.select(cut, ["start not seen", "end not seen"], "whole"),
        "emotion": "",
        "suggested": suggested(moving),
        "amplitude": rounded(measures.amplitude, 4),
        "isolation_s": rounded(apart_s, 3),
        "blink_speed_per_s": rounded(measures.blink_speed, 3),
        "return_ratio": rounded(measures.left_over / measures.amplitude.clamp_min(1e-6), 3),
        "tunable": tunable,
    }
    return pd.DataFrame(columns | dict(zip(FACE_CHANNELS, rounded(measures.pattern, 4).T, strict=False)))


def events_table(candidates: pd.DataFrame) -> pd.DataFrame:
    """The candidates that no criterion rejected, with the columns of `events.csv`."""
    columns = EVENT_COLUMNS | _FURTHER_COLUMNS
    accepted = candidates[candidates.reason == ""].reset_index(drop=True)
    return completed(accepted.reindex(columns=list(columns)), columns)
