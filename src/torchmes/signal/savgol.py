"""The Savitzky-Golay filter, equal to SciPy's with its default edge mode, also for even windows."""

from collections.abc import Sequence

import torch
from torch import Tensor

from torchmes.signal.ragged import Ragged


def savgol(values: Tensor, window: int, order: int, lengths: Sequence[int] | Ragged | None = None) -> Tensor:
    """Savitzky-Golay smoothing: each value becomes that of a polynomial fitted to the window around it.

    Args:
        values: `(..., T)` floats, smoothed along the last axis.
        window: In samples. No sequence may be shorter.
        order: The polynomial's, below `window`.
        lengths: Of several sequences that lie end to end along that axis. Each is smoothed on its own.

    >>> savgol(torch.tensor([0.0, 0, 3, 0, 0]), 3, 1).round(decimals=3) + 0
    tensor([-0.5000,  1.0000,  1.0000,  1.0000, -0.5000])
    """
    layout = Ragged.along(values, lengths)
    if not 0 <= order < window <= (shortest := int(layout.lengths.min())):
        raise ValueError(f"expected order < window <= {shortest}, got order {order} and window {window}")
    places = torch.linspace(-1, 1, window, dtype=torch.float64)
    powers = places[:, None] ** torch.arange(order + 1)
    fit = torch.linalg.pinv(powers)  # from a window's values to the polynomial's coefficients
    half = window // 2

    smooth = torch.zeros_like(values)
    inner = smooth[..., (window - 1) // 2 : values.shape[-1] - half]
    for tap, weight in enumerate(fit[0].tolist()):
        inner.add_(values[..., tap : tap + inner.shape[-1]], alpha=weight)

    # Near an end, the polynomial of the outermost window is read off its centre.
    on_window = (powers @ fit).to(values)
    steps = torch.arange(window, device=values.device)
    for corner, edge in ((layout.starts, slice(0, half)), (layout.ends - window + 1, slice(window - half, window))):
        at = corner[:, None] + steps
        smooth[..., at[:, edge]] = values[..., at] @ on_window[edge].T
    return smooth
