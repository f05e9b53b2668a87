"""From the slots of a video in which all faces were followed to a `Motion` for each person."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from torchmes.face.following import look
from torchmes.face.group import SHORTEST_STAY_S, tint
from torchmes.motion.record import Motion, Seen

PLACE = "place"
"""Beside `Motion`'s fields, a slot has this one: the number of each of its rows among the video's."""
_TOGETHER_S = 2.0  # a face that is turned away at first, or small, may be found this much later
_SAME_TINT = 0.05  # one person's varies by 0.03 in one light
_SAME_LOOK = 0.9  # correlation; two people in the test portraits and clips reach 0.8 at most
_Rows = dict[str, Tensor]


def people_of(nobody: Motion, slots: Sequence[_Rows]) -> list[Motion]:
    """Each person's motion. They are numbered from the picture's left, and those who arrive later come after.

    Args:
        nobody: All of the video's rows, without a face.
        slots: The rows of each face that was followed. One that stays too briefly is no person.
    """
    shortest_stay = min(round(SHORTEST_STAY_S * nobody.rate_hz), len(nobody) // 2)
    slots_by_person: list[list[_Rows]] = []
    for rows in map(_with_a_face, slots):
        if len(rows[PLACE]) < shortest_stay or not rows["paired"].any():
            continue
        if known := next((person for person in slots_by_person if _is_same_person(person, rows)), None):
            known.append(rows)
        else:
            slots_by_person.append([rows])
    people = _in_order([_spread_over(nobody, person) for person in slots_by_person])
    return [replace(motion, person=number, person_count=len(people)) for number, motion in enumerate(people, 1)]


def _with_a_face(rows: _Rows) -> _Rows:
    has_face = rows["seen"] == Seen.FACE
    return {name: values[has_face] for name, values in rows.items()}


def _is_same_person(person: list[_Rows], rows: _Rows) -> bool:
    """Whether `rows` show a `person` in another seat: never at the same time, and plainly alike."""
    if any(torch.isin(rows[PLACE], known[PLACE]).any() for known in person):
        return False
    faces = (person[0], rows)
    looks = [look(face["thumbnail"].median(0).values.numpy()) for face in faces]
    tints = [tint(face["skin"].median(0).values.numpy()) for face in faces]
    return bool(looks[0] @ looks[1] > _SAME_LOOK and np.linalg.norm(tints[0] - tints[1]) < _SAME_TINT)


def _spread_over(nobody: Motion, slots: list[_Rows]) -> Motion:
    """The rows of one person's `slots`, with those of `nobody` wherever they have none."""
    tensors = {name: blank.clone() for name, blank in nobody.tensors().items()}
    starts_a_track = torch.zeros(len(nobody), dtype=torch.bool)
    for rows in slots:
        for name, values in tensors.items():
            values[rows[PLACE]] = rows[name]
        starts_a_track[rows[PLACE]] = rows["track"].diff(prepend=torch.tensor([-1])) != 0
    tensors["track"] = torch.where(tensors["track"] < 0, -1, starts_a_track.cumsum(0) - 1).int()
    return replace(nobody, **tensors)  # type: ignore[arg-type]


def _in_order(motions: list[Motion]) -> list[Motion]:
    waiting = sorted(motions, key=lambda motion: motion.first_sight().time_s)
    ordered: list[Motion] = []
    while waiting:
        latest_s = waiting[0].first_sight().time_s + _TOGETHER_S
        together = [motion for motion in waiting if motion.first_sight().time_s <= latest_s]
        ordered += sorted(together, key=lambda motion: motion.first_sight().x)
        waiting = waiting[len(together) :]
    return ordered
