"""Movements in plain words. Left and right are the person's own."""

from collections.abc import Mapping
from functools import cache

_NOTABLE = 0.45  # of a vector's length, for one axis to be named: more than 27 degrees off the other axis


def movement_in_words(moved: Mapping[str, complex]) -> str:
    """Describe how some points `moved`, in their order. Each is given by its name, as dx + i dy in the crop.

    >>> movement_in_words({"right_mouth_corner": -2 - 2j, "left_mouth_corner": 2 - 2j, "lower_lip": 1j})
    'mouth corners up and outward; lower lip down'
    """
    parts: dict[str, dict[str, complex]] = {}
    for name, vector in moved.items():
        side, part = _side_and_part(name)
        if part == "brow":
            part = _part_of_brow(side, moved)
        outward_and_down = -vector.conjugate() if side == "right" else vector
        sides = parts.setdefault(part, {})
        sides[side] = sides.get(side, 0) + outward_and_down
    return "; ".join([_phrase(part, sides) for part, sides in parts.items()])


@cache
def _side_and_part(name: str) -> tuple[str, str]:
    words = name.split("_")
    side = words.pop(0) if words[0] in ("left", "right") else ""
    return side, "brow" if words[0] == "brow" else " ".join(words)


def _part_of_brow(side: str, moved: Mapping[str, complex]) -> str:
    """One end is named if it moves without the other."""
    inner, outer = f"{side}_brow_inner" in moved, f"{side}_brow_outer" in moved
    if inner == outer:
        return "brow"
    return "inner brow" if inner else "outer brow"


def _phrase(part: str, sides: Mapping[str, complex]) -> str:
    """Two sides that go much the same way share a phrase."""
    if "" in sides:
        return f"{part} {_direction(sides[''], 'left', 'right')}"
    if len(sides) == 2 and (sides["left"] * sides["right"].conjugate()).real > 0:
        return f"{part}s {_direction(sides['left'] + sides['right'], 'outward', 'inward')}"
    return "; ".join([f"{side} {part} {_direction(way, 'outward', 'inward')}" for side, way in sides.items()])


def _direction(vector: complex, positive: str, negative: str) -> str:
    """`positive` and `negative` are the words for the two ways across."""
    least = _NOTABLE * abs(vector)
    upright = "up" if vector.imag < 0 else "down"
    across = negative if vector.real < 0 else positive
    if abs(vector.real) <= least:
        return upright
    return f"{upright} and {across}" if abs(vector.imag) > least else across
