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
    """T_max."""
    max_ddeg: NotNegative | None = None
    """T_ddeg."""
    min_ddeg: NotNegative | None = None
    max_regions: Annotated[int, Field(ge=1)] | None = None
    merge_iou: Share = 0.3
    longer_than_s: NotNegative | None = None
    at_most_s: NotNegative | None = None


@dataclass(frozen=True)
class PaperRules:
    micro: KindRules | None = KindRules(0.004, max_region_ddeg=23, max_ddeg=45, max_regions=7, at_most_s=0.5)
    macro: KindRules | None = KindRules(0.006, min_ddeg=15, longer_than_s=0.5)
    states: StateRules = StateRules()
    smoothing_order: Annotated[int, Field(ge=0, le=6)] = 3
    peak_deviations: NotNegative = 3
    """p in Eq. 1."""
    steps: tuple[Literal[1, 2, 3, 4, 5, 6], ...] = (1, 2, 3, 4, 5, 6)
    """Step 1 always runs."""
    level: Literal["expression", "region"] = "expression"
    """Whether step 3 judges whole movements or each region alone."""
