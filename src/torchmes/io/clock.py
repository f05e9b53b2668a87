"""Turning a file's timestamps into the times at which its frames were taken."""

from itertools import pairwise

import numpy as np

from torchmes.io.frames import MIN_FPS

REORDER_DEPTH = 17
"""No picture is stored this far from where it is shown: H.264 and HEVC hold back at most 16."""

_KEYFRAME_OVERLAP = 4  # a keyframe is never shown before earlier packets; fewer than this many may be jitter
_LONE_STAMP_S = 1.0  # a clock that is back this far ahead by the next packet did not restart
_USUAL_SPREAD = 0.4  # steps within this share of the usual one are single steps; with a dropped frame they are double

# What tells an unsteady clock from a variable rate, chosen on made-up clocks of both kinds.
_CROWDED_STEP = 1 / 3  # of the mean step: no camera takes frames this close together, so they arrived in a burst
_CROWDED_SHARE = 0.01
_OFF_GRID = 0.2  # of the usual step: a step this far from a whole number of them is no dropped frame
_OFF_GRID_SHARE = 0.1
_ROUNDING_S = 0.001  # Matroska and FLV round their stamps to this
_WINDOW_FRAMES = 30  # a burst is shorter than this, and a camera's rate holds for about as long
_FEWEST_WINDOWS = 4  # in a short clip, so that one pause lies in few of them
_PAUSE_S = 0.15  # time that no burst makes up for means that frames are missing


def restarts(stamps_s: np.ndarray, is_key: np.ndarray) -> list[int]:
    """The packets at which the clock jumps back, as where two recordings were joined.

    Args:
        stamps_s: `(P,)` timestamps, in stored order.
        is_key: `(P,)`, whether each packet is a keyframe.
    """
    overlap = np.zeros(len(stamps_s), int)  # how many of the packets just before are stamped later
    for back in range(1, REORDER_DEPTH + 1):
        overlap[back:] += stamps_s[:-back] > stamps_s[back:]
    jumps_back = overlap >= np.where(is_key, _KEYFRAME_OVERLAP, REORDER_DEPTH)
    stays_back = np.diff(stamps_s, append=np.inf) < _LONE_STAMP_S
    found: list[int] = []
    for packet in np.flatnonzero(jumps_back & stays_back).tolist():
        if not found or packet - found[-1] > REORDER_DEPTH:
            found.append(packet)
    return found


def without_strays(stamps_s: np.ndarray) -> np.ndarray:
    """`(P,)` stamps in stored order, of which any that is far out of order is replaced from its neighbours'."""
    places = np.arange(len(stamps_s))
    ranks = stamps_s.argsort(kind="stable").argsort()
    is_sound = np.abs(ranks - places) <= REORDER_DEPTH
    if is_sound.all() or not is_sound.any():
        return stamps_s
    return np.interp(places, places[is_sound], stamps_s[is_sound])


def joined(parts: list[np.ndarray]) -> np.ndarray:
    """The sorted times of several recordings on one clock. Each starts one frame after the end of the one before."""
    shifted = parts[:1]
    for part in parts[1:]:
        before = shifted[-1]
        step_s = _mean_step_s(before) if len(before) > 1 else 1 / MIN_FPS
        shifted.append(part - part[0] + before[-1] + step_s)
    return np.concatenate(shifted)


def usual_rate(times_s: np.ndarray) -> float:
    """Frames per second between dropped frames, from sorted times; 0 if they are all the same.

    >>> usual_rate(np.array([0, 0.04, 0.08, 0.2, 0.24]))
    25.0
    """
    steps_s = np.diff(np.unique(times_s))
    if not len(steps_s):
        return 0.0
    short_s = np.quantile(steps_s, 0.25, method="lower")
    return round(1 / _mean_near(steps_s, short_s), 3)


def steadied(times_s: np.ndarray) -> np.ndarray:
    """Sorted times, evened out if they jitter or come in bursts. A variable rate and dropped frames stay as they are.

    Webcams and streams are often stamped when a frame arrives, which is after a changing delay.
    """
    if len(times_s) < _WINDOW_FRAMES // 2:
        return times_s
    step_s = _mean_step_s(times_s)
    if not step_s or not _is_unsteady(times_s, step_s):
        return times_s
    delays_s = times_s - np.arange(len(times_s)) * step_s
    borders = [0, *_pauses(delays_s), len(times_s)]
    runs = [_evened(times_s[start:stop], step_s) for start, stop in pairwise(borders)]
    return np.maximum.accumulate(np.concatenate(runs))


def _mean_near(steps_s: np.ndarray, typical_s: float) -> float:
    """The mean evens out timestamps that were rounded."""
    return float(steps_s[np.abs(steps_s - typical_s) <= _USUAL_SPREAD * typical_s].mean())


def _mean_step_s(times_s: np.ndarray) -> float:
    """The time per frame over stretches that are longer than a burst, leaving out those with a pause."""
    window = int(np.clip(len(times_s) // _FEWEST_WINDOWS, 1, _WINDOW_FRAMES))
    steps_s = (times_s[window:] - times_s[:-window]) / window
    return _mean_near(steps_s, np.quantile(steps_s, 0.5, method="lower"))


def _is_unsteady(times_s: np.ndarray, mean_step_s: float) -> bool:
    steps_s = np.diff(times_s)
    usual_s = 1 / (usual_rate(times_s) or MIN_FPS)
    if mean_step_s > 1 / (MIN_FPS - 1):  # too slow for a camera, so these are short takes with pauses between them
        return False
    crowded = np.count_nonzero(steps_s < _CROWDED_STEP * mean_step_s)
    if crowded > max(1, _CROWDED_SHARE * len(steps_s)):
        return True
    tolerance_s = _OFF_GRID * usual_s + _ROUNDING_S
    is_off_grid = np.abs(steps_s - np.round(steps_s / usual_s) * usual_s) > tolerance_s
    is_sudden = np.abs(np.diff(steps_s, prepend=steps_s[0])) > tolerance_s  # a camera that slows down is steady
    return bool(np.mean(is_off_grid & is_sudden) > _OFF_GRID_SHARE)


def _pauses(delays_s: np.ndarray) -> list[int]:
    """The frames that come after a wait which the next ones do not make up for."""
    late = np.flatnonzero(np.diff(delays_s) > _PAUSE_S) + 1
    lasting_s = [delays_s[frame : frame + 2 * _WINDOW_FRAMES].min() - delays_s[frame - 1] for frame in late]
    return late[np.greater(lasting_s, _PAUSE_S)].tolist()


def _evened(times_s: np.ndarray, step_s: float) -> np.ndarray:
    """Even times through the least delayed frame of each window, as no frame arrives before it is taken."""
    frames = np.arange(len(times_s))
    delays_s = times_s - frames * step_s
    windows = np.array_split(frames, max(1, len(frames) // _WINDOW_FRAMES))
    promptest = [window[delays_s[window].argmin()] for window in windows]
    return frames * step_s + np.interp(frames, promptest, delays_s[promptest])
