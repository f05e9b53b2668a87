import numpy as np
import pandas as pd
import pytest

from torchmes.corpus.actions import ACTION_UNITS, ACTIONS
from torchmes.corpus.behaviour import Cover, Shake, Speech, Turn
from torchmes.corpus.lifelike import LifelikeScript, lifelike_script
from torchmes.corpus.script import Act, Script
from torchmes.evaluation.stretches import stretch_figures
from torchmes.face.finder import face_finder

PD_PX = 80  # of the `renderer` fixture
EYES, MOUTH = np.s_[112:132, 110:210], np.s_[190:215, 135:185]
NOSE_TIP, UPPER_LIP, LOWER_LIP, CHIN = 4, 13, 14, 152


def midway(renderer, *acts, **behaviour):
    """The picture at 1 s of a still, noiseless script."""
    script = LifelikeScript(2, acts, sway=0, flicker=0, noise=0, **behaviour)
    return list(renderer.frames(script, fps=1))[1]


def held(action, amplitude_pd, side="both"):
    return Act(action, 0, 2, amplitude_pd, "held", side)


def mesh_pd(picture):
    return face_finder(None).faces(picture)[0][:, :2] / PD_PX


@pytest.fixture(scope="module")
def rest(renderer):
    return midway(renderer)


def change(picture, rest):
    return np.abs(picture.astype(int) - rest).mean(-1)


def test_plain_scripts_keep_their_actions_and_labels():
    assert len(ACTIONS) == 14
    labels = Script.random(8, seed=1).labels("v", 30)
    assert list(labels) == ["video", "kind", "onset", "apex", "offset", "action", "amplitude_pd"]
    assert labels[["onset", "offset", "action"]].to_numpy().tolist() == [
        [36, 47, "jaw drop"],
        [115, 162, "lip stretch"],
    ]


def test_actions_cover_the_action_units_and_each_shows(renderer, rest):
    assert set().union(*ACTION_UNITS.values()) == {1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 18, 20, 24, 25, 26}
    for action in ACTION_UNITS:
        assert change(midway(renderer, held(action, 0.03)), rest).max() > 10, action


@pytest.mark.parametrize("action", ["mouth open", "broad smile", "upper lid raise", "lid tighten", "look down"])
def test_lips_and_lids_start_to_move_with_no_jump(renderer, rest, action):
    assert change(midway(renderer, held(action, 1e-4)), rest).max() <= 3


def test_a_lid_moves_on_its_own_side(renderer, rest):
    changed_columns = np.nonzero(change(midway(renderer, held("lid tighten", 0.03, "left")), rest))[1]
    assert changed_columns.min() > rest.shape[1] / 2


@pytest.mark.parametrize(("action", "chin_drops"), [("lips part", False), ("mouth open", True)])
def test_the_face_mesh_sees_the_mouth_open(renderer, rest, action, chin_drops):
    moved = (mesh_pd(midway(renderer, held(action, 0.15))) - mesh_pd(rest))[:, 1]
    assert moved[LOWER_LIP] - moved[UPPER_LIP] > 0.07
    assert (moved[CHIN] > 0.07) == chin_drops


@pytest.mark.parametrize(("angle", "axis"), [("yaw_deg", 0), ("pitch_deg", 1)])
@pytest.mark.parametrize("sign", [-1, 1])
def test_the_face_mesh_follows_a_large_turn(renderer, rest, angle, axis, sign):
    moved = mesh_pd(midway(renderer, turns=(Turn(0, 2, **{angle: sign * 25}),))) - mesh_pd(rest)
    assert sign * (moved[NOSE_TIP] - moved.mean(0))[axis] > 0.1


@pytest.mark.parametrize(("over", "hidden", "bare"), [("mouth", MOUTH, EYES), ("eyes", EYES, MOUTH)])
def test_a_hand_covers_its_half_of_the_face(renderer, rest, over, hidden, bare):
    changed = change(midway(renderer, covers=(Cover(0, 2, over),)), rest)
    assert changed[hidden].mean() > 15 and changed[bare].mean() < 1


def test_shake_moves_the_whole_face(renderer, rest):
    shake = Shake(0, 2, size_pd=0.1)
    moved = mesh_pd(midway(renderer, shakes=(shake,))) - mesh_pd(rest)
    np.testing.assert_allclose(moved.mean(0), shake.shift(1), atol=0.02)


def test_speech_has_syllables_of_real_rate_and_size():
    speech = Speech(1, 20)
    shapes = np.array([speech.shape(time_s) for time_s in np.arange(0, 22, 0.01)])
    gap = shapes[:, 0] + shapes[:, 1]
    peaks = (gap[1:-1] > gap[:-2]) & (gap[1:-1] > gap[2:])
    assert 2 < peaks.sum() / speech.duration_s < 7
    assert 0.11 < gap.max() < 0.3 and np.abs(np.diff(gap)).max() < 0.06
    assert not shapes[:100].any() and not shapes[-99:].any()


def test_acts_that_start_and_end_together_are_one_label():
    acts = (Act("smile", 1, 4, 0.1, side="left"), Act("cheek raise", 1, 4, 0.04), Act("frown", 2, 0.4, 0.02))
    labels = LifelikeScript(6, acts).labels("v", 10)
    assert labels[["kind", "onset", "offset", "action_units"]].to_numpy().tolist() == [
        ["macro", 10, 50, "AU6 L12"],
        ["micro", 20, 24, "AU4"],
    ]


def test_lifelike_scripts_repeat_and_may_be_silent_or_short():
    assert lifelike_script(60, seed=3) == lifelike_script(60, seed=3) != lifelike_script(60, seed=4)
    assert not lifelike_script(200, silent=True).speech
    assert lifelike_script(1).stretches("v", 30).what.tolist() == ["rest"]


@pytest.mark.parametrize("seed", range(3))
def test_a_perfect_spotter_meets_the_truth_of_a_lifelike_script(seed):
    script = lifelike_script(200, seed=seed)
    truth, events = script.stretches("v", 30), script.labels("v", 30)
    assert set(truth.what) == {"expression", "planted", "rest", "speech", "covered", "unsure"}
    events["regions"] = np.where(events.action.str.contains("brow|frown|lid"), "left_brow_inner", "chin")
    speech, unusable = (
        pd.DataFrame(
            [("v", round(span.onset_s * 30), round(span.offset_s * 30)) for span in spans],
            columns=["video", "onset", "offset"],
        )
        for spans in (script.speech, script.covers)
    )
    figures = stretch_figures(events, unusable, speech, truth, fps={"v": 30}, frame_counts={"v": 6000})
    assert all(value == 1 for name, value in figures.items() if name.endswith(("found", "named", "listed")))
    assert all(value == 0 for name, value in figures.items() if "false" in name or "called" in name)
