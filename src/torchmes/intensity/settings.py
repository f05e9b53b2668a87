"""Settings of the method and of its uses. A radius is the RMS distance of a face's points from their centre."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, with_config

from torchmes.limits import Positive, Share

Shape = Literal["auto", "box", "rise", "fall"]


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class IntensitySettings:
    remove_head: bool = True
    frame_error_radii: Positive | None = 0.02
    """A frame whose steady points are this much further off than in the frames around it is left out."""
    despike: bool = True
    """A median over three frames of each point's response."""
    derivative_s: Annotated[float, Field(gt=0, le=1)] = 0.06
    """The sigma of the Gaussian whose derivative is the kernel."""
    active_share: Share = 0.12
    """Of the points, in Eq. 2's median. The paper has 1."""
    shape: Shape = "auto"
    kept_share: Share = 0.25
    """Of the weights, in Eq. 6. The paper has 1, and 0.25 for action units."""
    trapezoid_ramp_s: Positive = 0.4
    transition_frames: Annotated[int, Field(ge=2, le=300)] = 30
    """The length of an aligned sequence."""
    clusters: Annotated[int, Field(ge=1, le=20)] = 3
