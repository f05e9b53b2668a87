"""Movements in plain words. Left and right are the person's own."""

import numpy as np

from torchmes.face.regions import REGION_NAMES

_NOTABLE = 0.45  # of a vector's length, for one axis to be named


def movement_in_words(vectors: np.ndarray) -> str:
    """Describe the `(R, 2)` vectors that are not zero, largest first.

    >>> vectors = np.zeros((13, 2))
    >>> vectors[8], vectors[9], vectors[11] = (-2, -2), (2, -2), (0, 1)
    >>> movement_in_words(vectors)
    'mouth corners up and outward; lower lip down'
    """
    parts: dict[str, dict[str, list[np.ndarray]]] = {}
    moved = {REGION_NAMES[i]: vectors[i] for i in np.argsort(-np.hypot(*vectors.T), kind="stable") if vectors[i].any()}
    for name, vector in moved.items():
        words = name.split("_")
        side = words.pop(0) if words[0] in ("left", "right") else ""
        if words[0] == "brow":
            ends = {end for end in ("inner", "outer") if f"{side}_brow_{end}" in moved}
            words = [*ends, "brow"] if len(ends) == 1 else ["brow"]
        outward = vector * (-1, 1) if side == "right" else vector
        parts.setdefault(" ".join(words), {}).setdefault(side, []).append(outward)
    phrases = []
    for part, sides in parts.items():
        ways = {side: _direction(np.mean(moves, axis=0), side) for side, moves in sides.items()}
        if len(ways) == 2 and sum(sides["left"]) @ sum(sides["right"]) > 0:  # type: ignore[operator]
            phrases.append(f"{part}s {_direction(np.mean(sides['left'] + sides['right'], axis=0), 'both')}")
        else:
            phrases += [f"{side} {part} {way}".strip() for side, way in ways.items()]
    return "; ".join(phrases)


def _direction(vector: np.ndarray, side: str) -> str:
    x, y = vector / max(np.hypot(*vector), 1e-12)
    sideways = ("outward", "inward") if side else ("left", "right")
    words = [way[int(amount < 0)] for amount, way in ((y, ("down", "up")), (x, sideways)) if abs(amount) > _NOTABLE]
    return " and ".join(words)
