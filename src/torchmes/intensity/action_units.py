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
from torchmes.intensity.weights import TOP_QUARTER

UNIT_METHODS = ("global_pca", "all_weights", "top_quarter")
"""The three curves that the paper compares: its baseline, and Eq. 6 with all weights and with the top quarter."""
PUBLISHED_MMI = (5.74, 3.95, 3.27)
"""The paper's mean error for each."""


@dataclass(frozen=True, eq=False)
class UnitResponse:
    """How one action unit shows in one sequence."""

    found: Intensity
    """With the top quarter of the weights."""
    errors: Tensor
    """`(3,)`: the summed squared distance from the approximation, for each of `UNIT_METHODS`."""


def phase_curve(frames: np.ndarray, activations: Sequence[Sequence[int]]) -> np.ndarray:
    """The course that a unit's labels imply: 0 up to each onset, 1 from its apex to its offset, and then 0 again.

    Args:
        frames: `(T,)` frame numbers.
        activations: For each time that the unit comes, its onset, apex and offset, and the frame at which it is gone.

    >>> phase_curve(np.arange(7), [(0, 2, 3, 5)]).tolist()
    [0.0, 0.5, 1.0, 1.0, 0.5, 0.0, 0.0]
    """
    ramps = []
    for onset, apex, offset, neutral in activations:
        rising = 1 + (frames - apex) / max(apex - onset, 1)
        falling = 1 - (frames - offset) / max(neutral - offset, 1)
        ramps.append(np.minimum(rising, falling))
    return np.max(ramps, axis=0).clip(0, 1)


def unit_responses(
    sequences: Sequence[Array],
    approximations: Sequence[Array],
    *,
    settings: IntensitySettings | None = None,
    device: str | torch.device = "auto",
) -> list[UnitResponse]:
    """The response of each action unit, with its labelled course as the approximation.

    Args:
        sequences: `(T, N, 2 or 3)` landmarks. A sequence comes once for each of its units.
        approximations: Each unit's `(T,)` course, such as `phase_curve` gives.
        settings: The method's. `despike` and `kept_share` are ignored.
        device: Where to compute.
    """
    # A blink may be so short that the median over three frames would take it for an error.
    settings = replace(settings or IntensitySettings(), despike=False)

    def keeping(share: float) -> list[Intensity]:
        changed = replace(settings, kept_share=share)
        return estimate(sequences, approximations=approximations, settings=changed, device=device)

    with_all = keeping(1)
    with_top = keeping(TOP_QUARTER)
    responses = []
    for baseline, every, top in zip(global_pca(with_top), with_all, with_top, strict=True):
        curves = torch.stack((baseline, every.response, top.response))
        responses.append(UnitResponse(top, (curves - top.approximation).square().sum(1)))
    return responses
