"""The ways a face can move, after the action units of FACS. Pooling regions along them averages noise away."""

import torch

from torchmes.face.regions import REGION_NAMES

# Per region, how far it moves outward and up; and how common the action is, which settles whether a movement with
# no return starts this action or ends the opposite one.
_ACTIONS: dict[str, tuple[dict[str, tuple[float, float]], float]] = {
    "brow raise": ({"brow_inner": (0, 1), "brow_middle": (0, 1), "brow_outer": (0, 0.8)}, 1),
    "inner brow raise": ({"brow_inner": (0, 1), "brow_middle": (0, 0.4)}, 1),
    "outer brow raise": ({"brow_inner": (0, 0.2), "brow_middle": (0, 0.8), "brow_outer": (0, 1)}, 1),
    "brow lower": ({"brow_inner": (-0.6, -0.8), "brow_middle": (-0.3, -0.45)}, 1),
    "brow knit": ({"brow_inner": (-1, 0.2), "brow_middle": (-0.4, 0)}, 0.8),
    "nose wrinkle": ({"nose_wing": (0, 1), "upper_lip": (0, 0.3), "cheek": (0, 0.3)}, 0.8),
    "cheek raise": ({"cheek": (0, 1), "nose_wing": (0, 0.3)}, 1),
    "corner pull": ({"mouth_corner": (0.7, 0.7), "cheek": (0.1, 0.1)}, 1),
    "corner stretch": ({"mouth_corner": (1, 0)}, 1),
    "corner depress": ({"mouth_corner": (0.1, -1)}, 0.6),
    "pucker": ({"mouth_corner": (-1, 0)}, 0.6),
    "upper lip raise": ({"upper_lip": (0, 1), "nose_wing": (0, 0.3)}, 0.8),
    "upper lip press": ({"upper_lip": (0, -1)}, 0.6),
    "chin raise": ({"lower_lip": (0, 0.9), "chin": (0, 1)}, 0.75),
    "jaw drop": ({"lower_lip": (0, -1), "chin": (0, -0.9)}, 1),
    "mouth left": ({"upper_lip": (0.7, 0), "lower_lip": (1, 0), "chin": (0.8, 0)}, 0.6),
    "mouth right": ({"upper_lip": (-0.7, 0), "lower_lip": (-1, 0), "chin": (-0.8, 0)}, 0.6),
}


def _pattern(moves: dict[str, tuple[float, float]], sides: tuple[str, ...]) -> torch.Tensor:
    pattern = torch.zeros(len(REGION_NAMES), 2)
    for part, (outward, up) in moves.items():
        for name in [part] if part in REGION_NAMES else [f"{side}_{part}" for side in sides]:
            pattern[REGION_NAMES.index(name)] = torch.tensor((-outward if name.startswith("right") else outward, -up))
    return pattern


_VARIANTS = [
    (f"{sides[0]} {name}" if len(sides) == 1 else name, _pattern(moves, sides), common)
    for name, (moves, common) in _ACTIONS.items()
    for sides in [("left", "right"), ("left",), ("right",)][: 1 if next(iter(moves)) in REGION_NAMES else 3]
]
ACTION_NAMES = tuple(name for name, _, _ in _VARIANTS)
PATTERNS = torch.stack([pattern for _, pattern, _ in _VARIANTS])
"""`(actions, R, 2)` in the crop's axes."""
COMMONNESS = torch.tensor([common for _, _, common in _VARIANTS])
