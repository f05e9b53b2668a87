"""The default spotter on rendered speech, long and overlapping expressions, lids, turns and hands."""

from dataclasses import replace

import pytest

import torchmes
from torchmes.action_units import parse_units
from torchmes.corpus.actions import ACTION_UNITS
from torchmes.corpus.behaviour import Cover, Speech, Turn
from torchmes.corpus.script import Act, Script
from torchmes.io.encode import write_video

FPS = 25
AMPLITUDES_PD = {"upper lid raise": 0.035, "lid tighten": 0.03, "jaw drop": 0.08}
SINGLE_UNITS = {action: units[0] for action, units in ACTION_UNITS.items() if len(units) == 1}


@pytest.fixture
def spot(renderer, tmp_path):
    def rendered_and_spotted(duration_s, *expressions, **more):
        script = Script(duration_s, expressions, firm_eyes=True, **more)
        return torchmes.spot(write_video(tmp_path / "a.mp4", renderer.frames(script, FPS), FPS))

    return rendered_and_spotted


def summary(events):
    def about(time_s):
        return pytest.approx(time_s, abs=0.3)

    return [(event.kind, about(event.onset_s), about(event.offset_s), event.action_units) for event in events]


def test_each_action_unit_is_named(spot):
    assert sorted(SINGLE_UNITS.values()) == [1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 18, 20, 24, 25, 26]
    acts = [
        Act(action, 1 + 2.2 * place, 1.2, AMPLITUDES_PD.get(action, 0.045), "held")
        for place, action in enumerate(SINGLE_UNITS)
    ]
    events = spot(1 + 2.2 * len(acts), *acts)
    assert [event.onset_s for event in events] == pytest.approx([act.onset_s for act in acts], abs=0.3)
    dragged_along = {9: {4}, 10: {17}, 26: {25}}
    for event, unit in zip(events, SINGLE_UNITS.values(), strict=True):
        assert {named.number for named in parse_units(event.action_units)} - dragged_along.get(unit, set()) == {unit}


def test_sides_are_named(spot):
    events = spot(5, Act("outer brow raise", 1, 1, 0.04, side="right"), Act("corner down", 3, 1, 0.04, side="left"))
    assert [event.action_units for event in events] == ["R2", "L15"]


def test_half_a_minute_of_smile_is_one_event_and_others_lie_on_it(spot):
    smile = Act("smile", 2, 30, 0.1, "held", waver=0.15)
    events = spot(35, smile, Act("brow raise", 10, 0.4, 0.028), Act("chin raise", 20, 0.4, 0.03), blinks_s=(5, 15, 25))
    assert summary(events) == [("macro", 2, 32, "AU12"), ("micro", 10, 10.4, "AU1 AU2"), ("micro", 20, 20.4, "AU17")]


def test_what_starts_and_ends_together_is_one_event(spot):
    events = spot(4, Act("inner brow raise", 1, 2, 0.05, "held"), Act("corner down", 1, 2, 0.05, "held"))
    assert summary(events) == [("macro", 1, 3, "AU1 AU15")]


def test_syllables_are_no_events_but_a_brow_flash_and_a_smile_among_them_are(spot):
    events = spot(12, Act("brow raise", 3, 0.4, 0.028), Act("smile", 6, 3, 0.13, "held"), speech=(Speech(1.5, 9),))
    brows, smile = events
    assert summary([brows]) == [("micro", 3, 3.4, "AU1 AU2")] and "AU12" in smile.action_units
    assert (smile.onset_s, smile.offset_s) == pytest.approx((6, 9), abs=0.5)
    assert events.speech[["onset_s", "offset_s"]].to_numpy().tolist() == [pytest.approx([1.5, 10.5], abs=0.5)]


def test_gaze_blinks_and_large_turns_are_no_events_and_hide_no_twitch(spot):
    glances = Act("look up", 1, 1, 0.04, "held"), Act("look down", 3, 1.5, 0.04, "held")
    turns = Turn(5, 3, yaw_deg=25, travel_s=1.5), Turn(9, 2, pitch_deg=-15, roll_deg=10)
    glances = tuple(replace(glance, ramps_s=(0.08, 0.08)) for glance in glances)
    events = spot(12, Act("frown", 6.2, 0.4, 0.03), eye_movements=glances, turns=turns, blinks_s=(2.5, 8.5))
    assert summary(events) == [("micro", 6.2, 6.6, "AU4")]
    assert events.unusable.empty and events.speech.empty


def test_brows_are_spotted_above_a_hand(spot):
    events = spot(8, Act("brow raise", 3.3, 1.2, 0.05), covers=(Cover(1, 6),))
    assert summary(events) == [("macro", 3.3, 4.5, "AU1 AU2")]
    assert events.unusable[["reason", "part"]].to_numpy().tolist() == [["face covered", "lower"]]
