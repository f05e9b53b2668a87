"""Sequences of unequal length, laid end to end along one axis."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

_MEDIAN_SAMPLES = 255
_WINDOW_SAMPLES, _WINDOW_HOPS = 16, 4  # within the reach of a wide window: the values read, and the windows laid


@dataclass(frozen=True, eq=False)
class Ragged:
    """Where each sequence lies.

    >>> layout = Ragged.of([2, 3])
    >>> layout.owner.tolist(), layout.sum(torch.arange(5.0)).tolist()
    ([0, 0, 1, 1, 1], [1.0, 9.0])
    """

    lengths: Tensor
    total: int

    @classmethod
    def of(cls, lengths: Sequence[int], device: torch.device | str = "cpu") -> Self:
        return cls(torch.tensor(lengths, dtype=torch.long, device=device), sum(lengths))

    @classmethod
    def along(cls, values: Tensor, lengths: "Sequence[int] | Ragged | None") -> "Ragged":
        """The layout of the last axis of float `values`: sequences of these `lengths`, or without them just one."""
        if not values.ndim or not values.is_floating_point():
            raise ValueError(f"expected floats of shape (..., T), got {values.dtype} {tuple(values.shape)}")
        if not isinstance(lengths, Ragged):
            lengths = cls.of([values.shape[-1]] if lengths is None else list(map(int, lengths)), values.device)
        if lengths.total != values.shape[-1]:
            raise ValueError(f"expected lengths that add up to {values.shape[-1]}, got {lengths.total}")
        return lengths

    @classmethod
    def of_runs(cls, *labels: Tensor) -> Self:
        """One sequence for each stretch over which all `(T,)` labels stay the same."""
        changes = torch.stack([label[1:] != label[:-1] for label in labels]).any(0)
        owner = F.pad(changes.cumsum(0), (1, 0))[: len(labels[0])]
        return cls(owner.bincount(), len(owner))

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def starts(self) -> Tensor:
        return self.lengths.cumsum(0) - self.lengths

    @cached_property
    def ends(self) -> Tensor:
        """Inclusive."""
        return self.starts + self.lengths - 1

    @cached_property
    def owner(self) -> Tensor:
        """`(total,)`: the sequence that each position belongs to."""
        return torch.repeat_interleave(self.lengths, output_size=self.total)

    @cached_property
    def first(self) -> Tensor:
        """`(total,)`: where each position's sequence starts."""
        return self.starts[self.owner]

    @cached_property
    def last(self) -> Tensor:
        return self.ends[self.owner]

    @cached_property
    def position(self) -> Tensor:
        """`(total,)`: each position within its own sequence."""
        return torch.arange(self.total, device=self.lengths.device) - self.first

    def shifted(self, by: int | Tensor) -> Tensor:
        """`(total,)`: the position `by` later, held inside its sequence."""
        return (torch.arange(self.total, device=self.lengths.device) + by).clamp(self.first, self.last)

    def sum(self, values: Tensor) -> Tensor:
        """`(total, ...)` to `(sequences, ...)`."""
        return torch.segment_reduce(values, "sum", lengths=self.lengths, unsafe=True)

    def sample(self, counted: Tensor, size: int) -> tuple[Tensor, Tensor]:
        """`(sequences, size)` evenly spaced positions among each sequence's `counted` ones, and how many those are."""
        rank = counted.cumsum(0)
        before = rank[self.starts] - counted[self.starts].long()
        count = rank[self.ends] - before
        wanted = before[:, None] + count[:, None] * torch.arange(1, 2 * size, 2, device=rank.device) // (2 * size)
        return torch.searchsorted(rank, wanted, right=True).minimum(self.ends[:, None]), count

    def median(self, values: Tensor, counted: Tensor) -> Tensor:
        """`(total, C)` to `(sequences, C)`, over a sample of the `counted` positions. None counted gives zero."""
        rows, count = self.sample(counted, _MEDIAN_SAMPLES)
        return values[rows].median(1).values * (count > 0)[:, None]

    def running_quantile(self, values: Tensor, reach: int, share: float) -> Tensor:
        """`(total, C)`: the value that `share` of those within `reach` positions each way lie below.

        A sequence is mirrored at its ends. A wide window is looked at in fewer places, so it costs no more.

        >>> Ragged.of([5]).running_quantile(torch.tensor([[0.0], [9], [2], [3], [4]]), 1, 0.5)[:, 0].tolist()
        [9.0, 2.0, 3.0, 3.0, 3.0]
        """
        step = -(-reach // _WINDOW_SAMPLES)
        hop = max(1, reach // _WINDOW_HOPS * (step > 1))
        is_centre = self.position % hop == 0
        centres = is_centre.nonzero()
        first, last = self.first[centres], self.last[centres]
        window = centres + step * torch.arange(-(reach // step), reach // step + 1, device=values.device)
        window = window.maximum(2 * first - window)
        window = window.minimum(2 * last - window).maximum(first)
        rank = 1 + round(share * (window.shape[1] - 1))
        return values[window].mT.kthvalue(rank).values[is_centre.cumsum(0) - 1]


def group_reduce(values: Tensor, group: Tensor, count: int, how: str) -> Tensor:
    """`sum`, `mean`, `amin` or `amax` of `(N,)` values per group. An empty group gives zero."""
    return values.new_zeros(count).scatter_reduce_(0, group, values, how, include_self=False)


class RunningMean:
    """Means of `(T, C)` values over any ranges of rows, each in constant time."""

    def __init__(self, values: Tensor) -> None:
        self._sums = F.pad(values, (0, 0, 1, 0)).double().cumsum_(0)

    def __call__(self, first: Tensor, last: Tensor, column: Tensor | None = None) -> Tensor:
        """From `first` to `last` inclusive: `(N, C)`, or the shape of `first` if each has its own `column`."""
        if column is None:
            totals = self._sums.index_select(0, last + 1).sub_(self._sums.index_select(0, first))
            return totals.float().div_((last - first + 1)[:, None])
        return (self._sums[last + 1, column] - self._sums[first, column]).float() / (last - first + 1)
