"""Many small least-squares problems with bounds, which share their matrix."""

import torch
from torch import Tensor

_TOLERANCE = 1e-10
_STEPS_BETWEEN_CHECKS = 25
_MOST_CHECKS = 4000
_CHUNK_ROWS = 4096


def bounded_minimum(gram: Tensor, right: Tensor, low: float, high: float) -> Tensor:
    """For each row r of `(N, K)`, the x within the bounds that minimises x G x / 2 - r x. G is positive definite.

    >>> bounded_minimum(torch.eye(2).double(), torch.tensor([[0.5, 3.0]]).double(), 0, 1).round(decimals=6).tolist()
    [[0.5, 1.0]]
    """
    # ADMM: a step is one product with a fixed inverse. This penalty needs about sqrt(condition) steps.
    spectrum = torch.linalg.eigvalsh(gram)
    penalty = (spectrum[0] * spectrum[-1]).sqrt()
    inverse = torch.linalg.inv(gram / penalty + torch.eye(len(gram)).to(gram))
    result = torch.zeros_like(right)
    for rows in torch.arange(len(right), device=right.device).split(_CHUNK_ROWS):
        pull, state = right[rows] / penalty @ inverse, result[rows]
        for _ in range(_MOST_CHECKS):
            for _ in range(_STEPS_BETWEEN_CHECKS):
                inside = state.clamp(low, high)
                change = torch.addmm(pull, 2 * inside - state, inverse).sub_(inside)
                state = state.add(change, alpha=1.7)
            result[rows] = state.clamp(low, high)
            if not (busy := change.abs().amax(1) > _TOLERANCE).any():
                break
            rows, pull, state = rows[busy], pull[busy], state[busy]
    return result
