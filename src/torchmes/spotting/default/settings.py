"""Settings of the default spotter."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from torchmes.limits import Positive


@dataclass(frozen=True)
class DefaultRules:
    """The `default` section of the settings. `docs/spotting.md` describes the steps that they govern."""

    sensitivity: Annotated[float, Field(ge=0.1, le=4)] = 1.0
    """Events need a score of 1 / sensitivity, so a higher value finds fainter ones, and more false alarms."""
    longest_micro_s: Positive = 0.6
    """The field's 0.5 s, and the 0.1 s by which onset and offset may be off."""
    largest_micro_pd: Positive = 0.04
    """A larger movement is macro, however quick."""
    longest_hold_s: Positive = 60
    """How far apart a movement and its return may be."""
    longest_cut_off_s: Positive = 60
    """A movement with no return this near the end lasts until the end. Further away, only its rise is reported."""
