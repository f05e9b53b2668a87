"""Head motion as a robust, rigid fit of flow on (1, x, y, depth): any small turn, shift or zoom in 3D."""

import torch
import torch.nn.functional as F
from torch import Tensor

ROUNDS = 5
"""How often the points are weighted anew by their residuals."""
SMALLEST_SCALE_PD = 2e-4
"""Residuals below this, a hundredth of a crop's pixel, are noise and cost a point no weight."""
RIDGE = 1e-4
"""Keeps the fit solvable when few points are in view. One point's weight is up to 1."""


def head_flow(points: Tensor, motion: Tensor) -> Tensor:
    """What head `motion` `(B, 4, 2)` does to `points` `(B, P, 3)`: `(B, P, 2)`."""
    return F.pad(points, (1, 0), value=1) @ motion


def fit_head(points: Tensor, flow: Tensor, trust: Tensor) -> Tensor:
    """Head motion `(B, 4, 2)` from the `flow` `(B, P, 2)` of `points` `(B, P, 3)`, each weighted by `trust` `(B, P)`.

    Lengths are in pupil distances. The fit cannot stretch or shear, as that would soak up expressions, and points
    that an expression moves lose their weight.
    """
    count = points.shape[1]
    x, y, depth = points.unbind(-1)
    one, zero = torch.ones_like(x), torch.zeros_like(x)
    # The unknowns are the shifts right and down, zoom, roll, yaw and pitch.
    along_x = torch.stack((one, zero, x, -y, depth, zero), dim=-1)
    along_y = torch.stack((zero, one, y, x, zero, depth), dim=-1)
    design = torch.cat((along_x, along_y), dim=1)  # (B, 2 P, 6)
    target = flow.mT.flatten(1)[..., None]  # (B, 2 P, 1)
    ridge = RIDGE * torch.eye(6, device=points.device)

    weights = trust
    for _ in range(ROUNDS):
        weighted = (design * weights.repeat(1, 2)[..., None]).mT
        fitted = torch.linalg.solve_ex(weighted @ design + ridge, weighted @ target).result
        residuals = (target - design @ fitted).view(-1, 2, count)
        squared = residuals.square().sum(1)
        typical = squared.kthvalue(count // 2, keepdim=True).values + SMALLEST_SCALE_PD**2
        weights = trust / (1 + squared / (2 * typical)).square()  # Geman and McClure's weight
    right, down, zoom, roll, yaw, pitch = fitted[..., 0].unbind(1)
    return torch.stack((right, down, zoom, roll, -roll, zoom, yaw, pitch), dim=1).view(-1, 4, 2)
