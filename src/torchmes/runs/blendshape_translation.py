"""`torchmes blendshapes translate`, without the printing."""

from pathlib import Path

import numpy as np
import pandas as pd
import torch

from torchmes.blendshapes import read_log
from torchmes.blendshapes.baseline import find_baseline
from torchmes.blendshapes.channels import CHANNELS
from torchmes.blendshapes.flame import FLAME_COLUMNS, Bases, Translation, read_flame, to_flame, to_ovr
from torchmes.limits import checked_fps
from torchmes.runs.blendshape_analysis import Tables


def flame_to_ovr(path: Path, bases: Bases, *, neutral: Path | None = None, fps: float | None = None) -> Tables:
    """The tables `ovr` and `fit`.

    Args:
        path: FLAME's values, a row per frame.
        bases: Of both spaces.
        neutral: Frames whose mean is the face at rest. Without them, FLAME's zero is.
        fps: Adds a column of times, which makes `ovr` a log that `blendshapes spot` reads.
    """
    fps = checked_fps(fps)
    values = read_flame(path)
    if neutral:
        values = values - read_flame(neutral).mean(0)
    keys: dict[str, np.ndarray] = {"frame": np.arange(len(values))}
    if fps:
        keys["time_s"] = keys["frame"] / fps
    return _tables("ovr", to_ovr(values, bases), CHANNELS, keys)


def ovr_to_flame(path: Path, bases: Bases, *, neutral: Path | None = None, fps: float | None = None) -> Tables:
    """The tables `flame` and `fit`.

    Args:
        path: A blendshape log.
        bases: Of both spaces.
        neutral: A log whose mean is the face at rest. Without it, rest is estimated from the log itself.
        fps: For logs without times.
    """
    log = read_log(path, fps=fps)
    neutral_values = read_log(neutral, fps=fps).values if neutral else None
    baseline = find_baseline(log.values, log.rate_hz, neutral_values)
    rest = baseline.levels[baseline.block_of(torch.arange(len(log)))]
    keys = {"frame": log.rows[:, 0], "time_s": log.time_s}
    return _tables("flame", to_flame(log.values, bases, baseline=rest), FLAME_COLUMNS, keys)


def _tables(stem: str, translation: Translation, columns: tuple[str, ...], keys: dict[str, np.ndarray]) -> Tables:
    values = pd.DataFrame(translation.values.cpu().numpy(), columns=columns)
    fit = pd.DataFrame({"frames": [len(values)], "r2": translation.r2, "rmse": translation.rmse})
    return {stem: pd.DataFrame(keys).join(values), "fit": fit}
