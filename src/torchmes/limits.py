"""Ranges of settings, which `config.load` enforces, and the check of a frame rate that the user gives."""

import math
from typing import Annotated

from pydantic import Field

from torchmes.errors import SettingsError

Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
NotNegative = Annotated[float, Field(ge=0, allow_inf_nan=False)]


def checked_fps(fps: float | None) -> float | None:
    """The user's `fps` as a float, or None if none was given."""
    if fps is None:
        return None
    if not 0 < fps < math.inf:
        raise SettingsError(f"fps is {fps}, but must be above 0")
    return float(fps)
