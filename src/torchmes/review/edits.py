"""Applying what a page asks for to an answer that another tab may have changed since."""

import re
from collections.abc import Mapping
from typing import Any

from torchmes.action_units import format_units, parse_units
from torchmes.errors import InputError, TorchmesError
from torchmes.review.answers import MARKS, Answer

# The frames change together, as a mixture of two tabs' marks could be out of order.
_EDITABLE = (("verdict",), ("kind",), MARKS, ("emotion",), ("intensity",), ("action_units",))
_UNIT_SEPARATORS = re.compile(r"[\s,;+]+")
_UNIT = re.compile(r"(AU)?[LR]?[1-9]\d?", re.IGNORECASE)  # FACS numbers have at most two digits


class ConflictError(TorchmesError):
    """An edit would undo what another tab has saved."""

    def __init__(self) -> None:
        super().__init__("This event was changed in another tab, and is now shown as that saved it.")


def edited(stored: Answer | None, seen: Mapping[str, Any], wanted: Answer | None) -> Answer | None:
    """The answer to store: `stored`, with the changes that lead from `seen` to `wanted`.

    Args:
        stored: What is on disk, if anything.
        seen: The fields that the page showed when the key was pressed.
        wanted: What the page makes of them. None takes the answer back.

    Raises:
        ConflictError: If that would replace something that the page has not shown.
    """
    if stored is None:
        return wanted
    changes: dict[str, Any] = {}
    for names in _EDITABLE:
        on_disk = {name: getattr(stored, name) for name in names}
        on_page = {name: seen.get(name) for name in names}
        asked = {name: getattr(wanted, name) for name in names} if wanted else {}
        # Every key gives a verdict, even if it is the one that the page showed already.
        if asked == on_page and "verdict" not in names:
            continue
        if on_disk not in (on_page, asked):
            raise ConflictError
        changes |= asked
    return stored.model_copy(update=changes) if wanted else None


def coded_units(text: str) -> str:
    """Action units as a coder types them, in the form of the `action_units` column.

    Args:
        text: Numbers, each with `AU`, `L` or `R` before it if need be.

    >>> coded_units("12+6, l14"), coded_units(" ")
    ('AU6 AU12 L14', '')
    """
    for word in _UNIT_SEPARATORS.split(text):
        if word and not _UNIT.fullmatch(word):
            raise InputError(f"{word!r} is not an action unit; write them as in 1 2 L12")
    return format_units(parse_units(text))
