"""Means over ranges of rows."""

from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.signal.dispatch import use_kernel


class RunningMean:
    """Means over any ranges of rows, at a cost that hardly grows with a range's length.

    Args:
        values: `(T, C)` floats.

    >>> RunningMean(torch.tensor([[1.0], [3], [8]]))(torch.tensor([0, 1]), torch.tensor([1, 2])).tolist()
    [[2.0], [5.5]]
    """

    def __init__(self, values: Tensor) -> None:
        self._values = values.contiguous()

    def __call__(self, first: Tensor, last: Tensor, column: Tensor | None = None) -> Tensor:
        """The means from the rows `first` to the rows `last`, inclusive.

        Args:
            first: `(N,)`, or any shape with `column`.
            last: The same.
            column: Each range's own column. With it, the result has the shape of `first`; without it, `(N, C)`.
        """
        values = self._values
        if use_kernel(values.device, len(values)) and values.dtype == torch.float32:
            from torchmes.signal.kernels import means

            return means.range_means(values, self._block_sums, first, last, column)
        counts = last - first + 1
        if column is not None:
            totals = self._sums[last + 1, column] - self._sums[first, column]
            return totals.to(values.dtype) / counts
        totals = self._sums.index_select(0, last + 1) - self._sums.index_select(0, first)
        return totals.to(values.dtype) / counts[:, None]

    @cached_property
    def _sums(self) -> Tensor:
        return F.pad(self._values, (0, 0, 1, 0)).double().cumsum_(0)

    @cached_property
    def _block_sums(self) -> Tensor:
        from torchmes.signal.kernels import means

        return means.block_sums(self._values)
