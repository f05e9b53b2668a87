"""The default spotter on our own renderer's videos."""

from dataclasses import replace
from itertools import chain

import numpy as np
import pytest

import torchmes
from torchmes.corpus.renderer import Renderer, default_portrait
from torchmes.corpus.script import Act, Script
from torchmes.errors import InputError, NoFaceError, TooShortError
from torchmes.io.encode import write_video

from tests.support import CLIP


@pytest.fixture
def spot(tmp_path):
    return lambda frames, fps=30, **options: torchmes.spot(write_video(tmp_path / "a.mp4", frames, fps), **options)


def summary(events):
    return [
        (event.kind, pytest.approx(event.onset_s, abs=0.2), pytest.approx(event.offset_s, abs=0.2)) for event in events
    ]


def test_events_say_what_moved_which_way_and_how_far(clip, store, device):
    brows, smile = torchmes.spot(clip, store=store, device=device)
    assert (brows.kind, brows.movement, brows.extent) == ("micro", "brows up", "whole")
    assert (brows.onset, brows.apex, brows.offset) == pytest.approx((21, 26, 33), abs=2)
    assert smile.kind == "macro" and smile.movement.startswith("mouth corners up and outward")
    assert set(smile.regions.split()[:2]) == {"left_mouth_corner", "right_mouth_corner"}
    assert 0.5 * 0.05 < smile.size_pd < 1.1 * 0.05 and 0.5 * 0.022 < brows.size_pd < 1.1 * 0.022


@pytest.mark.parametrize("fps", [12, 25, 200])
def test_the_frame_rate_does_not_matter(renderer, spot, clip, store, fps):
    events, usual = spot(renderer.frames(CLIP, fps), fps), torchmes.spot(clip, store=store)
    assert list(events.table.kind) == ["micro", "macro"]
    times = ["onset_s", "apex_s", "offset_s"]
    np.testing.assert_allclose(events.table[times], usual.table[times], atol=0.1 if fps > 12 else 0.15)


def test_sides_are_the_persons_own(renderer, spot):
    frames = list(renderer.frames(Script(2.5, (Act("dimple", 1, 0.4, 0.025, side="left"),))))
    assert [event.movement for event in spot(frames)] == ["left mouth corner outward"]
    assert [event.movement for event in spot([frame[:, ::-1] for frame in frames])] == ["right mouth corner outward"]


def test_blinks_glances_nods_and_flicker_are_no_events(renderer, spot):
    events = spot(renderer.frames(Script(8, (), (1, 2.3, 5, 5.5), (3, 6.5), (2, 4.8), sway=2, flicker=0.04, seed=5)))
    assert len(events) == 0 and events.unusable.empty


def test_holds_cut_offs_and_repeats(renderer, spot):
    acts = (
        Act("frown", -3, 4.5, 0.05, "held"),
        Act("smile", 2.5, 1, 0.04),
        Act("smile", 4, 1, 0.04),
        Act("brow raise", 6, 5.5, 0.04, "held"),
        Act("smile", 12.5, 9, 0.05, "held"),
    )
    events = spot(renderer.frames(Script(14, acts, (3.7, 8))))
    assert summary(events) == [
        ("macro", 0, 1.5),
        ("macro", 2.5, 3.5),
        ("macro", 4, 5),
        ("macro", 6, 11.5),
        ("macro", 12.5, 14),
    ]
    assert list(events.table.extent) == ["start not seen", "whole", "whole", "whole", "end not seen"]


def test_a_movement_with_no_return_far_from_the_end_is_its_rise(renderer, spot):
    frames = renderer.frames(Script(5, (Act("smile", 1, 60, 0.05, "held"),)))
    (event,) = spot(frames, settings={"default.longest_cut_off_s": 0.5})
    assert event.extent == "no return" and summary([event]) == [("macro", 1, 1.4)]


