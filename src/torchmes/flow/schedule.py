"""What the TV-L1 solver does at each pyramid level."""

from dataclasses import dataclass

MIN_LEVEL_PX = 16
"""A pyramid ends before a side gets shorter than this, as OpenCV's does."""
TAU = 0.25
"""Time step of the dual update; the largest that is stable."""


@dataclass(frozen=True)
class Level:
    """Work at one pyramid level. Names follow Zach, Pock and Bischof (2007); grey levels run from 0 to 255."""

    warps: int
    """How often the second image is warped by the flow so far, and the problem linearised again."""
    iterations: int
    """Per warp."""
    data_weight: float
    """The paper's lambda. More follows the pixels more closely, and less gives smoother flow."""
    theta: float
    """How far the flow that fits the pixels may lie from the smooth flow."""


@dataclass(frozen=True)
class Schedule:
    """A pyramid and its work. `levels` starts at full size; its last entry serves all coarser levels."""

    levels: tuple[Level, ...]
    max_levels: int
    scale_step: float
    """Each level's size, as a share of the one before."""
    like_opencv: bool = False
    """Warp gradients with the image, filter the flow with a median and stop each warp early, as OpenCV does."""

    def level(self, depth: int) -> Level:
        """The work at a `depth` of the pyramid, where 0 is full size."""
        return self.levels[min(depth, len(self.levels) - 1)]


REFERENCE = Schedule(levels=(Level(5, 300, 0.15, 0.3),), max_levels=5, scale_step=0.8, like_opencv=True)
"""OpenCV's DualTVL1 defaults. Early stopping makes the host wait for the device."""

TUNED = Schedule(
    levels=(Level(2, 30, 0.13, 0.22), Level(2, 25, 0.15, 0.3), Level(3, 25, 0.2, 0.3)), max_levels=5, scale_step=0.5
)
"""The default: a fixed amount of work, so the host never waits for the device."""
