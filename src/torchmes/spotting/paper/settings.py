"""Settings of the paper's spotter. The defaults are its values for CAS(ME)2."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from torchmes.limits import NotNegative, Share
from torchmes.motion.states import StateRules


@dataclass(frozen=True)
class KindRules:
    """Limits for one kind of expression. None switches a limit off."""

    override_pd: NotNegative
    """T_diff, taking the paper's crop to have 100 px per pupil distance."""
    max_region_ddeg: NotNegative | None = None
    """T_max: the most that any one region's deformation degree (ddeg) may be."""
    max_ddeg: NotNegative | None = None
    """T_ddeg: the most that a movement's ddeg, summed over its regions, may be."""
    min_ddeg: NotNegative | None = None
    """What that sum must exceed."""
    max_regions: Annotated[int, Field(ge=1)] | None = None
    """How many regions a movement may engage."""
    merge_iou: Share = 0.3
    """Step 5 merges intervals whose IoU is above this."""
    longer_than_s: NotNegative | None = None
    at_most_s: NotNegative | None = None
    """Step 6 keeps durations between these two."""


@dataclass(frozen=True)
class PaperRules:
    """The `paper` section of the settings. `docs/paper.md` maps it to the paper."""

    micro: KindRules | None = KindRules(0.004, max_region_ddeg=23, max_ddeg=45, max_regions=7, at_most_s=0.5)
    macro: KindRules | None = KindRules(0.006, min_ddeg=15, longer_than_s=0.5)
    """The limits of each kind. None leaves that kind out."""
    states: StateRules = StateRules()
    smoothing_order: Annotated[int, Field(ge=0, le=6)] = 3
    """Of the Savitzky-Golay filter's polynomial."""
    peak_deviations: NotNegative = 3
    """p in Eq. 1: by how many standard deviations a peak must top the mean of its curve's peaks."""
    steps: tuple[Literal[1, 2, 3, 4, 5, 6], ...] = (1, 2, 3, 4, 5, 6)
    """Step 1 always runs."""
    level: Literal["expression", "region"] = "expression"
    """Whether step 3 judges whole movements or each region alone."""
