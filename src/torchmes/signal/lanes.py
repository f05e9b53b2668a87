"""Laying intervals that overlap side by side."""

from collections.abc import Sequence


def lanes_of(spans: Sequence[tuple[float, float]], *, most: int | None = None) -> list[int]:
    """Each span's lane, from 0: the first that is free when it starts. Of two with one start, the longer goes first.

    Args:
        spans: Starts and ends, in any order. One may start where another ends.
        most: The most lanes. When all are taken, a span shares the one that is free soonest.

    >>> lanes_of([(2, 3), (0, 9), (3, 5), (4, 12), (9, 10)])
    [1, 0, 1, 2, 0]
    """
    lanes = [0] * len(spans)
    busy_until: list[float] = []
    in_order = sorted(enumerate(spans), key=lambda numbered: (numbered[1][0], -numbered[1][1]))
    for place, (start, end) in in_order:
        free = [lane for lane, until in enumerate(busy_until) if until <= start]
        if free:
            lane = free[0]
        elif len(busy_until) == most:
            lane = busy_until.index(min(busy_until))
        else:
            lane = len(busy_until)
            busy_until.append(end)
        busy_until[lane] = max(busy_until[lane], end)
        lanes[place] = lane
    return lanes
