"""From a log's rows to the tracker's own samples, on an even grid of time.

A logger that runs faster than its tracker writes each sample in several rows.
"""

from typing import NamedTuple

import numpy as np

from torchmes.errors import InputError, TooShortError

MIN_RATE_HZ, MAX_RATE_HZ = 5, 250
"""The supported rates of trackers."""
# These were chosen on real logs of a Quest Pro and of Live Link Face.
_LONGEST_REPEAT_S = 0.1  # values that stay the same for longer are a face at rest, not one sample
_LONGEST_STEP_S, _LONGEST_STEP_SAMPLES = 0.15, 2.5  # a step that is longer than both is a gap
_SHORTEST_STRETCH_S, _SHORTEST_STRETCH_STEPS = 0.2, 1.9  # a stretch must last both, which makes three samples
_USUAL_STEPS = (0.4, 1.6)  # of the median step; others are a logger's jitter or dropped samples
_CHUNK_SAMPLES = 2**12  # keeps the copies of a long log small


class Samples(NamedTuple):
    """The tracker's K samples, and the stretches of them that are long enough to analyse."""

    first_row: np.ndarray
    """`(K,)`: the first row that shows each sample."""
    last_row: np.ndarray
    """`(K,)`"""
    time_s: np.ndarray
    """`(K,)`"""
    rate_hz: float
    starts: np.ndarray
    """The first sample of each stretch."""
    ends: np.ndarray
    """The last one."""


def find_samples(repeats: np.ndarray, time_s: np.ndarray, valid: np.ndarray, origin: object) -> Samples:
    """Tell the samples among a log's rows.

    Args:
        repeats: `(rows,)` bool: whether a row has the same values as the one before it.
        time_s: `(rows,)` times that never fall.
        valid: `(rows,)` bool: where the face is tracked.
        origin: The log, for messages.
    """
    first_row, last_row = _rows_of_samples(repeats, time_s, valid)
    sample_s = time_s[first_row]
    steps_s = np.diff(sample_s)
    rate_hz = _rate(steps_s, origin)

    face_was_lost = np.diff(np.cumsum(~valid)[first_row]) > 0
    is_gap = steps_s > max(_LONGEST_STEP_S, _LONGEST_STEP_SAMPLES / rate_hz)
    starts = np.flatnonzero(np.r_[True, face_was_lost | is_gap])
    ends = np.r_[starts[1:], len(first_row)] - 1
    is_long = sample_s[ends] - sample_s[starts] >= max(_SHORTEST_STRETCH_S, _SHORTEST_STRETCH_STEPS / rate_hz)
    if not is_long.any():
        raise TooShortError(f"{origin}: the face is never tracked for {_SHORTEST_STRETCH_S} s on end")
    return Samples(first_row, last_row, sample_s, rate_hz, starts[is_long], ends[is_long])


def even_grid(samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    """`(T,)` times at the tracker's rate through each stretch of `samples`, and how many each stretch has."""
    start_s = samples.time_s[samples.starts]
    end_s = samples.time_s[samples.ends]
    lengths = np.round((end_s - start_s) * samples.rate_hz).astype(np.int64) + 1
    stretch = np.repeat(np.arange(len(lengths)), lengths)
    position = np.arange(len(stretch)) - (lengths.cumsum() - lengths)[stretch]
    return np.minimum(start_s[stretch] + position / samples.rate_hz, end_s[stretch]), lengths


def interpolated(values: np.ndarray, rows: np.ndarray, places: np.ndarray) -> np.ndarray:
    """`(T, channels)` float32: the `values` of a log at `(T,)` fractional `places` among its sample `rows`."""
    result = np.empty((len(places), values.shape[1]), np.float32)
    for start in range(0, len(places), _CHUNK_SAMPLES):
        chunk = slice(start, start + _CHUNK_SAMPLES)
        before = values[rows[np.floor(places[chunk]).astype(int)]]
        after = values[rows[np.ceil(places[chunk]).astype(int)]]
        result[chunk] = before + (after - before) * (places[chunk] % 1)[:, None]
    return result


def _rows_of_samples(repeats: np.ndarray, time_s: np.ndarray, valid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first and the last row of each sample."""
    continues = repeats & np.r_[False, valid[:-1]]
    run_starts = np.flatnonzero(~continues)
    run_ends = np.r_[run_starts[1:], len(continues)] - 1
    run_is_brief = time_s[run_ends] - time_s[run_starts] < _LONGEST_REPEAT_S
    run_of_row = np.cumsum(~continues) - 1
    fresh_rows = np.flatnonzero(valid & ~(continues & run_is_brief[run_of_row]))

    has_new_time = np.diff(time_s[fresh_rows], prepend=-np.inf) > 0
    first = fresh_rows[has_new_time]
    is_border = np.r_[~valid, True]
    is_border[first] = True
    borders = np.flatnonzero(is_border)
    return first, borders[np.searchsorted(borders, first, side="right")] - 1


def _rate(steps_s: np.ndarray, origin: object) -> float:
    if not len(steps_s):
        raise InputError(f"{origin}: its time stands still; give the rate with --fps")
    # A mean, as times are often rounded to milliseconds.
    median_s = np.quantile(steps_s, 0.5, method="lower")
    is_usual = (steps_s > _USUAL_STEPS[0] * median_s) & (steps_s < _USUAL_STEPS[1] * median_s)
    rate_hz = float(1 / steps_s[is_usual].mean())
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise InputError(
            f"{origin}: {rate_hz:.4g} samples/s is outside the supported {MIN_RATE_HZ} to {MAX_RATE_HZ}; "
            "if its times are wrong, give the rate with --fps"
        )
    return rate_hz
