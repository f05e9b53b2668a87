"""One video, split among workers."""

from fractions import Fraction
from threading import Event

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from torchmes.extraction import relay, schedule
from torchmes.extraction.assembly import Assembly
from torchmes.extraction.relay import Relay, first_frames
from torchmes.extraction.runner import Resources, extract_all
from torchmes.flow.own import OwnFlow
from torchmes.io.recording import Recording
from torchmes.motion.settings import Extraction

from tests.extraction.scenes import SEAT_PX, difference_flow, seated
from tests.io.clips import encode

SECONDS = 54
QUICK = {"analysis_hz": 12, "macro_lag_s": None}


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """Two people at 24 frames/s, with frames dropped. The left one is the larger only at first, and often leaves."""
    dropped = {31, *range(200, 212), 700, 701, 702}
    stamps = [stamp for stamp in range(24 * SECONDS) if stamp not in dropped]

    def picture(index):
        time_s = stamps[index] / 24
        is_away = 5 < time_s < 7 or 30 < time_s < 31.5 or 50 < time_s < 51
        return seated(time_s, 0 if is_away else 1, 0.85 + time_s / 100)

    path = tmp_path_factory.mktemp("relay") / "dyad.mp4"
    options = {"preset": "ultrafast", "g": "50"}
    encode(
        path, fps=24, stamps=stamps, tick=Fraction(1, 24), size=(2 * SEAT_PX, SEAT_PX), options=options, picture=picture
    )
    return Recording("dyad", path)


@pytest.fixture(autouse=True)
def short_parts(monkeypatch):
    monkeypatch.setattr(relay, "SHORTEST_PART_S", 15)


@pytest.mark.parametrize(("face", "workers"), [(None, 3), (2, 2)])
def test_a_split_video_gives_exactly_the_same_motion(recording, monkeypatch, face, workers):
    def extract(workers):
        resources = Resources([torch.device("cpu")], workers=workers)
        (motion,) = extract_all([recording], Extraction(face=face, **QUICK), resources, OwnFlow(difference_flow))
        return motion

    whole = extract(0)
    read, legs, ways = Assembly.read, Relay.legs, []
    is_read = [Event() for _ in range(workers)]

    def later_parts_first(self, part, *rest):
        """Or else an earlier part might outrun the next one, and do without it."""
        assert all(later.wait(120) for later in is_read[part + 1 :])
        read(self, part, *rest)
        is_read[part].set()

    monkeypatch.setattr(Assembly, "read", later_parts_first)
    monkeypatch.setattr(Relay, "legs", lambda self: ways.append(legs(self)) or ways[-1])
    split = extract(workers)
    assert [leg.part for leg in ways[-1]] == list(range(workers))
    torch.testing.assert_close(split.tensors(), whole.tensors(), atol=0, rtol=0, equal_nan=True)
    assert whole.track.max() == (1 if face else 4)
    seat = whole.box[whole.track >= 0, 0] // SEAT_PX
    assert seat.unique().tolist() == [1 if face else 0]


def test_only_what_forgets_its_past_is_split(recording, tmp_path):
    def starts(recording=recording, workers=8, **settings):
        return first_frames(recording, Extraction(**QUICK | settings), workers=workers, rough_length=24 * SECONDS)

    assert starts() == pytest.approx([0, 427, 853], abs=10)
    assert starts(workers=1) == starts(face="all") == starts(alignment="pixelmatch") == starts(alignment="none") == [0]
    assert starts(Recording("given", recording.path, landmarks=tmp_path / "points.npy")) == [0]
    assert starts(Recording("absent", tmp_path / "absent.mp4")) == [0]


@given(st.lists(st.tuples(st.integers(1, 29), st.integers(0, 40)), max_size=5), st.randoms(use_true_random=False))
def test_in_any_order_the_legs_are_the_rows_of_one_reading(later_parts, random):
    """Each later part starts at some row, and is wrong for a number of rows that may outlast the video."""
    parts = [(0, 0), *later_parts]
    made = [[] for _ in parts]
    race, running = Relay(), list(range(len(parts)))
    while running:
        part = random.choice(running)
        start, wrong_for = parts[part]
        row = start + len(made[part])
        made[part].append(f"{row}" if row >= start + wrong_for else f"{row} astray {part % 2}")
        if not race.goes_on(part, len(made[part]), made[part][-1]):
            running.remove(part)
        elif row == 29:
            race.end(part)
            running.remove(part)
    joined = [row for leg in race.legs() for row in made[leg.part][leg.start : leg.stop]]
    assert joined == [str(row) for row in np.arange(30)]


@pytest.mark.parametrize(("cores", "gib", "expected"), [(16, 64, 16), (16, 4, 7), (16, 2, 0), (2, 64, 0), (16, 0.5, 0)])
def test_workers_fit_the_cores_and_the_memory(monkeypatch, cores, gib, expected):
    monkeypatch.setattr(schedule, "usable_memory", lambda: int(gib * 2**30))
    assert schedule.process_count(Resources([torch.device("cpu")], cores=cores)) == expected
