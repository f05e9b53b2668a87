"""Naming a movement by the action units of FACS. These are estimates from how the skin moved, not a coder's codes."""

from functools import lru_cache
from itertools import compress

import torch
from torch import Tensor

from torchmes.action_units import ActionUnit, format_units
from torchmes.face.regions import CHEEKS, HALF_POINTS, LOWER, POINT_NAMES
from torchmes.spotting.patterns import Moves, pattern_of, sides_of

_Units = list[tuple[int, Moves]]
# What each unit does to the skin, outward and up: its muscle's pull after the FACS manual, and what that drags along.
_BROW_UNITS: _Units = [
    (1, {"brow_inner": (-0.1, 1), "brow_middle": (0, 0.5)}),
    (2, {"brow_middle": (0, 0.6), "brow_outer": (0, 1)}),
    (4, {"brow_inner": (-0.6, -0.8), "brow_middle": (-0.3, -0.45)}),
]
_LID_UNITS: _Units = [(5, {"upper_lid": (0, 1)}), (7, {"lower_lid": (0, 1), "upper_lid": (0, -0.2)})]
_MOUTH_UNITS: _Units = [
    (6, {"cheek": (0, 1), "nose_wing": (0, 0.3)}),
    (9, {"nose_wing": (0, 1), "cheek": (0, 0.4), "upper_lip": (0, 0.3)}),
    # The head is followed partly by the nose, so when all of that rises, the mouth seems to sink.
    (9, {"nose_wing": (0, 1), "cheek": (0, 0.2), "mouth_corner": (0, -0.7), "lower_lip": (0, -1), "chin": (0, -1)}),
    (10, {"upper_lip": (0, 1), "nose_wing": (0, 0.35), "mouth_corner": (0, 0.2)}),
    (12, {"mouth_corner": (0.65, 0.75), "cheek": (0.2, 0.2), "nose_wing": (0.1, 0.1), "upper_lip": (0, 0.2)}),
    # With closed lips, a smile lifts the whole mouth.
    (
        12,
        {
            "mouth_corner": (0.5, 0.85),
            "cheek": (0.2, 0.3),
            "upper_lip": (0, 0.3),
            "lower_lip": (0, 0.6),
            "chin": (0, 0.45),
        },
    ),
    (14, {"mouth_corner": (1, 0.1)}),
    (15, {"mouth_corner": (0.1, -1), "lower_lip": (0, -0.25), "upper_lip": (0, -0.15)}),
    # Pulled far down, the corners also come closer.
    (15, {"mouth_corner": (-0.45, -0.9), "lower_lip": (0, -0.3)}),
    (17, {"chin": (0, 1), "lower_lip": (0, 0.9), "mouth_corner": (0, 0.15)}),
    (18, {"mouth_corner": (-1, 0), "cheek": (-0.2, 0)}),
    # Lips that are pushed far out also rise.
    (18, {"mouth_corner": (-0.7, 0.6), "upper_lip": (0, 0.6), "lower_lip": (0, 0.5), "chin": (0, 0.4)}),
    (20, {"mouth_corner": (0.9, -0.45)}),
    (24, {"lower_lip": (0, 1), "upper_lip": (0, -0.7), "chin": (0, 0.3)}),
    (25, {"lower_lip": (0, -1), "upper_lip": (0, 0.4), "chin": (0, -0.3)}),
    (26, {"chin": (0, -1), "lower_lip": (0, -1), "mouth_corner": (-0.05, -0.3)}),
]
_CORNER_UNITS = 12, 14, 15, 18, 20  # those that pull a corner of the mouth
_MOST_UNITS = 3  # per zone
_LEAST_SHARE = 0.1  # of a zone's squared movement, which a unit must explain: a third of its size
_ONE_SIDED_HANDICAP = 0.85  # few faces move evenly, so a side is named only where it moves three times as far
_PLAIN_PD = 0.04  # about 2.5 mm
_UPPER_LIP, _LOWER_LIP = POINT_NAMES.index("upper_lip"), POINT_NAMES.index("lower_lip")


def _pulls_corner(unit: ActionUnit, side: str) -> bool:
    return unit.number in _CORNER_UNITS and unit.side in ("", side)


class _Dictionary:
    """One zone's units, each for both sides and for either."""

    def __init__(self, units: _Units) -> None:
        self.units = [ActionUnit(number, side) for number, moves in units for side in sides_of(moves)]
        patterns = torch.stack([pattern_of(moves, side) for _, moves in units for side in sides_of(moves)])
        self.points = patterns.any(2).any(0)
        self.patterns = torch.nn.functional.normalize(patterns[:, self.points].flatten(1), dim=1)
        # A corner of the mouth goes one way, so units that pull the same corner are rivals.
        pulls = torch.tensor([[_pulls_corner(unit, side) for side in ("left", "right")] for unit in self.units]).float()
        self.rivals = pulls @ pulls.T
        self.handicap = torch.tensor([_ONE_SIDED_HANDICAP if unit.side else 1 for unit in self.units])

    def explaining(self, vectors: Tensor) -> Tensor:
        """`(N, units)` bool: the units in `(N, P, 2)` `vectors`.

        This is matching pursuit: take the unit that explains most, and go on with what is left.
        """
        left = vectors[:, self.points].flatten(1)
        least = _LEAST_SHARE * left.square().sum(1, keepdim=True)
        chosen = torch.zeros(len(left), len(self.units), dtype=torch.bool)
        for _ in range(_MOST_UNITS):
            has_chosen_rival = chosen.float() @ self.rivals > 0
            amounts = (left @ self.patterns.T).masked_fill(has_chosen_rival, 0)
            best = (amounts * self.handicap).argmax(1, keepdim=True)
            amount = amounts.gather(1, best).clamp_min(0)
            chosen |= torch.zeros_like(chosen).scatter_(1, best, amount.square() > least)
            left = left - amount * self.patterns[best[:, 0]]
        return chosen


_DICTIONARIES = [_Dictionary(units) for units in (_BROW_UNITS, _LID_UNITS, _MOUTH_UNITS)]
_ALL_UNITS = [*(unit for zone in _DICTIONARIES for unit in zone.units), ActionUnit(25), ActionUnit(6)]


def action_units_of(vectors: Tensor) -> list[str]:
    """The text of the `action_units` column.

    Args:
        vectors: `(N, P, 2)`: how each of `POINT_NAMES` moved, in pupil distances.

    >>> smirk = pattern_of({"mouth_corner": (0.02, 0.02)}, "left") + pattern_of({"brow_inner": (0, 0.01)})
    >>> action_units_of(smirk[None])
    ['AU1 L12']
    """
    vectors = vectors.to("cpu", copy=True)
    # No unit moves the whole mouth sideways; an error in the head's turn does.
    vectors[:, HALF_POINTS[LOWER], 0] -= vectors[:, [_UPPER_LIP, _LOWER_LIP], 0].mean(1, keepdim=True)
    parted = vectors[:, _LOWER_LIP, 1] - vectors[:, _UPPER_LIP, 1] > _PLAIN_PD
    cheeks_up = -vectors[:, CHEEKS, 1].mean(1) > _PLAIN_PD
    # A larger unit may explain these two away, so they are named whenever they are plain to see.
    by_zone = [dictionary.explaining(vectors) for dictionary in _DICTIONARIES]
    present = torch.cat((*by_zone, parted[:, None], cheeks_up[:, None]), dim=1)
    return [_text_of(row.tobytes()) for row in present.numpy()]


@lru_cache(maxsize=4096)  # few combinations occur, and each many times
def _text_of(present: bytes) -> str:
    return format_units(compress(_ALL_UNITS, present))
