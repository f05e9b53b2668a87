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
from torchmes.io.tables import Table, read_table

_LARGEST_CHANGE = 4  # a log's weights may lie anywhere within ±2
_EMOTIONS = ("emotion", "self_report")
_TEXT = ("video", "subject", "kind", "reason", "action_units", "tunable")
_NUMBERS = ("onset", "offset", "onset_s", "offset_s", "samples")
MEASURES = ("amplitude", "isolation_s", "blink_speed_per_s", "return_ratio")
"""The columns of a candidate that a quality filter looks at."""


def samples_table(log: Blendshapes, samples: np.ndarray) -> pd.DataFrame:
    """A row for each of these `samples` of a `log`: its `frame`, its `time_s`, and every channel's weight."""
    when = pd.DataFrame({"frame": log.rows[samples, 0], "time_s": log.time_s[samples].round(4)})
    weights = pd.DataFrame(log.values.cpu().numpy()[samples].round(5), columns=CHANNELS)
    return pd.concat((when, weights), axis=1)


def clips_table(log: Blendshapes, events: Events) -> pd.DataFrame:
    """Every sample of each of a `log`'s `events`. `clip` counts them from 1, as the report does."""
    spans = [log.between(event.onset_s, event.offset_s) for event in events]
    samples = np.array([sample for span in spans for sample in range(span.start, span.stop)], dtype=int)
    event = np.repeat(np.arange(len(spans)), [span.stop - span.start for span in spans])
    facts = events.table[["kind", "emotion"]].iloc[event].reset_index(drop=True)
    return pd.concat((pd.DataFrame({"clip": event + 1}), facts, samples_table(log, samples)), axis=1)


def read_clips(path: Path) -> pd.DataFrame:
    """The table at `path`: each clip's `emotion`, and its change from rest as channels or as FLAME's values."""
    table = read_table(path, required=("emotion",))
    columns: dict[str, object] = {name: emotions_in(table, name) for name in _EMOTIONS if table.find(name)}
    columns |= {name: table.names(name) for name in _TEXT if table.find(name)}
    columns |= {name: table.numbers(name) for name in (*_NUMBERS, *MEASURES) if table.find(name)}
    column_of = {CHANNELS[place]: column for column in map(str, table.cells) for place in channels_of(column)}
    if column_of:
        columns |= _changes(table, column_of)
    elif table.find(FLAME_COLUMNS[0]):
        columns |= dict(zip(FLAME_COLUMNS, flame_values(table).T, strict=True))
    else:
        raise InputError(f"{path}: has neither blendshape channels nor FLAME's {FLAME_COLUMNS[0]}, ...")
    return pd.DataFrame(columns, index=table.cells.index).reset_index(drop=True)


def _changes(table: Table, column_of: dict[str, str]) -> dict[str, pd.Series | float]:
    """Each face channel's. A blank is no change, but a row of blanks is no clip, and a row of totals is none either."""
    changes = {channel: table.numbers(column) for channel, column in column_of.items()}
    all_blank = pd.DataFrame(changes).isna().all(axis=1)
    table.refuse(all_blank, next(iter(column_of.values())), "is blank, as are all the other channels")
    for channel, column in column_of.items():
        table.refuse(changes[channel].abs() > _LARGEST_CHANGE, column, "is not the change of a weight from 0 to 1")
    return {channel: changes[channel].fillna(0) if channel in changes else 0.0 for channel in FACE_CHANNELS}


def patterns_of(clips: pd.DataFrame, columns: tuple[str, ...] = FACE_CHANNELS) -> Tensor:
    """`(N, len(columns))` float64 on the CPU: these `columns` of a table of `clips`."""
    return torch.tensor(clips[list(columns)].to_numpy(float))


def units_in(text: str) -> set[int]:
    """The action units in a `text`, as datasets write them.

    >>> sorted(units_in("AU4+L12B, 7"))
    [4, 7, 12]
    """
    return set(map(int, re.findall(r"\d{1,3}", text)))
