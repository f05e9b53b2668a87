"""Responses of single action units, from their labelled phases (Section 3.5)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from torchmes.intensity.method import Array, estimate
from torchmes.intensity.pca import global_pca
from torchmes.intensity.record import Intensity
from torchmes.intensity.settings import IntensitySettings

UNIT_METHODS = ("global_pca", "all_weights", "top_quarter")
PUBLISHED_MMI = (5.74, 3.95, 3.27)


@dataclass(frozen=True, eq=False)
class UnitResponse:
    found: Intensity
    """With the top quarter of the weights."""
    errors: Tensor
    """`(3,)`: the summed squared distance from the approximation, for each of `UNIT_METHODS`."""


def phase_curve(frames: np.ndarray, activations: Sequence[Sequence[int]]) -> np.ndarray:
    """0 up to each onset, 1 from its apex to its offset, and 0 again from the neutral frame on.

    >>> phase_curve(np.arange(7), [(0, 2, 3, 5)]).tolist()
    [0.0, 0.5, 1.0, 1.0, 0.5, 0.0, 0.0]
    """
    ramps = [
        np.minimum(1 + (frames - apex) / max(apex - onset, 1), 1 - (frames - offset) / max(neutral - offset, 1))
        for onset, apex, offset, neutral in activations
    ]
    return np.max(ramps, axis=0).clip(0, 1)


def unit_responses(
    sequences: Sequence[Array],
    approximations: Sequence[Array],
    *,
    settings: IntensitySettings | None = None,
    device: str | torch.device = "auto",
) -> list[UnitResponse]:
    """One response for each pair of a sequence and a unit's `phase_curve`. A sequence may come several times."""
    # A blink may be so short that the median over three frames would take it for an error.
    settings = replace(settings or IntensitySettings(), despike=False)
    full, quarter = (
        estimate(sequences, approximations=approximations, settings=replace(settings, kept_share=share), device=device)
        for share in (1, 0.25)
    )
    return [
        UnitResponse(top, (torch.stack((pca, every.response, top.response)) - top.approximation).square().sum(1))
        for pca, every, top in zip(global_pca(quarter), full, quarter, strict=True)
    ]
