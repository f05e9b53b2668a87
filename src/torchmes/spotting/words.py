"""Movements in plain words. Left and right are the person's own."""

from collections.abc import Mapping

_NOTABLE = 0.45  # of a vector's length, for one axis to be named


def movement_in_words(moved: Mapping[str, complex]) -> str:
    """Describe regions' movements, given as dx + i dy in the crop, in their order.

    >>> movement_in_words({"right_mouth_corner": -2 - 2j, "left_mouth_corner": 2 - 2j, "lower_lip": 1j})
    'mouth corners up and outward; lower lip down'
    """
    parts: dict[str, dict[str, complex]] = {}
    for name, vector in moved.items():
        words = name.split("_")
        side = words.pop(0) if words[0] in ("left", "right") else ""
        if words[0] == "brow":
            ends = [end for end in ("inner", "outer") if f"{side}_brow_{end}" in moved]
            words = [*ends, "brow"] if len(ends) == 1 else ["brow"]
        sides = parts.setdefault(" ".join(words), {})
        sides[side] = sides.get(side, 0) + (-vector.conjugate() if side == "right" else vector)
    phrases = []
    for part, sides in parts.items():
        if len(sides) == 2 and (sides["left"] * sides["right"].conjugate()).real > 0:
            phrases.append(f"{part}s {_direction(sides['left'] + sides['right'], paired=True)}")
        else:
            phrases += [f"{side} {part} {_direction(way, paired=bool(side))}".strip() for side, way in sides.items()]
    return "; ".join(phrases)


def _direction(vector: complex, *, paired: bool) -> str:
    axes = (vector.imag, ("down", "up")), (vector.real, ("outward", "inward") if paired else ("left", "right"))
    return " and ".join(ways[amount < 0] for amount, ways in axes if abs(amount) > _NOTABLE * abs(vector))
