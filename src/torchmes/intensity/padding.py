"""Sequences of unequal length as one tensor, with time last.

Each is padded with its last frame, so that filters, minima and maxima need no mask; only sums do.
"""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

_VALUES_PER_BATCH = {"cpu": 2**20, "cuda": 2**26}  # the CPU's batch stays in its cache


def batches(shapes: Sequence[Sequence[int]], device: torch.device) -> Iterator[list[int]]:
    """The places of sequences whose `(T, ...)` shapes differ only in T, and in that as little as can be."""
    batch: list[int] = []
    for place in sorted(range(len(shapes)), key=lambda place: (tuple(shapes[place][1:]), shapes[place][0])):
        full = (len(batch) + 1) * torch.Size(shapes[place]).numel() > _VALUES_PER_BATCH[device.type]
        if batch and (full or shapes[place][1:] != shapes[batch[0]][1:]):
            yield batch
            batch = []
        batch.append(place)
    if batch:
        yield batch


def padded(sequences: Sequence[Tensor], fill: float = torch.nan) -> Tensor:
    """`(T, ...)` each, to `(S, T, ...)`."""
    return pad_sequence(list(sequences), batch_first=True, padding_value=fill)


def packing(usable: Tensor) -> tuple[Tensor, Tensor]:
    """From `(S, T)` flags: the usable rows, then the last of them repeated; and which places are not repeats."""
    count, places = usable.sum(1, keepdim=True), torch.arange(usable.shape[1], device=usable.device)
    return (~usable).byte().argsort(dim=1, stable=True).gather(
        1, places.minimum(count - 1).clamp_min(0)
    ), places < count


def at_rows(values: Tensor, rows: Tensor) -> Tensor:
    """`(S, ..., T)` at `(S, K)` rows."""
    return values.gather(-1, rows.view(len(rows), *[1] * (values.ndim - 2), -1).expand(*values.shape[:-1], -1))


def extended(values: Tensor, reach: int) -> Tensor:
    """The first and last frames, `reach` times more."""
    edge = (*values.shape[:-1], reach)
    return torch.cat((values[..., :1].expand(edge), values, values[..., -1:].expand(edge)), -1)


def unit_range(values: Tensor) -> Tensor:
    """Scale to 0..1 along the last axis. What is constant becomes 0."""
    low = values.amin(-1, keepdim=True)
    return (values - low).div_((values.amax(-1, keepdim=True) - low).clamp_min(1e-12))
