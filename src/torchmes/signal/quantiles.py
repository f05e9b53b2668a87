"""Quantiles over windows of rows, and within rows."""

from collections.abc import Callable

import torch
from torch import Tensor

from torchmes.signal.dispatch import use_kernel
from torchmes.signal.ragged import Ragged, rows_at

_WINDOW_SAMPLES = 16  # the most values that are read within a window's reach
_WINDOW_HOPS = 4  # how many wide windows are laid within one reach


def running_quantile(layout: Ragged, values: Tensor, reach: int, share: float) -> Tensor:
    """`(total, C)`: the value that `share` of the `values` within `reach` positions each way lie below.

    Each sequence of `layout` is mirrored at its ends. A wide window is looked at in fewer places, so it costs no more.

    >>> running_quantile(Ragged.of([5]), torch.tensor([[0.0], [9], [2], [3], [4]]), 1, 0.5)[:, 0].tolist()
    [9.0, 2.0, 3.0, 3.0, 3.0]
    """
    quantiles, window_at = window_quantiles(layout, values, reach, share)
    return quantiles if len(quantiles) == layout.total else rows_at(quantiles, window_at(layout.everywhere))


def window_quantiles(
    layout: Ragged, values: Tensor, reach: int, share: float
) -> tuple[Tensor, Callable[[Tensor], Tensor]]:
    """The quantile of each window, and a function from positions to their windows.

    `layout`, `values`, `reach` and `share` are as in `running_quantile`.
    """
    step = -(-reach // _WINDOW_SAMPLES)
    hop = reach // _WINDOW_HOPS if step > 1 else 1
    outermost = reach // step * step
    offsets = range(-outermost, outermost + 1, step)
    rank = 1 + round(share * (len(offsets) - 1))
    counts = (layout.lengths + hop - 1) // hop
    first_windows = counts.cumsum(0) - counts

    def window_at(positions: Tensor) -> Tensor:
        within = rows_at(layout.position, positions).double().div_(hop).long()  # far quicker than `//`
        return rows_at(first_windows, rows_at(layout.owner, positions)) + within

    if layout.suits_kernel(values):
        from torchmes.signal.kernels import order

        return order.window_quantiles(values, layout.lengths, counts, offsets, hop, rank), window_at
    centres = (layout.position % hop == 0).nonzero() if hop > 1 else layout.everywhere[:, None]
    first, last = layout.first[centres], layout.last[centres]
    rows = centres + torch.tensor(offsets, device=values.device)
    rows = rows.maximum(2 * first - rows)
    rows = rows.minimum(2 * last - rows).maximum(first)
    return rows_at(values, rows).mT.kthvalue(rank).values, window_at


def kth_of_rows(values: Tensor, rank: int) -> Tensor:
    """`(T,)`: the `rank`-th smallest, from 1, in each row of `(T, N)` float32 `values`."""
    if use_kernel(values.device, len(values)):
        from torchmes.signal.kernels import order

        return order.kth_of_rows(values, rank)
    return values.kthvalue(rank, dim=1).values
