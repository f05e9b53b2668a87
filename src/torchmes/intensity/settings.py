"""Settings of the method and of its uses. A radius is the RMS distance of a face's points from their centre."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import ConfigDict, Field, with_config

from torchmes.limits import Positive, Share

Shape = Literal["auto", "box", "rise", "fall"]


@with_config(ConfigDict(extra="forbid"))
@dataclass(frozen=True)
class IntensitySettings:
    """Defaults that are not the paper's were chosen on scripted sequences."""

    remove_head: bool = True
    """Whether the head's translation, rotation and scale are removed first."""
    frame_error_radii: Positive | None = 0.02
    """A frame whose steady points are this much further off than in the frames around it is left out."""
    despike: bool = True
    """Whether to take a median over three frames of each point's response."""
    derivative_s: Annotated[float, Field(gt=0, le=1)] = 0.06
    """The sigma of the Gaussian by which the points' speed is smoothed."""
    active_share: Share = 0.12
    """The share of the points whose speed shows the transitions (Eq. 2). The paper has 1."""
    shape: Shape = "auto"
    """Which transitions to look for: a rise and a fall, which make a `box`, or one of them alone."""
    kept_share: Share = 0.25
    """The share of the points, by weight, in the curve (Eq. 6). The paper has 1, and 0.25 for action units."""
    trapezoid_ramp_s: Positive = 0.4
    """How long each ramp of the trapezoid lasts, which `--truth trapezoid` scores against."""
    transition_frames: Annotated[int, Field(ge=2, le=300)] = 30
    """The length of an aligned sequence."""
    clusters: Annotated[int, Field(ge=1, le=20)] = 3
    """How many subclusters each emotion gets."""
