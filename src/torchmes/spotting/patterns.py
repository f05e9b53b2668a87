"""Writing down how a face moves, once for both of its sides."""

from collections.abc import Mapping

import torch
from torch import Tensor

from torchmes.face.regions import POINT_NAMES

Moves = Mapping[str, tuple[float, float]]
"""How far each part moves outward and up, the main one first. `cheek` stands for the left and the right one."""


def sides_of(moves: Moves) -> tuple[str, ...]:
    """The sides on which these `moves` can happen: blank for both, and each alone unless the main part is central."""
    main_part = next(iter(moves))
    return ("",) if main_part in POINT_NAMES else ("", "left", "right")


def pattern_of(moves: Moves, side: str = "") -> Tensor:
    """`(P, 2)`: these `moves` for each of `POINT_NAMES` in the crop's axes, on one `side` of the face or on both."""
    pattern = torch.zeros(len(POINT_NAMES), 2)
    for part, (outward, up) in moves.items():
        sided = [f"{own}_{part}" for own in ("left", "right") if side in ("", own)]
        for name in [part] if part in POINT_NAMES else sided:
            rightward = -outward if name.startswith("right") else outward
            pattern[POINT_NAMES.index(name)] = torch.tensor((rightward, -up))
    return pattern
