"""Head motion as a robust, rigid fit of flow on (1, x, y, depth): any small turn, shift or zoom in 3D."""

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

    Lengths are in pupil distances. The fit cannot stretch or shear, as that would soak up expressions, and points
    that an expression moves lose their weight.
    """
    x, y, depth = points.unbind(-1)
    one, zero = torch.ones_like(x), torch.zeros_like(x)
    along_x, along_y = (one, zero, x, -y, depth, zero), (zero, one, y, x, zero, depth)
    design = torch.cat((torch.stack(along_x, dim=-1), torch.stack(along_y, dim=-1)), dim=1)
    target, ridge = flow.mT.flatten(1)[..., None], _RIDGE * torch.eye(6, device=points.device)
    weights = trust
    for _ in range(_ROUNDS):
        weighted = (design * weights.repeat(1, 2)[..., None]).mT
        fitted = torch.linalg.solve_ex(weighted @ design + ridge, weighted @ target).result
        squared = (target - design @ fitted).view(len(x), 2, -1).square().sum(1)
        typical = squared.kthvalue(squared.shape[1] // 2, keepdim=True).values + _SMALLEST_SCALE_PD**2
        weights = trust / (1 + squared / (2 * typical)).square()
    right, down, zoom, roll, yaw, pitch = fitted[..., 0].unbind(1)
    return torch.stack((right, down, zoom, roll, -roll, zoom, yaw, pitch), dim=1).view(-1, 4, 2)
