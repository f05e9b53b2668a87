"""The Savitzky-Golay filter, equal to SciPy's with its default edge mode, also for even windows."""

from collections.abc import Sequence

import torch
from torch import Tensor

from torchmes.signal.dispatch import use_kernel
from torchmes.signal.ragged import Ragged


def savgol(values: Tensor, window: int, order: int, lengths: Sequence[int] | Ragged | None = None) -> Tensor:
    """Savitzky-Golay smoothing: each value becomes that of a polynomial fitted to the window around it.

    Args:
        values: `(..., T)` floats, smoothed along the last axis.
        window: In samples. No sequence may be shorter.
        order: The polynomial's, below `window`.
        lengths: Of several sequences that lie end to end along that axis. Each is smoothed on its own.

    Returns:
        The smoothed values, with the shape, dtype and device of `values`.

    >>> savgol(torch.tensor([0.0, 0, 3, 0, 0]), 3, 1).round(decimals=3) + 0
    tensor([-0.5000,  1.0000,  1.0000,  1.0000, -0.5000])
    """
    layout = Ragged.along(values, lengths)
    shortest = int(layout.lengths.min())
    if not 0 <= order < window <= shortest:
        raise ValueError(f"expected order < window <= {shortest}, got order {order} and window {window}")
    places = torch.linspace(-1, 1, window, dtype=torch.float64)
    powers = places[:, None] ** torch.arange(order + 1)
    fit = torch.linalg.pinv(powers)  # from a window's values to the polynomial's coefficients
    smooth = weighted_windows(values, fit[0])

    # Near an end, the polynomial of the outermost window is read off its centre.
    on_window = (powers @ fit).to(values)
    steps = torch.arange(window, device=values.device)
    first_windows = layout.starts[:, None] + steps
    last_windows = layout.ends[:, None] - window + 1 + steps
    half = window // 2
    for windows, edge in ((first_windows, slice(0, half)), (last_windows, slice(window - half, window))):
        smooth[..., windows[:, edge]] = values[..., windows] @ on_window[edge].T
    return smooth


def weighted_windows(values: Tensor, weights: Tensor) -> Tensor:
    """The sum of `weights` times the window around each of `(..., T)` `values`. It is valid where that window fits."""
    length = values.shape[-1]
    if use_kernel(values.device, length) and values.dtype == torch.float32 and not values.requires_grad:
        from torchmes.signal.kernels import savgol

        return savgol.weighted_windows(values, weights)
    sums = torch.zeros_like(values)
    fitting = length - len(weights) + 1
    inner = sums.narrow(-1, (len(weights) - 1) // 2, fitting)
    for tap, weight in enumerate(weights.tolist()):
        inner.add_(values.narrow(-1, tap, fitting), alpha=weight)
    return sums