def test_sensitivity_trades_misses_for_false_alarms(clip, store):
    motion = torchmes.extract(clip, store=store)
    counts = [len(torchmes.spot(motion, sensitivity=value)) for value in (0.1, 1, 4)]
    assert counts[0] < counts[1] < counts[2]
    assert torchmes.spot(motion, sensitivity=2).table.score.min() >= 0.5


def test_other_videos_do_not_change_a_result(clip, store):
    motion = torchmes.extract(clip, store=store)
    others = [replace(motion, video=name, local=motion.local.flip(0) * 3) for name in ("a", "z")]
    assert torchmes.spot([others[0], motion, others[1]]).of("clip") == torchmes.spot(motion)


def test_a_face_that_arrives_late_leaves_and_returns(renderer, spot):
    frames, empty = list(renderer.frames(CLIP)), [np.full((320, 320, 3), 70, np.uint8)] * 30
    events = spot(empty + frames[:50] + empty + frames[45:])
    assert events.unusable[["onset", "offset", "reason"]].to_numpy().tolist() == [
        [0, 29, "no face"],
        [80, 109, "no face"],
    ]
    assert summary(events) == [("micro", 1.7, 2.1), ("macro", 3.97, 5.37)]


def test_a_cut_is_listed_and_no_event(renderer, spot):
    other = Renderer(default_portrait()[:, ::-1].copy(), size=(320, 320), pupil_distance_px=95)
    events = spot(chain(renderer.frames(Script(1.5)), other.frames(CLIP)))
    assert events.unusable[["onset", "reason"]].to_numpy().tolist() == [[45, "cut or jump"]]
    assert summary(events) == [("micro", 2.2, 2.6), ("macro", 3.3, 4.7)]


def test_of_two_faces_the_largest_or_the_picked_one_is_followed(renderer, tmp_path):
    small = Renderer(size=(320, 320), pupil_distance_px=55).frames(Script(4, (Act("frown", 1, 1.5, 0.05),)))
    frames = [np.hstack(pair) for pair in zip(small, renderer.frames(CLIP), strict=True)]
    for frame in frames[105:]:
        frame[:, 320:] = 70
    path = write_video(tmp_path / "a.mp4", frames, 30)
    with pytest.warns(UserWarning, match="shows 2 faces; followed the largest"):
        events = torchmes.spot(path)
    assert summary(events) == [("micro", 0.7, 1.1), ("macro", 1.8, 3.2)]
    assert events.unusable[["onset", "offset"]].to_numpy().tolist() == [[105, 119]]  # the other does not take its place
    with pytest.warns(UserWarning, match="followed face 1"):
        assert summary(torchmes.spot(path, face=1)) == [("macro", 1, 2.5)]
    with pytest.raises(NoFaceError, match="face 3 was asked for, but it shows at most 2"):
        torchmes.spot(path, face=3)


def test_a_clip_shorter_than_the_lag_is_refused(renderer, spot):
    with pytest.raises(TooShortError, match=r"a\.mp4: is too short: 0\.50 s, where the lag needs 0\.63 s"):
        spot(renderer.frames(Script(0.5)))


def test_own_landmarks_replace_the_face_models(clip, store, tmp_path):
    points = torchmes.extract(clip, store=store).landmarks[..., :2].numpy() + np.random.default_rng(0).normal(
        0, 0.5, (120, 68, 2)
    )
    points[110:] = np.nan
    np.save(tmp_path / "points.npy", points)
    events = torchmes.spot(clip, landmarks=tmp_path / "points.npy", weights=tmp_path / "no models here")
    assert summary(events) == [("micro", 0.7, 1.1), ("macro", 1.8, 3.2)] and list(events.unusable.onset) == [110]
    np.save(tmp_path / "points.npy", points[..., ::-1])
    with pytest.raises(InputError, match="the face is mirrored"):
        torchmes.spot(clip, landmarks=tmp_path / "points.npy")


def test_a_micro_expression_that_fills_a_lab_clip_is_found(renderer, spot):
    events = spot(renderer.frames(Script(1.1, (Act("brow raise", 0.3, 0.45, 0.015),), sway=0.3)))
    assert summary(events) == [("micro", 0.3, 0.75)]
