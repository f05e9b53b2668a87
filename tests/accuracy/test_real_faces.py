"""The default spotter's accuracy on real recordings, whose labels are model-labelled. These bounds must not fall."""

import re

import pandas as pd
import pytest

import torchmes
from torchmes.evaluation.stretches import stretch_figures

from tests.support import run

AT_LEAST = {
    "expression found": 0.9,
    "expression named": 0.85,
    "planted found": 0.7,
    "planted named": 0.85,
    "covered frames listed": 0.9,
    "speech frames listed": 0.85,
}
AT_MOST = {
    "macro events per expression": 2,
    "false events a minute in speech": 5,
    "all events a minute in speech": 25,
    "false events a minute in rest": 1.3,
    "clear frames called unusable": 0.005,
    "rest frames called speech": 0.02,
    "silent expression frames called speech": 0.1,
}
FROWN, SMILE, BROW_RAISE = ("micro", 21, 34, "AU4"), ("macro", 165, 214, "AU12"), ("macro", 284, 366, "AU1")


@pytest.fixture(scope="module")
def motions(data, store):
    return torchmes.extract_many(data / "real", store=store)


@pytest.fixture(scope="module")
def events(motions):
    return torchmes.spot(motions)


def test_figures_on_real_faces(data, motions, events):
    figures = stretch_figures(
        events.table,
        events.unusable,
        events.speech,
        pd.read_csv(data / "real/stretches.csv", keep_default_na=False),
        fps={video: motion.fps for video, motion in motions.items()},
        frame_counts={video: motion.frame_count for video, motion in motions.items()},
    )
    assert {name: figures[name] for name, least in AT_LEAST.items() if figures[name] < least} == {}
    assert {name: figures[name] for name, most in AT_MOST.items() if figures[name] > most} == {}


def test_the_report_lists_events_in_order_of_time(data, store, tmp_path):
    assert run("spot", data / "real/talk_then_poses.mp4", "--out", tmp_path, "--store", store).status == 0
    page = (tmp_path / "report.html").read_text()
    assert list(map(int, re.findall(r"Frames (\d+)-", page))) == sorted(pd.read_csv(tmp_path / "events.csv").onset)
    assert re.search(r"would have counted is about 0\.0\d+ pupil distances in the upper face", page)


def test_a_brow_raise_during_a_smile_is_an_event_of_its_own(events):
    at_235 = [event for event in events.of("webcam_poses") if event.onset < 235 < event.offset]
    smile, brows = sorted(at_235, key=lambda event: event.onset)
    assert "AU12" in smile.action_units and smile.onset < 180
    assert brows.action_units.startswith("AU1 AU2") and brows.onset == pytest.approx(218, abs=4)


@pytest.mark.parametrize("video", ["conversation", "lively_talk", "crying_laughing", "sentence_2_planted"])
def test_a_video_gives_the_same_alone_as_among_others(motions, events, video):
    alone, among = torchmes.spot(motions[video]), events.of(video)
    pd.testing.assert_frame_equal(alone.table, among.table, atol=0.011)
    assert alone.speech.equals(among.speech) and alone.unusable.equals(among.unusable)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("clean", [FROWN, SMILE, BROW_RAISE]),
        ("shaken", [FROWN, SMILE, BROW_RAISE]),
        ("frozen", [FROWN, BROW_RAISE]),
        ("masked", [FROWN, BROW_RAISE]),
        ("mouth_out_of_view", [FROWN, BROW_RAISE]),
        ("covered_from_120", [FROWN, BROW_RAISE]),
        ("dark", []),
        ("dark_from_120", [FROWN]),
        ("still_100kbit", []),
    ],
)
def test_awkward_pictures_keep_what_can_be_seen(data, store, name, expected):
    events = torchmes.spot(data / f"awkward/pictures/{name}.mp4", store=store)
    assert [(event.kind, event.onset, event.offset, event.action_units.split()[0]) for event in events] == [
        (kind, pytest.approx(onset, abs=6), pytest.approx(offset, abs=6), unit)
        for kind, onset, offset, unit in expected
    ]
    assert events.speech.empty
