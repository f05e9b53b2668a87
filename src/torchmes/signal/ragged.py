"""Sequences of unequal length, laid end to end along one axis."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import torch
from torch import Tensor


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
    def position(self) -> Tensor:
        """`(total,)`: each position within its own sequence."""
        return torch.arange(self.total, device=self.lengths.device) - self.starts[self.owner]

    def shifted(self, by: int | Tensor) -> Tensor:
        """`(total,)`: the position `by` later, held inside its sequence."""
        return self.starts[self.owner] + (self.position + by).clamp_min(0).minimum(self.lengths[self.owner] - 1)

    def sum(self, values: Tensor) -> Tensor:
        """`(total, ...)` to `(sequences, ...)`."""
        return torch.segment_reduce(values, "sum", lengths=self.lengths, unsafe=True)


def group_reduce(values: Tensor, group: Tensor, count: int, how: str) -> Tensor:
    """`sum`, `mean`, `amin` or `amax` of `(N,)` values per group. An empty group gives zero."""
    return values.new_zeros(count).scatter_reduce_(0, group, values, how, include_self=False)
