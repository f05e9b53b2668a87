"""Clips: the samples of events, and tables that hold one pattern per clip."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from torchmes.blendshapes.channels import CHANNELS, FACE_CHANNELS, channels_of
from torchmes.blendshapes.emotions import emotions_in
from torchmes.blendshapes.flame import FLAME_COLUMNS, flame_values
from torchmes.blendshapes.record import Blendshapes
from torchmes.errors import InputError
from torchmes.events import Events
from torchmes.io.tables import read_table

_TEXT = ("video", "subject", "kind", "reason", "action_units", "tunable")
_NUMBERS = ("onset", "offset", "onset_s", "offset_s", "samples")
MEASURES = ("amplitude", "isolation_s", "blink_speed_per_s", "return_ratio")


def samples_table(log: Blendshapes, at: np.ndarray) -> pd.DataFrame:
    weights = pd.DataFrame(log.values.cpu().numpy()[at].round(5), columns=CHANNELS)
    return pd.concat((pd.DataFrame({"frame": log.rows[at, 0], "time_s": log.time_s[at].round(4)}), weights), axis=1)


def clips_table(log: Blendshapes, events: Events) -> pd.DataFrame:
    """Every sample of every event. `clip` counts the log's events from 1, as the report does."""
    spans = [log.between(event.onset_s, event.offset_s) for event in events]
    at = np.array([sample for span in spans for sample in range(span.start, span.stop)], dtype=int)
    owner = np.repeat(np.arange(len(spans)), [span.stop - span.start for span in spans])
    facts = events.table[["kind", "emotion"]].iloc[owner].reset_index(drop=True)
    return pd.concat((pd.DataFrame({"clip": owner + 1}), facts, samples_table(log, at)), axis=1)


def read_clips(path: Path) -> pd.DataFrame:
    """A row per clip: its `emotion`, and its change from rest as channels or as FLAME's values."""
    table = read_table(path, required=("emotion",))
    columns: dict[str, object] = {
        name: emotions_in(table, name) for name in ("emotion", "self_report") if table.find(name)
    }
    columns |= {name: table.names(name) for name in _TEXT if table.find(name)}
    columns |= {name: table.numbers(name) for name in (*_NUMBERS, *MEASURES) if table.find(name)}
    channels = {CHANNELS[place]: column for column in map(str, table.cells) for place in channels_of(column)}
    if channels:
        columns |= {
            name: table.numbers(channels[name]).fillna(0) if name in channels else 0.0 for name in FACE_CHANNELS
        }
    elif table.find(FLAME_COLUMNS[0]):
        columns |= dict(zip(FLAME_COLUMNS, flame_values(table).T, strict=True))
    else:
        raise InputError(f"{path}: has neither blendshape channels nor FLAME's {FLAME_COLUMNS[0]}, ...")
    return pd.DataFrame(columns, index=table.cells.index).reset_index(drop=True)


def patterns_of(clips: pd.DataFrame, columns: tuple[str, ...] = FACE_CHANNELS) -> Tensor:
    return torch.tensor(clips[list(columns)].to_numpy(float))


def units_in(text: str) -> set[int]:
    """Action units as datasets write them.

    >>> sorted(units_in("AU4+L12B, 7"))
    [4, 7, 12]
    """
    return set(map(int, re.findall(r"\d{1,3}", text)))
