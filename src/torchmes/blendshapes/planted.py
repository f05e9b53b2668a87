"""Logs with known pulses in them, for trying the spotter and measuring it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from torchmes.blendshapes.channels import CHANNELS, matching
from torchmes.blendshapes.record import Blendshapes

_FAMILIES = ("LipCornerPuller", "NoseWrinkler", "LipCornerDepressor", "LipStretcher", "Dimpler", "LipPressor")
# Plausible sizes and times, set by eye beside a real headset's log.
_PULSE_SIZE, _PULSE_S, _APEX_SHARE = (0.1, 0.3), (0.13, 0.45), (0.3, 0.5)
_REST_LEVEL = (0, 0.1)
_BLINK_EVERY_S, _BLINK_DELAY_S, _BLINK_S = 4, (0, 2), (0.15, 0.35)
_BLINK_PATTERN = (0.85 * matching("EyesClosed") + 0.12 * matching("LidTightener|CheekRaiser|BrowLowerer")).numpy()
_BLINK_SLOT_S = 3  # holds a blink with its delay


def pulse(time_s: np.ndarray, onset_s: float, duration_s: float, apex_share: float = 0.4) -> np.ndarray:
    """A course from 0 to 1 and back, along half a cosine each way.

    Args:
        time_s: When to read it.
        onset_s: When it starts.
        duration_s: How long it lasts.
        apex_share: The share of that time for which it rises.
    """
    corners_s = onset_s + duration_s * np.array([0, apex_share, 1])
    phase = np.interp(time_s, corners_s, (0, np.pi, 2 * np.pi))
    return (1 - np.cos(phase)) / 2


def resting_log(seconds: float, *, rate_hz: float = 72, noise: float = 0.004, seed: int = 0) -> Blendshapes:
    """A headset's log of a face at rest. A blink every four seconds or so tugs at the lids, cheeks and brows.

    Args:
        seconds: Its length.
        rate_hz: Its samples per second.
        noise: The SD of each channel's white noise.
        seed: The same seed gives the same log.
    """
    random = np.random.default_rng(seed)
    time_s = np.arange(round(seconds * rate_hz)) / rate_hz
    values = random.standard_normal((len(time_s), len(CHANNELS)), np.float32)
    values *= noise
    values += random.uniform(*_REST_LEVEL, len(CHANNELS)).astype(np.float32)
    for slot_s in np.arange(1, seconds - _BLINK_SLOT_S, _BLINK_EVERY_S):
        slot = slice(*np.searchsorted(time_s, (slot_s, slot_s + _BLINK_SLOT_S)))
        onset_s = slot_s + random.uniform(*_BLINK_DELAY_S)
        values[slot] += pulse(time_s[slot], onset_s, random.uniform(*_BLINK_S))[:, None] * _BLINK_PATTERN
    return Blendshapes.from_rows(values.clip(0, 1, out=values), time_s, video="planted")


def plant(
    log: Blendshapes, onsets_s: np.ndarray, *, families: tuple[str, ...] = _FAMILIES, seed: int = 0
) -> tuple[Blendshapes, pd.DataFrame]:
    """Add pulses of 0.1 to 0.3 that last 130 to 450 ms.

    Args:
        log: It is not changed.
        onsets_s: When each pulse starts.
        families: The starts of channels' names. Each pulse moves all channels of one of them, drawn at random.
        seed: The same seed gives the same pulses.

    Returns:
        The new log, and the pulses as labels that `torchmes.score` takes.
    """
    random = np.random.default_rng(seed)
    values = log.values.clone()
    masks = [matching(family) for family in families]
    labels = []
    for onset_s in onsets_s:
        duration_s = random.uniform(*_PULSE_S)
        family = random.integers(len(families))
        size = random.uniform(*_PULSE_SIZE)
        during = log.between(onset_s, onset_s + duration_s)
        course = size * pulse(log.time_s[during], onset_s, duration_s, random.uniform(*_APEX_SHARE))
        values[during] += (torch.from_numpy(course)[:, None] * masks[family]).to(values)
        labels.append((log.video, "micro", log.rows[during.start, 0], log.rows[during.stop - 1, 1], families[family]))
    table = pd.DataFrame(labels, columns=["video", "kind", "onset", "offset", "family"])
    return replace(log, values=values.clamp_(max=1)), table
