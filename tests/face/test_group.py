"""Who is who when all faces are followed, with a stand-in for the face models."""

from pathlib import Path

import numpy as np
import pytest

from torchmes.errors import InputError
from torchmes.face.group import MAX_PEOPLE, GroupTracker

from tests.face.stage import RATE_HZ, Stage, face, place, rows

OTHER_SKIN = (120, 130, 140)


def follow(faces_at, count):
    """For each slot, its face's place in each row."""
    tracker = GroupTracker(Stage(faces_at), rate_hz=RATE_HZ, origin=Path("group.mp4"))
    by_row = [seen for _, seen in tracker.follow(rows(count))]
    assert all(one.faces == len(seen) for seen in by_row for one in seen.values())
    slots = sorted({slot for seen in by_row for slot in seen})
    return [[place(seen[slot]) if slot in seen else None for seen in by_row] for slot in slots]


def test_an_absent_person_keeps_their_slot_and_a_late_one_gets_a_new_one():
    def faces_at(frame):
        return [face(100)] * (not 40 <= frame < 200) + [face(300)] + [face(500)] * (frame >= 77)

    first, second, late = follow(faces_at, 230)
    assert first == [100] * 40 + [None] * 160 + [100] * 30
    assert second == [300] * 230
    assert late == [None] * 77 + [500] * 153


def test_a_stranger_in_an_empty_seat_is_another_person():
    def faces_at(frame):
        return [] if 40 <= frame % 60 < 60 else [face(100, skin=OTHER_SKIN) if 60 <= frame < 100 else face(100)]

    owner, stranger = follow(faces_at, 150)
    assert owner == [100] * 40 + [None] * 80 + [100] * 30
    assert stranger == [None] * 60 + [100] * 40 + [None] * 50


def test_a_hand_over_a_returning_face_makes_no_stranger():
    def faces_at(frame):
        return [face(100)] if frame < 40 else [face(100, skin=OTHER_SKIN, cover=(-8, 8))] * (frame >= 60)

    assert follow(faces_at, 90) == [[100] * 40 + [None] * 20 + [100] * 30]


def test_one_who_passes_behind_another_does_not_become_them():
    path = np.linspace(100, 300, 200).tolist()
    walker, sitter = follow(
        lambda f: [face(200)] + [face(path[f], pupil_distance=30.001)] * (abs(path[f] - 200) > 20), 200
    )
    assert sitter == [200] * 200
    assert walker[:60] == pytest.approx(path[:60], abs=0.01) and 200 not in walker


@pytest.mark.parametrize("at_once", [True, False])
def test_too_many_people_are_refused(at_once):
    crowd = [face(60 + 150 * number) for number in range(MAX_PEOPLE + 1)]

    def faces_at(frame):
        return crowd if at_once else [crowd[frame // 36]]

    with pytest.raises(InputError, match=f"group.mp4: shows more than the {MAX_PEOPLE} people"):
        follow(faces_at, 1 if at_once else 36 * len(crowd))
