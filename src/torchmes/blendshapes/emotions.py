"""Emotions, their action units, and the labels that stimulus events give."""

from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from torchmes.blendshapes.channels import TABLE, of_units
from torchmes.io.tables import Table, read_table

# The paper does not list its canonical patterns. These are the usual FACS prototypes, within Table 4's units.
PATTERNS = {
    "anger": (4, 5, 7, 23, 24),
    "disgust": (9, 10, 15, 17),
    "fear": (1, 2, 4, 5, 7, 20, 26),
    "happiness": (6, 12),
    "sadness": (1, 4, 15, 17),
    "surprise": (1, 2, 5, 26),
    "contempt": (14,),
}
BASIC = tuple(PATTERNS)[:6]
CATEGORIES = (*PATTERNS, "anticipation", "neutral", "distracted", "other")
"""Table 1's eleven."""
UNITS: tuple[int, ...] = tuple(sorted(TABLE.action_unit.dropna().unique().tolist()))
_ADJECTIVES = {"angry": "anger", "disgusted": "disgust", "afraid": "fear", "fearful": "fear", "happy": "happiness"}
_ADJECTIVES |= {"joy": "happiness", "sad": "sadness", "surprised": "surprise", "others": "other"}
_LEAST_LIKENESS = 0.3


def unit_strengths(patterns: Tensor) -> Tensor:
    """`(N, 70)` or `(N, 63)` to `(N, len(UNITS))`: each action unit's strongest channel."""
    return torch.stack([patterns[:, of_units((unit,))[: patterns.shape[1]]].amax(1) for unit in UNITS], dim=1)


def suggested(patterns: Tensor) -> list[str]:
    """The emotion whose prototype is most like each `(N, 70)` pattern, or an empty string if none is like it."""
    prototypes = torch.tensor([[unit in units for unit in UNITS] for units in PATTERNS.values()]).to(patterns)
    strengths = unit_strengths(patterns).clamp_min(0)
    # Movement outside every action unit counts against all prototypes.
    size = strengths.norm(dim=1).maximum(patterns.amax(1)).clamp_min(1e-9)
    likeness, best = (strengths @ (prototypes / prototypes.norm(dim=1, keepdim=True)).T / size[:, None]).max(1)
    return np.where(likeness.cpu() >= _LEAST_LIKENESS, np.array(list(PATTERNS))[best.cpu().numpy()], "").tolist()


def emotions_in(table: Table, column: str) -> pd.Series:
    """A column of `CATEGORIES`, or blanks."""
    emotions = table.text(column).str.casefold().replace(_ADJECTIVES)
    table.refuse(~emotions.isin(("", *CATEGORIES)), column, f"is not one of {', '.join(CATEGORIES)}")
    return emotions


def read_stimuli(path: Path) -> pd.DataFrame:
    """`time_s, emotion`, with `video` and `subject` if the file has them. A row without a video holds for every log."""
    table = read_table(path, required=("time_s", "emotion"))
    stimuli = pd.DataFrame({"time_s": table.numbers("time_s"), "emotion": emotions_in(table, "emotion")})
    table.refuse(stimuli.time_s.isna(), "time_s", "is blank")
    return stimuli.assign(**{name: table.names(name) if table.find(name) else "" for name in ("video", "subject")})


def stimulus_labels(onset_s: np.ndarray, stimuli: pd.DataFrame | None, window_s: float) -> np.ndarray:
    """The emotion of the latest stimulus event at most `window_s` before each onset, or an empty string."""
    if stimuli is None or stimuli.empty:
        return np.full(len(onset_s), "", dtype=object)
    stimuli = stimuli.sort_values("time_s", kind="stable")
    times = stimuli.time_s.to_numpy()
    latest = np.searchsorted(times, onset_s, side="right") - 1
    return np.where((latest >= 0) & (onset_s - times[latest] <= window_s), stimuli.emotion.to_numpy(object)[latest], "")
