import numpy as np
import pytest

from torchmes.io.clock import restarts, steadied, usual_rate

RATES = [15, 25, 30, 60]


def in_milliseconds(times_s):
    return np.sort(np.round(times_s, 3))


def arrivals(kind, taken_s, step_s):
    """When frames arrive, after a delay of one kind."""
    random, frames = np.random.default_rng(0), np.arange(len(taken_s))
    if kind == "jitter":
        return taken_s + random.uniform(0, 0.9, len(frames)) * step_s
    if kind == "stalls":
        return taken_s + np.where(frames % 70 >= 60, 69 - frames % 70, 0) * step_s
    size, spacing_s = kind
    return taken_s + (size - 1 - frames % size) * (step_s - spacing_s)


@pytest.mark.parametrize("fps", RATES)
@pytest.mark.parametrize("kind", ["jitter", "stalls", (2, 0.001), (2, 0), (3, 0.004), (5, 0), (8, 0.002)])
def test_unsteady_clocks_are_evened_out_and_keep_their_pause(kind, fps):
    taken_s = np.arange(560) / fps
    taken_s[280:] += 1.5
    times_s = steadied(in_milliseconds(arrivals(kind, taken_s, 1 / fps)))
    assert usual_rate(times_s) == pytest.approx(fps, rel=0.005)
    assert times_s - times_s[0] == pytest.approx(taken_s, abs=0.4 / fps)


@pytest.mark.parametrize("fps", [25, 30])
def test_stamps_from_a_coarse_timer(fps):
    tick_s = 1 / 64  # the clock of Windows
    times_s = steadied(in_milliseconds(np.ceil(np.arange(300) / fps / tick_s) * tick_s))
    assert np.diff(times_s) * fps == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("fps", [*RATES, 29.97, 120, 200, 240])
@pytest.mark.parametrize(
    "steps",
    [
        [1] * 200,
        [1, 3] * 100,
        np.random.default_rng(0).choice([1, 1, 1, 2, 3], 200),
        [1] * 100 + [1.25] * 100 + [2] * 100,
        [1] * 20 + [150] + [1] * 20,
        ([1] * 9 + [300]) * 8,
        np.random.default_rng(0).normal(1, 0.03, 200),
    ],
    ids=["even", "alternating", "drops", "slowing", "pause", "takes", "slight jitter"],
)
def test_steady_clocks_stay_as_they_are(steps, fps):
    times_s = in_milliseconds(np.cumsum(steps) / fps)
    assert np.array_equal(steadied(times_s), times_s)


def test_b_frames_across_a_pause_are_no_restart():
    shown_s = np.arange(103) / 30 + 60 * (np.arange(103) > 40)
    stored = [0, *(frame for last in range(17, 103, 17) for frame in (last, *range(last - 16, last)))]
    is_key = np.arange(103) == 0
    assert restarts(shown_s[stored], is_key) == []
    assert restarts(np.tile(shown_s[stored], 3), np.tile(is_key, 3)) == [103, 206]
