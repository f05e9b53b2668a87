"""`Intensity`: what the method finds in one sequence."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from torchmes.errors import InputError

_FAST_SHARE = 0.4  # of the derivative's highest peak, above which a movement is listed; chosen on scripted sequences


@dataclass(frozen=True, eq=False, repr=False)
class Intensity:
    """One sequence's result. Of its T rows, V were usable; the others had no face, or were tracking errors.

    Lengths are in radii. A radius is the RMS distance of the face's points from their centre.
    """

    length: int
    """T."""
    rows: Tensor
    """`(V,)`: which rows were usable."""
    response: Tensor
    """`(V,)`: the intensity, from 0 to 1 (Eq. 6)."""
    approximation: Tensor
    """`(V,)`: the course by which the points were weighted. It is the box of Eq. 1, or the one that was given."""
    derivative: Tensor
    """`(V,)`: how fast the active points move, in radii per row (Eq. 2)."""
    points: Tensor
    """`(V, N, d)`, without head motion."""
    weights: Tensor
    """`(N,)` from 0 to 1: how well each point follows the approximation (Eq. 5)."""
    rise: int | None
    """The row of the transition into the expression; None if the sequence starts in it."""
    fall: int | None
    """The row of the transition out of it; None if the sequence ends in it."""
    size: float
    """How far the weighted points move. The response spans 0 to 1 however small this is."""
    frame_errors: int
    """How many frames were left out as tracking errors."""

    def __repr__(self) -> str:
        return f"Intensity({len(self.rows)} of {self.length} rows, rise {self.rise}, fall {self.fall})"

    def spread(self, values: Tensor) -> Tensor:
        """`(T,)`: the `(V,)` `values` of the usable rows, with NaN in the others."""
        return values.new_full((self.length,), torch.nan).index_copy_(0, self.rows, values)

    @property
    def curve(self) -> Tensor:
        """`(T,)`: the intensity of every row, with NaN where it was not usable."""
        return self.spread(self.response)

    @property
    def shape(self) -> str:
        """`box` for a rise and a fall, `rise` or `fall` for one of them alone, and `flat` for neither."""
        if self.rise is None:
            return "flat" if self.fall is None else "fall"
        return "rise" if self.fall is None else "box"

    def transitions(self) -> dict[int, str]:
        """By row: the `rise`, the `fall`, and the peak of each `other` stretch of fast movement."""
        chosen = {row: role for row, role in ((self.rise, "rise"), (self.fall, "fall")) if row is not None}
        rows = self.rows.tolist()
        speed = self.derivative.cpu().numpy()
        is_fast = speed > _FAST_SHARE * speed.max(initial=0)
        stretches = np.flatnonzero(np.diff(is_fast, prepend=False, append=False)).reshape(-1, 2)
        roles = dict(chosen)
        for start, stop in stretches:
            if not any(rows[start] <= row <= rows[stop - 1] for row in chosen):
                roles[rows[start + speed[start:stop].argmax()]] = "other"
        return dict(sorted(roles.items()))


def check_alike(found: Sequence[Intensity], use: str) -> None:
    """Refuse unless all of `found` show a face with the same points. `use` names what needs that, for the message."""
    if not found or not all(len(one.rows) for one in found):
        raise InputError(f"{use} needs sequences that each show a face")
    kinds = sorted({f"{one.points.shape[1]} points in {one.points.shape[2]}D" for one in found})
    if len(kinds) > 1:
        raise InputError(f"{use} needs the same points in all sequences, not {' and '.join(kinds)}; --2d drops depth")
