"""Finding where a tracker is stuck: its values stand still while the clock runs.

Standing still is not enough, as a log made without noise does so whenever its face rests. A live tracker's channels
also jitter, each in its own way. So values count as stuck only next to samples that jitter.
"""

import numpy as np

SHORTEST_STUCK_S = 1.0  # five samples at the slowest supported rate; a logger repeats a row for one
_LONGEST_COUNTED_STEP_S = 0.25  # just over a step at the slowest supported rate; a longer one is a gap in time
_NEIGHBOUR_SAMPLES = 60  # about two seconds of the usual trackers
_FEWEST_TURNS = 3  # per channel, among those samples; a pulse turns once, and a double pulse three times
_FEWEST_JITTERING_CHANNELS = 5  # the fewest channels that a log may have


def stuck_rows(values: np.ndarray, repeats: np.ndarray, time_s: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """`(rows,)` bool: the rows that only repeat what a stuck tracker gave last.

    Args:
        values: `(rows, channels)` weights.
        repeats: `(rows,)` bool: whether a row has the same weights as the one before it.
        time_s: `(rows,)` times that never fall.
        valid: `(rows,)` bool: where the log says that the face is tracked.
    """
    repeats = repeats & valid & np.r_[False, valid[:-1]]
    firsts = np.flatnonzero(valid & ~repeats)
    borders = np.r_[np.flatnonzero(~repeats), len(repeats)]
    lasts = borders[np.searchsorted(borders, firsts, side="right")] - 1

    steps_s = np.diff(time_s, prepend=time_s[:1])
    logged_s = steps_s.clip(max=_LONGEST_COUNTED_STEP_S).cumsum()
    held_s = logged_s[lasts] - logged_s[firsts]

    stuck = np.zeros(len(valid), bool)
    for sample in np.flatnonzero(held_s >= SHORTEST_STUCK_S):
        before = firsts[max(sample - _NEIGHBOUR_SAMPLES, 0) : sample + 1]
        after = firsts[sample : sample + _NEIGHBOUR_SAMPLES + 1]
        if _jitters(values[before]) or _jitters(values[after]):
            stuck[firsts[sample] + 1 : lasts[sample] + 1] = True
    return stuck


def _jitters(samples: np.ndarray) -> bool:
    """Whether several of `(samples, channels)` keep turning back, each at moments of its own."""
    directions = np.sign(np.diff(samples, axis=0))
    turns = directions[1:] * directions[:-1] < 0
    restless = turns.T[turns.sum(0) >= _FEWEST_TURNS]
    rhythms = {channel.tobytes() for channel in restless}
    return len(rhythms) >= _FEWEST_JITTERING_CHANNELS
