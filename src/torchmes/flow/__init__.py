"""Optical flow: `(B, 2, H, W)`, dx then dy, in pixels, with `a(x) = b(x + flow)`."""

from torchmes.flow.schedule import REFERENCE, TUNED, Level, Schedule
from torchmes.flow.solver import tvl1

__all__ = ["REFERENCE", "TUNED", "Level", "Schedule", "tvl1"]
