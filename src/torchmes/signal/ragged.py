"""Sequences of unequal length, laid end to end along one axis."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.signal.dispatch import use_kernel

_MEDIAN_SAMPLES = 255  # their median is off by less than a tenth of a standard deviation


@dataclass(frozen=True, eq=False)
class Ragged:
    """Where each sequence lies. The tensors that it gives are kept and shared, so do not change them.

    Args:
        lengths: `(sequences,)`
        total: Their sum, so that the host need not wait for a device to tell it.

    >>> layout = Ragged.of([2, 3])
    >>> layout.owner.tolist(), layout.sum(torch.arange(5.0)).tolist()
    ([0, 0, 1, 1, 1], [1.0, 9.0])
    """

    lengths: Tensor
    total: int
    _shifts: dict[int, Tensor] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def of(cls, lengths: Sequence[int], device: torch.device | str = "cpu") -> Self:
        """The layout of sequences of these `lengths`, with its tensors on `device`."""
        return cls(torch.tensor(lengths, dtype=torch.long, device=device), sum(lengths))

    @classmethod
    def along(cls, values: Tensor, lengths: "Sequence[int] | Ragged | None") -> "Ragged":
        """The layout of the last axis of float `values`: sequences of these `lengths`, or without them just one."""
        if not isinstance(values, Tensor):
            raise TypeError(f"expected a float tensor of shape (..., T), got {type(values).__name__}")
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
        total = len(labels[0])
        is_border = torch.ones(total + 1, dtype=torch.bool, device=labels[0].device)
        is_border[1:-1] = False
        for label in labels:
            is_border[1:-1] |= label[1:] != label[:-1]
        return cls(is_border.nonzero()[:, 0].diff(), total)

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def starts(self) -> Tensor:
        """`(sequences,)`: each one's first position."""
        return self.lengths.cumsum(0) - self.lengths

    @cached_property
    def ends(self) -> Tensor:
        """`(sequences,)`: each one's last position."""
        return self.starts + self.lengths - 1

    @cached_property
    def owner(self) -> Tensor:
        """`(total,)`: the sequence that each position belongs to."""
        return torch.repeat_interleave(self.lengths, output_size=self.total)

    def spread(self, per_sequence: Tensor) -> Tensor:
        """`(sequences, ...)` values as `(total, ...)`: each position gets its sequence's."""
        return per_sequence.index_select(0, self.owner)

    @cached_property
    def first(self) -> Tensor:
        """`(total,)`: where each position's sequence starts."""
        return self.spread(self.starts)

    @cached_property
    def last(self) -> Tensor:
        """`(total,)`: where each position's sequence ends."""
        return self.spread(self.ends)

    @cached_property
    def position(self) -> Tensor:
        """`(total,)`: each position within its own sequence."""
        return self.everywhere - self.first

    def shifted(self, by: int | Tensor) -> Tensor:
        """`(total,)`: the position `by` later, held inside its sequence."""
        if isinstance(by, Tensor):
            return self.moved(self.everywhere, by)
        if by not in self._shifts:
            moved = self.everywhere + by
            self._shifts[by] = moved.clamp_min_(self.first) if by < 0 else moved.clamp_max_(self.last)
        return self._shifts[by]

    def moved(self, positions: Tensor, by: int | Tensor) -> Tensor:
        """`shifted` for some `positions`, of any shape."""
        moved = positions + by
        if isinstance(by, Tensor) or by < 0:
            moved.clamp_min_(rows_at(self.first, positions))
        if isinstance(by, Tensor) or by > 0:
            moved.clamp_max_(rows_at(self.last, positions))
        return moved

    def later(self, values: Tensor, by: int) -> Tensor:
        """`(total, ...)` `values` as they are `by` positions later, held inside each sequence."""
        return values.index_select(0, self.shifted(by))

    def sum(self, values: Tensor) -> Tensor:
        """`(total, ...)` float `values` to their `(sequences, ...)` sums."""
        if not len(self):
            return values
        return torch.segment_reduce(values, "sum", lengths=self.lengths, unsafe=True)

    def products(self, values: Tensor, matrices: Tensor, add_to: Tensor | None = None) -> Tensor:
        """`(total, A)`: each sequence's rows of `(total, K)` `values`, times its own `(sequences, K, A)` `matrices`.

        With `add_to`, which must be contiguous, they are added to that tensor in place.
        """
        if self.suits_kernel(values):
            from torchmes.signal.kernels import products

            return products.products(values, matrices, self.lengths, add_to)
        own_rows = values.split(self.lengths.tolist())
        result = torch.cat([rows @ matrix for rows, matrix in zip(own_rows, matrices, strict=True)])
        return result if add_to is None else add_to.add_(result)

    def count(self, marked: Tensor) -> Tensor:
        """`(sequences,)`: how many of each one's `(total,)` positions are `marked`."""
        so_far = marked.cumsum(0)
        return so_far[self.ends] - so_far[self.starts] + marked[self.starts]

    def sample(self, counted: Tensor, size: int) -> tuple[Tensor, Tensor]:
        """`(sequences, size)` evenly spaced positions among each sequence's `counted` ones, and how many those are."""
        # One more position follows the last, for a sequence with none.
        positions = F.pad(counted, (0, 1), value=True).nonzero()[:, 0]
        before = torch.searchsorted(positions, self.starts)
        count = torch.searchsorted(positions, self.ends, right=True) - before
        half_steps = torch.arange(1, 2 * size, 2, dtype=torch.float64, device=counted.device)
        wanted = before[:, None] + (count[:, None] * half_steps / (2 * size)).long()
        return rows_at(positions, wanted).minimum(self.ends[:, None]), count

    def kth_smallest(self, samples: Tensor, rank: int) -> Tensor:
        """`(sequences, C)`: the `rank`-th smallest, from 1, of each sequence's `(sequences, N, C)` `samples`."""
        if self.suits_kernel(samples):
            from torchmes.signal.kernels import order

            return order.kth_smallest(samples, rank)
        return samples.kthvalue(rank, dim=1).values

    def median(self, values: Tensor, counted: Tensor) -> Tensor:
        """`(total, C)` `values` to `(sequences, C)`, over a sample of the `counted` positions. None gives zero."""
        rows, count = self.sample(counted, _MEDIAN_SAMPLES)
        medians = self.kth_smallest(rows_at(values, rows), (_MEDIAN_SAMPLES + 1) // 2)
        return medians * (count > 0)[:, None]

    @cached_property
    def everywhere(self) -> Tensor:
        """`(total,)`: all positions, in order."""
        return torch.arange(self.total, device=self.lengths.device)

    def suits_kernel(self, values: Tensor) -> bool:
        """Whether a step on these `values` runs as a kernel."""
        return use_kernel(values.device, self.total) and values.dtype == torch.float32


def rows_at(values: Tensor, rows: Tensor) -> Tensor:
    """`values[rows]` for `rows` of any shape, several times as fast on the CPU."""
    if rows.ndim == 1:
        return values.index_select(0, rows)
    return values.index_select(0, rows.flatten()).unflatten(0, rows.shape)


def group_reduce(values: Tensor, group: Tensor, count: int, how: str) -> Tensor:
    """`(count,)`: one number for each group of values. An empty group gives zero.

    Args:
        values: `(N,)`
        group: `(N,)`: each value's, below `count`.
        count: How many groups there are.
        how: `sum`, `mean`, `amin` or `amax`.
    """
    if how in ("sum", "mean") and values.is_floating_point():
        # CUDA scatters in any order, and a sum of floats would then differ from run to run.
        sizes = group.bincount(minlength=count)
        sums = Ragged(sizes, len(values)).sum(values[group.argsort(stable=True)])
        return sums if how == "sum" else sums / sizes.clamp_min(1)
    return values.new_zeros(count).scatter_reduce_(0, group, values, how, include_self=False)
