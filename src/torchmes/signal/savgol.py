"""The Savitzky-Golay filter, equal to SciPy's with its default edge mode, also for even windows."""

import torch
from torch import Tensor

from torchmes.signal.ragged import Ragged


def savgol(values: Tensor, window: int, order: int, layout: Ragged | None = None) -> Tensor:
    """Smooth along the last axis, each sequence of `layout` on its own. None may be shorter than the window.

    >>> savgol(torch.tensor([0.0, 0, 3, 0, 0]), 3, 1).round(decimals=3) + 0
    tensor([-0.5000,  1.0000,  1.0000,  1.0000, -0.5000])
    """
    layout = Ragged.of([values.shape[-1]], values.device) if layout is None else layout
    if not 0 <= order < window <= layout.lengths.min():
        raise ValueError(f"expected order < window <= {layout.lengths.min()}, got order {order} and window {window}")
    places = torch.linspace(-1, 1, window, dtype=torch.float64)
    basis = torch.linalg.vander(places, N=max(order + 1, 2))[:, : order + 1]
    fit, half = torch.linalg.pinv(basis), window // 2
    smooth = torch.zeros_like(values)
    inner = smooth[..., (window - 1) // 2 : values.shape[-1] - half]
    for tap, weight in enumerate(fit[0].tolist()):
        inner.add_(values[..., tap : tap + inner.shape[-1]], alpha=weight)

    on_window, steps = (basis @ fit).to(values), torch.arange(window, device=values.device)
    for corner, edge in ((layout.starts, slice(0, half)), (layout.ends - window + 1, slice(window - half, window))):
        at = corner[:, None] + steps
        smooth[..., at[:, edge]] = values[..., at] @ on_window[edge].T
    return smooth
