"""Head motion as a robust fit of flow on (1, x, y, depth), which holds any small turn, shift or zoom in 3D."""

import torch
import torch.nn.functional as F
from torch import Tensor

_ROUNDS = 5
_SMALLEST_SCALE_PD = 2e-4
_RIDGE = 1e-4


def head_flow(points: Tensor, motion: Tensor) -> Tensor:
    """What head `motion` `(B, 4, 2)` does to `points` `(B, P, 3)`: `(B, P, 2)`."""
    return F.pad(points, (1, 0), value=1) @ motion


def fit_head(points: Tensor, flow: Tensor, trust: Tensor) -> Tensor:
    """Head motion `(B, 4, 2)` from the `flow` `(B, P, 2)` of `points` `(B, P, 3)`, each weighted by `trust` `(B, P)`.

    Lengths are in pupil distances. Points that an expression moves lose their weight.
    """
    design = F.pad(points, (1, 0), value=1)
    ridge = _RIDGE * torch.eye(4, device=points.device)
    weights = trust
    for _ in range(_ROUNDS):
        weighted = (design * weights[..., None]).transpose(1, 2)
        motion = torch.linalg.solve_ex(weighted @ design + ridge, weighted @ flow).result
        squared = (flow - design @ motion).square().sum(-1)
        typical = squared.sort(1).values[:, squared.shape[1] // 2, None] + _SMALLEST_SCALE_PD**2
        weights = trust / (1 + squared / (2 * typical)).square()
    return motion
