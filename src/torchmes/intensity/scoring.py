"""Scoring a curve against a truth (Section 3.2), and the truths that the paper assumes."""

from collections.abc import Sequence

import torch
from torch import Tensor

from torchmes.intensity.padding import batches, padded
from torchmes.intensity.record import Intensity

METRICS = ("mae", "pcc", "icc")
"""The mean absolute error, Pearson's correlation, and the intraclass correlation ICC(3,1)."""
MAE_SCALE = 10
"""The paper's errors fit intensities from 0 to 10."""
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
    """`(S, 3)`: the `METRICS` of each curve, with the error on a scale of 0 to 10.

    Args:
        curves: `(T,)` each, from 0 to 1.
        truths: One for each curve, of the same length. Frames at which either is NaN are left out.

    >>> agreement([torch.tensor([0, 0.5, 0])], [torch.tensor([0, 1.0, 0])]).round(decimals=2)
    tensor([[1.6700, 1.0000, 0.8000]])
    """
    scores = curves[0].new_empty(len(curves), len(METRICS))
    for places in batches([curve.shape for curve in curves], scores.device):
        curve = padded([curves[place].to(scores) for place in places])
        truth = padded([truths[place].to(scores) for place in places])
        is_unknown = curve.isnan() | truth.isnan()
        curve = curve.masked_fill(is_unknown, torch.nan)
        truth = truth.masked_fill(is_unknown, torch.nan)
        mae = MAE_SCALE * (curve - truth).abs().nanmean(1)

        curve = curve - curve.nanmean(1, keepdim=True)
        truth = truth - truth.nanmean(1, keepdim=True)
        products = (curve * truth).nansum(1)
        curve_squares = curve.square().nansum(1)
        truth_squares = truth.square().nansum(1)
        pcc = products / (curve_squares * truth_squares).sqrt()
        icc = 2 * products / (curve_squares + truth_squares)
        scores[places] = torch.stack((mae, pcc, icc), 1)
    return scores


def triangle(found: Intensity) -> Tensor:
    """`(V,)`: from 0 at the ends of `found` to 1 halfway between its transitions, or at an end in the expression."""
    first, last = int(found.rows[0]), int(found.rows[-1])
    apex: float
    if found.fall is None:
        apex = last
    elif found.rise is None:
        apex = first
    else:
        apex = (found.rise + found.fall) / 2
    side_length = torch.where(found.rows < apex, apex - first, last - apex).clamp_min(0.5)
    return 1 - (found.rows - apex).abs() / side_length


def trapezoid(found: Intensity, ramp_rows: float) -> Tensor:
    """`(V,)`: the box of `found`, with a straight ramp over `ramp_rows` around each transition."""
    rise = -torch.inf if found.rise is None else found.rise
    fall = torch.inf if found.fall is None else found.fall
    rows_inside = torch.minimum(found.rows - rise, fall - found.rows)
    return (0.5 + rows_inside / ramp_rows).clamp(0, 1)
