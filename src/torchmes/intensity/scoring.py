"""Scoring a curve against a truth (Section 3.2), and the truths that the paper assumes."""

from collections.abc import Sequence

import torch
from torch import Tensor

from torchmes.intensity.padding import batches, padded
from torchmes.intensity.record import Intensity

METRICS = ("mae", "pcc", "icc")
MAE_SCALE = 10
PUBLISHED_BU4DFE = {
    "OR": (4.7803, 0.5306, 0.0850),
    "Rankboost": (5.3637, 0.4067, 0.2390),
    "OSVR-L1": (2.5736, 0.5393, 0.4808),
    "OSVR-L2": (2.2424, 0.5453, 0.5025),
    "Awiszus et al., 120 sequences": (1.354, 0.9354, 0.9013),
    "Awiszus et al., 606 sequences": (1.476, 0.9125, 0.8765),
}
"""The paper's Table 1, against the triangle."""


def agreement(curves: Sequence[Tensor], truths: Sequence[Tensor]) -> Tensor:
    """`(S, 3)`: the MAE on a scale of 0 to 10, Pearson's r and ICC(3,1) of curves from 0 to 1. NaN is left out.

    >>> agreement([torch.tensor([0, 0.5, 0])], [torch.tensor([0, 1.0, 0])]).round(decimals=2)
    tensor([[1.6700, 1.0000, 0.8000]])
    """
    scores = curves[0].new_empty(len(curves), len(METRICS))
    for places in batches([curve.shape for curve in curves], scores.device):
        x, y = (padded([part[place].to(scores) for place in places]) for part in (curves, truths))
        x, y = x + 0 * y, y + 0 * x
        error = MAE_SCALE * (x - y).abs().nanmean(1)
        x, y = x - x.nanmean(1, keepdim=True), y - y.nanmean(1, keepdim=True)
        xy, xx, yy = (x * y).nansum(1), x.square().nansum(1), y.square().nansum(1)
        scores[places] = torch.stack((error, xy / (xx * yy).sqrt(), 2 * xy / (xx + yy)), 1)
    return scores


def triangle(found: Intensity) -> Tensor:
    """`(V,)`: from 0 at the ends to 1 halfway between the transitions, or at the end that is in the expression."""
    first, last = int(found.rows[0]), int(found.rows[-1])
    apex = last if found.fall is None else first if found.rise is None else (found.rise + found.fall) / 2
    return 1 - (found.rows - apex).abs() / torch.where(found.rows < apex, apex - first, last - apex).clamp_min(0.5)


def trapezoid(found: Intensity, ramp_rows: float) -> Tensor:
    """`(V,)`: the box, with a straight ramp around each transition."""
    rise, fall = -torch.inf if found.rise is None else found.rise, torch.inf if found.fall is None else found.fall
    return (0.5 + torch.minimum(found.rows - rise, fall - found.rows) / ramp_rows).clamp(0, 1)
