"""What CPU workers hand to the device."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows of one video. It holds all that its pairs need, so chunks can be measured in any order.

    Beside `Motion`'s fields per row, `rows` has `crops` `(N, H, W)`, `points` `(N, P, 3)` in crop pixels (the
    regions, then the steady points), `in_view` `(N, P)`, and `own_points` `(N, K, 3)` for the user's added regions.
    """

    rows: dict[str, np.ndarray]
    context: int
    """How many rows at the start belong to the chunk before."""
    lags: tuple[int, ...]
    rate_hz: float
    fps: float
    frame_count: int
    slot: int = 0
    """When all faces are followed: whose rows these are, from 1. Slot 0 then comes first, and shows nobody."""
    state: str = ""
    """A digest of all that later chunks depend on. Readings of a video that agree here agree from here on."""
    notes: tuple[str, ...] = ()
    """For `Motion.notes`."""

    def __len__(self) -> int:
        return len(self.rows["track"])

    def after(self, earlier: Self) -> Self:
        """With the last rows of the `earlier` chunk in front, as many as its pairs reach back to."""
        context = min(max(self.lags), len(earlier))
        rows = {name: np.concatenate((earlier.rows[name][-context:], own)) for name, own in self.rows.items()}
        return replace(self, rows=rows, context=context)

    def pair_ends(self, lag: int) -> np.ndarray:
        """The chunk's own rows that show the same track as the row `lag` before."""
        track = self.rows["track"]
        ends = np.arange(max(self.context, lag), len(self))
        return ends[(track[ends] >= 0) & (track[ends] == track[ends - lag])]
