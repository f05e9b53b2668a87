"""The settings that `Motion` depends on."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from torchmes.face.settings import Alignment, Pixelmatch

FlowName = Literal["tvl1", "tvl1-reference", "raft", "opencv"]
_Lag = Annotated[float, Field(gt=0, le=2)]


@dataclass(frozen=True)
class Extraction:
    alignment: Alignment = "landmarks"
    pixelmatch: Pixelmatch = Pixelmatch()
    face: Annotated[int, Field(ge=1)] | None = None
    """Follow the n-th face from the picture's left. Without it, the largest."""
    analysis_hz: Annotated[float, Field(ge=12)] | None = 30
    """Faster video is analysed at about this rate. Without it, at every frame."""
    micro_lag_s: _Lag = 7 / 30
    macro_lag_s: _Lag | None = 18 / 30
    """Without it, only the short lag is taken."""
    coprime_lags: bool = True
    """Shorten the long lag until the two share no factor, which displacement needs to be exact."""
    even_light: bool = True
    """Divide crops by their local brightness, against flicker."""
    flow: FlowName = "tvl1"
    raft_weights: Path | None = None

    def lags(self, rate_hz: float) -> tuple[int, ...]:
        """The lags in rows.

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
