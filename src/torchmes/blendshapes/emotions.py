"""Emotions, their action units, and the labels that stimulus events give."""

from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from torchmes.blendshapes.channels import TABLE, of_units
from torchmes.errors import InputError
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
"""Ekman's six."""
CATEGORIES = (*PATTERNS, "anticipation", "neutral", "distracted", "other")
"""Table 1's eleven."""
UNITS: tuple[int, ...] = tuple(sorted(TABLE.action_unit.dropna().unique().tolist()))
"""The action units that have a channel."""
_OTHER_WORDS = {
    "angry": "anger",
    "disgusted": "disgust",
    "afraid": "fear",
    "fearful": "fear",
    "happy": "happiness",
    "joy": "happiness",
    "sad": "sadness",
    "surprised": "surprise",
    "others": "other",
}
_LEAST_LIKENESS = 0.3  # a cosine; one unit alone of the largest prototype's seven gives 0.38


def unit_strengths(patterns: Tensor) -> Tensor:
    """`(N, len(UNITS))`: each action unit's strongest channel in `patterns`, which are `(N, 70)` or `(N, 63)`."""
    masks = [of_units((unit,))[: patterns.shape[1]] for unit in UNITS]
    return torch.stack([patterns[:, mask].amax(1) for mask in masks], dim=1)


def suggested(patterns: Tensor) -> list[str]:
    """The emotion whose prototype is most like each of the `(N, 70)` `patterns`, or a blank if none is like it."""
    prototypes = torch.tensor([[unit in units for unit in UNITS] for units in PATTERNS.values()]).to(patterns)
    prototypes = prototypes / prototypes.norm(dim=1, keepdim=True)
    strengths = unit_strengths(patterns).clamp_min(0)
    # Movement outside every action unit counts against all prototypes.
    size = strengths.norm(dim=1).maximum(patterns.amax(1)).clamp_min(1e-9)
    likeness, best = (strengths @ prototypes.T / size[:, None]).max(1)
    names = np.array(list(PATTERNS))[best.cpu().numpy()]
    return np.where(likeness.cpu() >= _LEAST_LIKENESS, names, "").tolist()


def emotions_in(table: Table, column: str) -> pd.Series:
    """A `column` of a `table` as `CATEGORIES` or blanks. Words such as "Happy" are understood, and others refused."""
    emotions = table.text(column).str.casefold().replace(_OTHER_WORDS)
    table.refuse(~emotions.isin(("", *CATEGORIES)), column, f"is not one of {', '.join(CATEGORIES)}")
    return emotions


def read_stimuli(path: Path) -> pd.DataFrame:
    """The table at `path`, as `time_s`, `emotion`, `video` and `subject`.

    The last two are blank where the file has none. A row without a video holds for every log.
    """
    table = read_table(path, required=("time_s", "emotion"))
    stimuli = pd.DataFrame({"time_s": table.numbers("time_s"), "emotion": emotions_in(table, "emotion")})
    table.refuse(stimuli.time_s.isna(), "time_s", "is blank")
    if (stimuli.emotion == "").all():
        raise InputError(f"{path}: names no emotion, so no event could get one")
    for name in ("video", "subject"):
        stimuli[name] = table.names(name) if table.find(name) else ""
    return stimuli


def stimulus_labels(onset_s: np.ndarray, stimuli: pd.DataFrame | None, window_s: float) -> np.ndarray:
    """The emotion of the latest of `stimuli` at most `window_s` before each of the times `onset_s`, or a blank."""
    if stimuli is None or stimuli.empty:
        return np.full(len(onset_s), "", dtype=object)
    stimuli = stimuli.sort_values("time_s", kind="stable")
    times = stimuli.time_s.to_numpy()
    latest = np.searchsorted(times, onset_s, side="right") - 1
    is_soon_after = (latest >= 0) & (onset_s - times[latest] <= window_s)
    return np.where(is_soon_after, stimuli.emotion.to_numpy(object)[latest], "")
