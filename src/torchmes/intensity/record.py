"""`Intensity`: what the method finds in one sequence."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from torchmes.errors import InputError
from torchmes.signal.ragged import Ragged

_STRONG_SHARE = 0.4  # of the derivative's highest peak


@dataclass(frozen=True, eq=False, repr=False)
class Intensity:
    """Of a sequence's T rows, V were usable. `spread` puts values of those back among all rows."""

    length: int
    rows: Tensor
    """`(V,)`"""
    response: Tensor
    """`(V,)`: Eq. 6, from 0 to 1."""
    approximation: Tensor
    """`(V,)`: Eq. 1, or the one that was given."""
    derivative: Tensor
    """`(V,)`: Eq. 2."""
    points: Tensor
    """`(V, N, d)` without head motion, in radii."""
    weights: Tensor
    """`(N,)`: Eq. 5."""
    rise: int | None
    """The row of the transition into the expression; None if the sequence starts in it."""
    fall: int | None
    size: float
    """How far the weighted points move, in radii. The response spans 0 to 1 however small this is."""
    frame_errors: int
    """How many frames were left out as tracking errors."""

    def __repr__(self) -> str:
        return f"Intensity({len(self.rows)} of {self.length} rows, rise {self.rise}, fall {self.fall})"

    def spread(self, values: Tensor) -> Tensor:
        """`(V,)` to `(T,)`, with NaN in the rows that were not usable."""
        return values.new_full((self.length,), torch.nan).index_copy_(0, self.rows, values)

    @property
    def curve(self) -> Tensor:
        """`(T,)`: the intensity."""
        return self.spread(self.response)

    @property
    def shape(self) -> str:
        return {(True, True): "box", (True, False): "rise", (False, True): "fall", (False, False): "flat"}[
            self.rise is not None, self.fall is not None
        ]

    def transitions(self) -> dict[int, str]:
        """By row: the `rise`, the `fall`, and the peak of each `other` stretch of fast movement."""
        chosen = {row: role for row, role in ((self.rise, "rise"), (self.fall, "fall")) if row is not None}
        fast, found = self.derivative > _STRONG_SHARE * self.derivative.max(), dict(chosen)
        runs = Ragged.of_runs(fast)
        for start, end in torch.stack((runs.starts, runs.ends), 1)[fast[runs.starts]].tolist():
            if not any(self.rows[start] <= row <= self.rows[end] for row in chosen):
                found[int(self.rows[start + self.derivative[start : end + 1].argmax()])] = "other"
        return dict(sorted(found.items()))


def check_alike(found: Sequence[Intensity], use: str) -> None:
    if not found or not all(len(one.rows) for one in found):
        raise InputError(f"{use} needs sequences that each show a face")
    if len(kinds := sorted({"{} points in {}D".format(*one.points.shape[1:]) for one in found})) > 1:
        raise InputError(f"{use} needs the same points in all sequences, not {' and '.join(kinds)}; --2d drops depth")
