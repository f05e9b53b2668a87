"""The ways a face can move, after the action units of FACS. Pooling points along them averages noise away."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from torchmes.face.regions import LOWER, UPPER
from torchmes.spotting.patterns import Moves, pattern_of, sides_of


class _Action(NamedTuple):
    moves: Moves
    commonness: float
    """From 0 to 1. It settles whether a movement with no return starts this action or ends the opposite one."""
    large_pd: float = torch.inf
    """From this size on, it can be told from rest however long it lasts. Without it, only its moves can be seen."""


# Each `large_pd` lies above how far real, resting faces strayed along that action while their heads moved.
_BROW_ACTIONS = {
    "brow raise": _Action({"brow_inner": (0, 1), "brow_middle": (0, 1), "brow_outer": (0, 0.8)}, 1, 0.03),
    "inner brow raise": _Action({"brow_inner": (0, 1), "brow_middle": (0, 0.4)}, 1, 0.035),
    "outer brow raise": _Action({"brow_inner": (0, 0.2), "brow_middle": (0, 0.8), "brow_outer": (0, 1)}, 1, 0.035),
    "brow lower": _Action({"brow_inner": (-0.6, -0.8), "brow_middle": (-0.3, -0.45)}, 1, 0.03),
    "brow knit": _Action({"brow_inner": (-1, 0.2), "brow_middle": (-0.4, 0)}, 0.8),
}
_MOUTH_ACTIONS = {
    "nose wrinkle": _Action({"nose_wing": (0, 1), "upper_lip": (0, 0.3), "cheek": (0, 0.3)}, 0.8, 0.045),
    "cheek raise": _Action({"cheek": (0, 1), "nose_wing": (0, 0.3)}, 1),
    "corner pull": _Action({"mouth_corner": (0.7, 0.7), "cheek": (0.1, 0.1)}, 1, 0.045),
    "corner stretch": _Action({"mouth_corner": (1, 0)}, 1, 0.03),
    "corner depress": _Action({"mouth_corner": (0.1, -1)}, 0.6, 0.05),
    "pucker": _Action({"mouth_corner": (-1, 0)}, 0.6, 0.03),
    "upper lip raise": _Action({"upper_lip": (0, 1), "nose_wing": (0, 0.3)}, 0.8, 0.045),
    "upper lip press": _Action({"upper_lip": (0, -1)}, 0.6),
    "chin raise": _Action({"lower_lip": (0, 0.9), "chin": (0, 1)}, 0.75, 0.05),
    "jaw drop": _Action({"lower_lip": (0, -1), "chin": (0, -0.9)}, 1, 0.08),
    "mouth left": _Action({"upper_lip": (0.7, 0), "lower_lip": (1, 0), "chin": (0.8, 0)}, 0.6),
    "mouth right": _Action({"upper_lip": (-0.7, 0), "lower_lip": (-1, 0), "chin": (-0.8, 0)}, 0.6),
    "lip press": _Action({"lower_lip": (0, 1), "upper_lip": (0, -0.6)}, 0.6),
    "lips part": _Action({"lower_lip": (0, -1), "upper_lip": (0, 0.4)}, 0.8),
}
_LID_ACTIONS = {
    "upper lid raise": _Action({"upper_lid": (0, 1)}, 0.8, 0.008),
    "lid tighten": _Action({"lower_lid": (0, 1)}, 0.8, 0.008),
}


@dataclass(frozen=True, eq=False)
class Zone:
    """Points that move together, and are spotted apart from all others. It has Q points and A actions."""

    half: int
    """Which of `HALVES` it lies in."""
    points: list[int]
    """Indices into `POINT_NAMES`."""
    names: tuple[str, ...]
    """Of its actions. One that has sides comes for both, for the left and for the right."""
    patterns: Tensor
    """`(A, Q, 2)` in the crop's axes."""
    commonness: Tensor
    """`(A,)`: from 0 to 1, how usual each action is."""
    large_pd: Tensor
    """`(A,)`: from which size on each action can be told from rest; infinite if it cannot."""

    @cached_property
    def spread(self) -> Tensor:
        """`(A,)`: the summed squares of each pattern, which grows with the points that an action moves."""
        return self.patterns.square().sum((1, 2))

    @cached_property
    def projection(self) -> Tensor:
        """`(2 Q, A)`: the matrix of `along_actions`."""
        return self.patterns.flatten(1).T / self.spread

    def along_actions(self, vectors: Tensor) -> Tensor:
        """`(..., A)`: how much of each action the `(..., Q, 2)` movements of its points, `vectors`, hold."""
        return vectors.flatten(-2) @ self.projection.to(vectors)


_ONE_SIDED_FACTOR = 1.5  # of `large_pd`: errors of the head's pose cancel between two sides, and not in one


def _zone(half: int, actions: Mapping[str, _Action]) -> Zone:
    names, patterns, commonness, large_pd = [], [], [], []
    for name, action in actions.items():
        for side in sides_of(action.moves):
            names.append(f"{side} {name}".strip())
            patterns.append(pattern_of(action.moves, side))
            commonness.append(action.commonness)
            large_pd.append(action.large_pd * (_ONE_SIDED_FACTOR if side else 1))
    stacked = torch.stack(patterns)
    is_moved = stacked.any(2).any(0)
    points = is_moved.nonzero()[:, 0].tolist()
    return Zone(half, points, tuple(names), stacked[:, points], torch.tensor(commonness), torch.tensor(large_pd))


BROW_ZONE, MOUTH_ZONE, LID_ZONE = ZONES = (
    _zone(UPPER, _BROW_ACTIONS),
    _zone(LOWER, _MOUTH_ACTIONS),
    _zone(UPPER, _LID_ACTIONS),
)
ACTION_NAMES = tuple(name for zone in ZONES for name in zone.names)
"""The columns of the `actions` feature."""
