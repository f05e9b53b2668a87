"""Sequences of unequal length as one tensor.

In this package's shapes, S counts sequences, T frames, N points and d their 2 or 3 dimensions. Inside the method, time
is the last axis. A sequence is padded with its last frame, so that filters, minima and maxima need no mask. Only sums
do: they take `real`, `(S, T)` flags that are false in the padding.
"""

from collections.abc import Iterator, Sequence
from math import prod

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

_VALUES_PER_BATCH = {"cpu": 2**20, "cuda": 2**26}  # the CPU's batch stays in its cache


def batches(shapes: Sequence[Sequence[int]], device: torch.device) -> Iterator[list[int]]:
    """Group sequences that can be padded into one tensor with little waste.

    Args:
        shapes: Each sequence's `(T, ...)`. Within a group, only T differs.
        device: It decides how large a group may be.

    Yields:
        Places in `shapes`.
    """
    frame_shapes = [tuple(shape[1:]) for shape in shapes]
    shortest_first = sorted(range(len(shapes)), key=lambda place: (frame_shapes[place], shapes[place][0]))
    batch: list[int] = []
    for place in shortest_first:
        is_full = (len(batch) + 1) * prod(shapes[place]) > _VALUES_PER_BATCH[device.type]
        if batch and (is_full or frame_shapes[place] != frame_shapes[batch[0]]):
            yield batch
            batch = []
        batch.append(place)
    if batch:
        yield batch


def padded(sequences: Sequence[Tensor], fill: float = torch.nan) -> Tensor:
    """`(S, T, ...)` from `sequences` of `(T, ...)` each, with `fill` after the end of the shorter ones."""
    return pad_sequence(list(sequences), batch_first=True, padding_value=fill)


def packing(usable: Tensor) -> tuple[Tensor, Tensor]:
    """How to move each sequence's usable frames to its front.

    Args:
        usable: `(S, T)` bool.

    Returns:
        `(S, T)` rows for `at_rows`: the usable ones, and then the last of them repeated. And `real` for the result.

    >>> packing(torch.tensor([[False, True, True, False]]))
    (tensor([[1, 2, 2, 2]]), tensor([[ True,  True, False, False]]))
    """
    count = usable.sum(1, keepdim=True)
    places = torch.arange(usable.shape[1], device=usable.device)
    usable_first = (~usable).byte().argsort(dim=1, stable=True)
    up_to_last = places.minimum(count - 1).clamp_min(0)
    return usable_first.gather(1, up_to_last), places < count


def over_time(per_frame: Tensor, values: Tensor) -> Tensor:
    """A view of `per_frame`, `(S, K)`, with as many axes as `values`, `(S, ..., T)`."""
    return per_frame.view(len(per_frame), *[1] * (values.ndim - 2), -1)


def at_rows(values: Tensor, rows: Tensor) -> Tensor:
    """`(S, ..., K)`: the `(S, ..., T)` `values` at each sequence's own `(S, K)` `rows`."""
    return values.gather(-1, over_time(rows, values).expand(*values.shape[:-1], -1))


def extended(values: Tensor, reach: int) -> Tensor:
    """`values`, with the first and the last frame each repeated `reach` more times."""
    edge_shape = (*values.shape[:-1], reach)
    before = values[..., :1].expand(edge_shape)
    after = values[..., -1:].expand(edge_shape)
    return torch.cat((before, values, after), -1)


def unit_range(values: Tensor) -> Tensor:
    """`values` scaled to run from 0 to 1 along the last axis. What is constant becomes 0."""
    low = values.amin(-1, keepdim=True)
    high = values.amax(-1, keepdim=True)
    return (values - low).div_((high - low).clamp_min(1e-12))
