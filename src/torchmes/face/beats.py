"""When the trackers look. Those times follow from the video's clock alone, wherever its reading starts."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

from torchmes.io.timeline import Row

KEYFRAME_STEP_S = 0.4
"""The longest time between two fits of the mesh. A face that moves fast gets more."""
TILE_SEARCH_STEP_S = 1.0
"""How often tiles are searched for a missing face. The whole picture is searched at every keyframe."""


@dataclass(frozen=True)
class Beat:
    """Falls once in every so many `rows`, at `rate_hz` rows a second."""

    rows: int
    rate_hz: float

    @classmethod
    def every(cls, step_s: float, rate_hz: float) -> Self:
        """The beat that is nearest to one in `step_s` seconds, and at most one in each row."""
        return cls(max(1, round(step_s * rate_hz)), rate_hz)

    def falls(self, earlier: Row | None, later: Row) -> bool:
        """Whether it falls after the `earlier` row, up to and with the `later` one. It does if there is no earlier."""
        return earlier is None or self._count(earlier) != self._count(later)

    def _count(self, row: Row) -> int:
        return round(row.time_s * self.rate_hz) // self.rows


def spans(rows: Iterable[Row], keyframes: Beat) -> Iterator[list[Row]]:
    """The `rows` in lists that each end at a keyframe. A row without a picture is a list by itself.

    The first picture is a keyframe too, and so are those on both sides of a stretch without one.
    """
    span: list[Row] = []
    earlier = None
    for row in rows:
        if row.picture is None:
            if span:
                yield span
            yield [row]
            span, earlier = [], None
            continue
        span.append(row)
        if keyframes.falls(earlier, row) or len(span) == keyframes.rows:
            yield span
            span = []
        earlier = row
    if span:
        yield span
