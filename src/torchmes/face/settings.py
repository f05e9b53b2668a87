"""Settings of alignment."""

from dataclasses import dataclass
from typing import Literal

from torchmes.limits import Positive, Share

Alignment = Literal["landmarks", "pixelmatch", "none"]


@dataclass(frozen=True)
class Pixelmatch:
    """Settings of the paper's Algorithms 1 and 2."""

    threshold: Share = 0.05
    min_mismatch: Share = 0.001
    """M_min, as a share of the matching box."""
    max_mismatch: Share = 0.08
    """M_max."""
    delay_s: Positive = 1 / 3
    """T_du."""
