"""The tracker's decisions, with a stand-in for the face models."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from torchmes.face.alignment import Aligner
from torchmes.face.settings import Pixelmatch
from torchmes.face.tracking import FaceTracker

from tests.face.stage import BACKDROP, OTHER_BACKDROP, RATE_HZ, Stage, face, place, rows


def follow(faces_at, count, backdrop=lambda frame: BACKDROP, **options):
    """The sightings, and the frames on which the mesh was fitted."""
    stage = Stage(faces_at)
    sightings = list(FaceTracker(stage, rate_hz=RATE_HZ, **options).follow(rows(count, backdrop=backdrop)))
    assert [one.row.frame for one in sightings] == list(range(count))
    return sightings, stage.fitted


def tracks(sightings):
    return [one.track for one in sightings]


def test_a_calm_face_is_fitted_on_keyframes_and_interpolated_between():
    sightings, fitted = follow(lambda frame: [face(100 + 0.1 * frame, cover=(-8 + 0.01 * frame, -8))], 41)
    assert fitted == [12, 24, 36, 40]
    assert [place(one) for one in sightings] == pytest.approx(100 + 0.1 * np.arange(41))
    assert [one.cover[0] for one in sightings] == pytest.approx(-8 + 0.01 * np.arange(41))
    assert set(tracks(sightings)) == {0}


def test_without_keyframes_every_row_is_fitted():
    assert follow(lambda frame: [face(100)], 6, keyframe_step_s=0)[1] == [1, 2, 3, 4, 5]


def test_a_quick_move_gets_keyframes_of_its_own():
    path = np.interp(range(37), [16, 20], [100, 124])
    sightings, fitted = follow(lambda frame: [face(path[frame])], 37)
    assert [place(one) for one in sightings] == pytest.approx(path)
    assert {17, 18, 19, 20} <= set(fitted) and not set(range(25, 36)) & set(fitted)
    assert set(tracks(sightings)) == {0}


def test_a_cover_is_timed_to_the_row():
    sightings, _ = follow(lambda frame: [face(100, cover=(-8, 8 if frame >= 17 else -8))], 30)
    assert [one.cover[1] > 0 for one in sightings] == [False] * 17 + [True] * 13


@pytest.mark.parametrize("distance", [25, 300])
@pytest.mark.parametrize("jump", [13, 17, 24])
def test_a_jump_starts_a_track_at_its_very_row(jump, distance):
    sightings, _ = follow(lambda frame: [face(100 + distance * (frame >= jump))], 40)
    assert tracks(sightings) == [0] * jump + [1] * (40 - jump)
    assert [place(one) for one in sightings] == [100] * jump + [100 + distance] * (40 - jump)


@given(st.integers(0, 40), st.integers(12, 50))
def test_a_face_is_lost_and_found_again_at_the_very_rows(lost, length):
    back = lost + length
    sightings, _ = follow(lambda frame: [] if lost <= frame < back else [face(100)], 100)
    assert tracks(sightings) == [0] * lost + [-1] * length + [1 if lost else 0] * (100 - back)


def test_rows_without_a_picture_end_a_track():
    sightings, _ = follow(lambda frame: [face(100)], 30, lambda frame: None if 15 <= frame < 20 else BACKDROP)
    assert tracks(sightings) == [0] * 15 + [-1] * 5 + [1] * 10


@pytest.mark.parametrize(("wanted", "x"), [(None, 300), (1, 100), (2, 300), (3, 500), (4, None)])
def test_the_largest_face_is_followed_or_the_nth_from_the_left(wanted, x):
    sightings, _ = follow(lambda frame: [face(500), face(300, pupil_distance=30.001), face(100)], 25, face=wanted)
    assert [place(one) for one in sightings] == [x] * 25
    assert sightings[-1].faces == 3


@pytest.mark.parametrize("arrival", [0, 100])
def test_a_bystander_does_not_take_a_lost_faces_place(arrival):
    def faces_at(frame):
        return [face(100, pupil_distance=30.001)] * (not 300 <= frame < 340) + [face(300)] * (frame >= arrival)

    sightings, _ = follow(faces_at, 360)
    assert [place(one) for one in sightings] == [100] * 300 + [None] * 40 + [100] * 20
    assert sightings[299].faces == 2


def test_after_a_cut_the_face_is_chosen_afresh():
    def faces_at(frame):
        return [face(300)] + [face(100, pupil_distance=30.001)] * (frame < 20)

    sightings, _ = follow(faces_at, 40, lambda frame: BACKDROP if frame < 20 else OTHER_BACKDROP)
    assert [place(one) for one in sightings] == [100] * 20 + [300] * 20


def test_a_tracker_that_starts_midway_follows_the_same_person_and_comes_to_the_same_state():
    stage = Stage(lambda frame: [face(100, pupil_distance=30.001), face(300, pupil_distance=30 + frame / 100)])
    whole, late, unaware = (FaceTracker(stage, rate_hz=RATE_HZ) for _ in range(3))
    late.recall(next(rows(1)))
    list(whole.follow(rows(241)))
    assert {place(one) for one in late.follow(rows(241, first=151))} == {100}
    list(unaware.follow(rows(241, first=151)))
    assert whole.state() == late.state() != unaware.state()


def test_a_crop_that_is_not_aligned_stays_put_until_the_face_has_left_it():
    aligner = Aligner("none", Pixelmatch(), rate_hz=RATE_HZ)
    boxes, numbers = zip(*(aligner.place(object(), face(100 + step).mesh, 0) for step in range(15)), strict=True)
    assert numbers == (0,) * 11 + (1,) * 4  # 0.35 pupil distances are 10.5 px
    assert [box[0] - boxes[0][0] for box in boxes] == pytest.approx([0] * 11 + [11] * 4)
