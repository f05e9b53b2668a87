"""FACS action units: their names, and the text of the `action_units` column, such as `AU1 AU2 L12`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

UNIT_NAMES = {
    1: "inner brow raiser",
    2: "outer brow raiser",
    4: "brow lowerer",
    5: "upper lid raiser",
    6: "cheek raiser",
    7: "lid tightener",
    9: "nose wrinkler",
    10: "upper lip raiser",
    12: "lip corner puller",
    14: "dimpler",
    15: "lip corner depressor",
    17: "chin raiser",
    18: "lip pucker",
    20: "lip stretcher",
    24: "lip pressor",
    25: "lips part",
    26: "jaw drop",
    # Only blendshape logs have the rest.
    23: "lip tightener",
    28: "lip suck",
}
"""By number, as the Facial Action Coding System (Ekman and Friesen) calls them."""

_PREFIXES = {"": "AU", "left": "L", "right": "R"}
_SIDES = {"L": "left", "R": "right"}
# Datasets also write a bare number, a side after AU, and an intensity letter after the number.
_UNIT = re.compile(r"(?:(?<![A-Z])(?:AU)?([LR]))?(\d+)")


class ActionUnit(NamedTuple):
    """One unit, on one side of the face or on both."""

    number: int
    side: str = ""
    """The person's own `left` or `right`; blank for both."""

    @property
    def code(self) -> str:
        """As the column has it: `AU12`, `L12` or `R12`."""
        return f"{_PREFIXES[self.side]}{self.number}"

    @property
    def in_words(self) -> str:
        """Its code, then its name if that is known.

        >>> ActionUnit(12).in_words, ActionUnit(14, "left").in_words, ActionUnit(99).in_words
        ('AU12 lip corner puller', 'L14 left dimpler', 'AU99')
        """
        if self.number not in UNIT_NAMES:
            return self.code
        words = (self.code, self.side, UNIT_NAMES[self.number])
        return " ".join(word for word in words if word)


def format_units(units: Iterable[ActionUnit]) -> str:
    """The column's text, in order of number. A unit that is there on both sides is written once, without a side.

    Args:
        units: In any order, with repeats or without.

    >>> format_units([ActionUnit(12, "left"), ActionUnit(2, "left"), ActionUnit(2, "right"), ActionUnit(1)])
    'AU1 AU2 L12'
    """
    sides: dict[int, str] = {}
    for number, side in units:
        agrees = sides.get(number, side) == side
        sides[number] = side if agrees else ""
    return " ".join(ActionUnit(number, sides[number]).code for number in sorted(sides))


def parse_units(text: str) -> list[ActionUnit]:
    """The units that a text names, in its order.

    Args:
        text: As the column has it, or as datasets write it.

    >>> [unit.code for unit in parse_units("AU1 R12")], [unit.code for unit in parse_units("4+L14B")], parse_units("")
    (['AU1', 'R12'], ['AU4', 'L14'], [])
    """
    return [ActionUnit(int(number), _SIDES.get(letter, "")) for letter, number in _UNIT.findall(text.upper())]


def units_in_words(text: str) -> str:
    """Each unit with its name.

    Args:
        text: As the column has it.

    >>> units_in_words("AU6 R12")
    'AU6 cheek raiser, R12 right lip corner puller'
    """
    return ", ".join(unit.in_words for unit in parse_units(text))
