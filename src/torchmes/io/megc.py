"""Reading entries to the spotting task of the Micro-Expression Grand Challenge (MEGC). Their frames count from 1."""

import pandas as pd

from torchmes.io.intervals import REQUIRED_COLUMNS, intervals_of
from torchmes.io.tables import Table

MEGC_HEADERS = (("vid", "type", "onset", "offset"), ("vid", "type", "pred_onset", "pred_offset"))
"""Entrants' files have either. Each is in the order of `REQUIRED_COLUMNS`."""


def megc_intervals(table: Table) -> pd.DataFrame | None:
    """`video, kind, onset, offset` with frames from 0; None if `table` has neither of the `MEGC_HEADERS`."""
    header = next((header for header in MEGC_HEADERS if all(map(table.find, header))), None)
    if header is None:
        return None
    cells = {ours: table.text(theirs) for ours, theirs in zip(REQUIRED_COLUMNS, header, strict=True)}
    intervals = intervals_of(Table(table.path, pd.DataFrame(cells)))
    frames = (intervals[["onset", "offset"]] - 1).clip(lower=0)
    return intervals.assign(onset=frames.onset, offset=frames.offset)
