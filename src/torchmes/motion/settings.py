"""The settings that `Motion` depends on."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Final, Literal

from pydantic import BeforeValidator, Field, PlainSerializer

from torchmes.face.regions import MESH_POINTS, REGION_NAMES, REGIONS, Region
from torchmes.face.settings import Alignment, Pixelmatch

OWN_FLOW = "own"
"""The name under which a user's flow function is recorded."""
FlowName = Literal["tvl1", "tvl1-reference", "raft", "opencv", "own"]
ALL_FACES: Final = "all"
"""As `Extraction.face`, it gives each person a `Motion` of their own."""
MAX_OWN_REGIONS = 128
_LONGEST_LAG_S = 2  # flow between frames that lie further apart is seldom right
_Lag = Annotated[float, Field(gt=0, le=_LONGEST_LAG_S)]


def _face_from(given: Any) -> Any:
    is_number = str(given).isdecimal() and int(given) >= 1
    if not is_number and given != ALL_FACES:
        raise ValueError(f"expected a number from 1, or {ALL_FACES}")
    return given


def _regions_from(given: Any) -> Any:
    expected = f"expected a list of face mesh points (0 to {MESH_POINTS - 1}) by name, such as {{'forehead': [151]}}"
    if isinstance(given, tuple) and all(isinstance(region, Region) for region in given):
        return given
    if not isinstance(given, Mapping):
        raise ValueError(expected)
    if len(given) > MAX_OWN_REGIONS:
        raise ValueError(f"at most {MAX_OWN_REGIONS} regions are supported")
    for name, points in given.items():
        listed = points.tolist() if hasattr(points, "tolist") else points
        is_list = isinstance(listed, list | tuple | range) and len(listed) > 0
        if not is_list or not all(point in range(MESH_POINTS) for point in listed):
            raise ValueError(f"region {name!r}: {expected}")
    return tuple(Region(name, tuple(map(int, points))) for name, points in given.items())


def _regions_by_name(regions: tuple[Region, ...]) -> dict[str, list[int]]:
    return {region.name: list(region.points) for region in regions}


_Face = Annotated[int | Literal["all"], BeforeValidator(_face_from)]
# A tuple, as settings are hashed; but users write, and files hold, a mapping.
_Regions = Annotated[tuple[Region, ...], BeforeValidator(_regions_from), PlainSerializer(_regions_by_name)]


@dataclass(frozen=True)
class Extraction:
    """How a video becomes `Motion`. A change to any of these computes flow again."""

    alignment: Alignment = "landmarks"
    """What places each frame's crop: the face mesh, the paper's pixelmatch, or nothing."""
    pixelmatch: Pixelmatch = Pixelmatch()
    """The settings of that alignment."""
    face: _Face | None = None
    """Follow the n-th face from the picture's left, or `all` faces. Without it, the largest."""
    analysis_hz: Annotated[float, Field(ge=12)] | None = 30
    """Faster video is analysed at about this rate. Without it, at every frame."""
    micro_lag_s: _Lag = 7 / 30
    """The short lag. Both defaults are the M-pattern paper's k for CAS(ME)2, which has 30 frames/s."""
    macro_lag_s: _Lag | None = 18 / 30
    """Without it, only the short lag is taken."""
    coprime_lags: bool = True
    """Shorten the long lag until the two share no factor, which displacement needs to be exact."""
    even_light: bool = True
    """Divide crops by their local brightness, against flicker."""
    flow: FlowName = "tvl1"
    """The method of optical flow."""
    raft_weights: Path | None = None
    """For `flow="raft"`: a file of weights, in place of torchvision's download."""
    regions: _Regions = ()
    """The user's own. One that has a name from `REGION_NAMES` moves that region; any other is measured as well."""

    @property
    def placed_regions(self) -> tuple[Region, ...]:
        """The 18 of `REGION_NAMES`, where the user has put them."""
        moved = {region.name: region for region in self.regions}
        return tuple(moved.get(region.name, region) for region in REGIONS)

    @property
    def added_regions(self) -> tuple[Region, ...]:
        """The user's regions beyond those."""
        return tuple(region for region in self.regions if region.name not in REGION_NAMES)

    def lags(self, rate_hz: float) -> tuple[int, ...]:
        """The lags in rows, for a video that is analysed at `rate_hz`.

        >>> [Extraction().lags(rate) for rate in (12, 25, 30)]
        [(3, 7), (6, 13), (7, 18)]
        """
        short = max(1, round(self.micro_lag_s * rate_hz))
        if self.macro_lag_s is None:
            return (short,)
        long = max(1, round(self.macro_lag_s * rate_hz))
        while self.coprime_lags and math.gcd(short, long) > 1:
            long -= 1
        return short, long
