"""Settings of alignment."""

from dataclasses import dataclass
from typing import Literal

from torchmes.limits import Positive, Share

Alignment = Literal["landmarks", "pixelmatch", "none"]


@dataclass(frozen=True)
class Pixelmatch:
    """Settings of the paper's Algorithms 1 and 2."""

    threshold: Share = 0.05
    """The distance in colour at which two pixels differ, from 0 to 1. The paper gives no value."""
    min_mismatch: Share = 0.001
    """M_min: the box stays put if a smaller share of its pixels differs from the reference."""
    max_mismatch: Share = 0.08
    """M_max: the reference is renewed at once if a larger share differs."""
    delay_s: Positive = 1 / 3
    """T_du: for how long the box may move before the reference is renewed."""
