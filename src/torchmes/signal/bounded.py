"""Many small least-squares problems with bounds, which share their matrix."""

import torch
from torch import Tensor

_TOLERANCE = 1e-10  # a row is solved when a step changes it by less
_RELAXATION = 1.7  # each step goes this much further; 1.5 to 1.8 is usual for ADMM
_STEPS_BETWEEN_CHECKS = 25  # a check waits for the device
_MOST_CHECKS = 4000  # only ends a run that rounding keeps from converging
_CHUNK_ROWS = 4096  # stay in the CPU's cache


def bounded_minimum(gram: Tensor, right: Tensor, low: float, high: float) -> Tensor:
    """`(N, K)`: for each row r, the x within the bounds that minimises x G x / 2 - r x.

    Args:
        gram: `(K, K)`: G, which is positive definite.
        right: `(N, K)`: the rows r.
        low: The least value of any entry of x.
        high: The greatest.

    >>> bounded_minimum(torch.eye(2).double(), torch.tensor([[0.5, 3.0]]).double(), 0, 1).round(decimals=6).tolist()
    [[0.5, 1.0]]
    """
    # ADMM: a step is one product with a fixed inverse. This penalty needs about sqrt(condition) steps.
    spectrum = torch.linalg.eigvalsh(gram)
    penalty = (spectrum[0] * spectrum[-1]).sqrt()
    inverse = torch.linalg.inv(gram / penalty + torch.eye(len(gram)).to(gram))
    result = torch.zeros_like(right)
    for rows in torch.arange(len(right), device=right.device).split(_CHUNK_ROWS):
        pull = right[rows] / penalty @ inverse
        state = result[rows]  # the solution plus its scaled dual; clamping parts them
        for _ in range(_MOST_CHECKS):
            for _ in range(_STEPS_BETWEEN_CHECKS):
                inside = state.clamp(low, high)
                change = torch.addmm(pull, 2 * inside - state, inverse).sub_(inside)
                state = state.add(change, alpha=_RELAXATION)
            result[rows] = state.clamp(low, high)
            busy = change.abs().amax(1) > _TOLERANCE
            if not busy.any():
                break
            rows, pull, state = rows[busy], pull[busy], state[busy]
    return result
