"""Logs with known pulses in them, for trying the spotter and measuring it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from torchmes.blendshapes.channels import CHANNELS, matching
from torchmes.blendshapes.record import Blendshapes

_FAMILIES = ("LipCornerPuller", "NoseWrinkler", "LipCornerDepressor", "LipStretcher", "Dimpler", "LipPressor")


def pulse(time_s: np.ndarray, onset_s: float, duration_s: float, apex_share: float = 0.4) -> np.ndarray:
    """From 0 to 1 and back, along half a cosine each way."""
    phase = np.interp(time_s, onset_s + duration_s * np.array([0, apex_share, 1]), (0, np.pi, 2 * np.pi))
    return (1 - np.cos(phase)) / 2


def resting_log(seconds: float, *, rate_hz: float = 72, noise: float = 0.004, seed: int = 0) -> Blendshapes:
    """A headset's log of white noise, with a blink every four seconds or so that tugs at the lids, cheeks and brows."""
    random, time_s = np.random.default_rng(seed), np.arange(round(seconds * rate_hz)) / rate_hz
    values = random.standard_normal((len(time_s), len(CHANNELS)), np.float32)
    values *= noise
    values += random.uniform(0, 0.1, len(CHANNELS)).astype(np.float32)
    tug = (0.85 * matching("EyesClosed") + 0.12 * matching("LidTightener|CheekRaiser|BrowLowerer")).numpy()
    for onset_s in np.arange(1, seconds - 3, 4):
        near = slice(*np.searchsorted(time_s, (onset_s, onset_s + 3)))
        values[near] += pulse(time_s[near], onset_s + random.uniform(0, 2), random.uniform(0.15, 0.35))[:, None] * tug
    return Blendshapes.from_rows(values.clip(0, 1, out=values), time_s, video="planted")


def plant(
    log: Blendshapes, onsets_s: np.ndarray, *, families: tuple[str, ...] = _FAMILIES, seed: int = 0
) -> tuple[Blendshapes, pd.DataFrame]:
    """Add a pulse of 0.1 to 0.3, lasting 130 to 450 ms, to one of `families` at each onset. Also gives their labels."""
    random, values, labels = np.random.default_rng(seed), log.values.clone(), []
    masks = [matching(family) for family in families]
    for onset_s in onsets_s:
        duration_s, which = random.uniform(0.13, 0.45), random.integers(len(families))
        at = log.between(onset_s, onset_s + duration_s)
        shape = random.uniform(0.1, 0.3) * pulse(log.time_s[at], onset_s, duration_s, random.uniform(0.3, 0.5))
        values[at] += (torch.from_numpy(shape)[:, None] * masks[which]).to(values)
        labels.append((log.video, "micro", log.rows[at.start, 0], log.rows[at.stop - 1, 1], families[which]))
    table = pd.DataFrame(labels, columns=["video", "kind", "onset", "offset", "family"])
    return replace(log, values=values.clamp_(max=1)), table
