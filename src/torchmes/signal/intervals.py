"""Closed intervals of whole numbers, as `(N,)` tensors of starts and ends."""

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.signal.ragged import Ragged, group_reduce


def iou(start: Tensor, end: Tensor, other_start: Tensor, other_end: Tensor) -> Tensor:
    """Intersection over union, with both ends counted.

    >>> iou(*torch.tensor([0, 3, 2, 7])).item()
    0.25
    """
    shared = shared_length(start, end, other_start, other_end).double()
    return shared / (end - start + other_end - other_start + 2 - shared)


def overlapping_pairs(start: Tensor, end: Tensor) -> tuple[Tensor, Tensor]:
    """The indices of every two intervals that share a point, once each."""
    ordered, order = start.sort(stable=True)
    later = torch.searchsorted(ordered, end[order], right=True) - torch.arange(1, len(start) + 1, device=start.device)
    pairs = Ragged(later, int(later.sum()))
    return order[pairs.owner], order[pairs.owner + pairs.position + 1]


def pairs_between(start: Tensor, end: Tensor, other_start: Tensor, other_end: Tensor) -> tuple[Tensor, Tensor]:
    """The indices of every one of the first intervals and one of the others that share a point."""
    pairs = overlapping_pairs(torch.cat((start, other_start)), torch.cat((end, other_end)))
    lower, higher = torch.stack(pairs).sort(0).values
    mixed = (lower < len(start)) & (higher >= len(start))
    return lower[mixed], higher[mixed] - len(start)


def components(count: int, a: Tensor, b: Tensor) -> tuple[Tensor, int]:
    """Number the connected components of a graph with edges `a` to `b`, in order of their first node."""
    root = torch.arange(count, device=a.device)
    # Each round hooks roots to their lowest neighbour and flattens the trees, so the depth is logarithmic.
    while (apart := root[a] != root[b]).any():
        a, b = a[apart], b[apart]
        root.scatter_reduce_(0, root[a].maximum(root[b]), root[a].minimum(root[b]), "amin")
        while not torch.equal(root, jumped := root[root]):
            root = jumped
    roots, component = root.unique(return_inverse=True)
    return component, len(roots)


def overlap_groups(start: Tensor, end: Tensor, above_iou: float) -> tuple[Tensor, int]:
    """Group intervals that are linked by a chain of IoUs above `above_iou`."""
    a, b = overlapping_pairs(start, end)
    linked = iou(start[a], end[a], start[b], end[b]) > above_iou
    return components(len(start), a[linked], b[linked])


def covered(start: Tensor, end: Tensor, length: int) -> Tensor:
    """`(length,)` bool: the points inside any interval."""
    steps = torch.bincount(start, minlength=length + 1) - torch.bincount(end + 1, minlength=length + 1)
    return steps.cumsum(0)[:length] > 0


def touches(start: Tensor, end: Tensor, marked: Tensor) -> Tensor:
    """Whether each interval holds a point that is `marked`."""
    return share_marked(start, end, marked) > 0


def shared_length(start: Tensor, end: Tensor, other_start: Tensor, other_end: Tensor) -> Tensor:
    """How many points two intervals share."""
    return (end.minimum(other_end) - start.maximum(other_start) + 1).clamp_min(0)


def share_marked(start: Tensor, end: Tensor, marked: Tensor) -> Tensor:
    """The share of each interval's points that are `marked`."""
    before = marked.cumsum(0)
    return (before[end] - before[start] + marked[start]) / (end - start + 1)


def unclaimed(start: Tensor, end: Tensor, strength: Tensor) -> Tensor:
    """`(N,)` bool: the intervals that are kept, when each gives way if stronger, kept ones hold half of it.

    >>> unclaimed(torch.tensor([0, 1, 3]), torch.tensor([4, 3, 20]), torch.tensor([3.0, 2.0, 1.0])).tolist()
    [True, False, True]
    """
    a, b = overlapping_pairs(start, end)
    strong, weak = torch.where(strength[a] >= strength[b], torch.stack((a, b)), torch.stack((b, a)))
    shared = shared_length(start[a], end[a], start[b], end[b])
    kept = torch.ones_like(start, dtype=torch.bool)
    while True:  # each round settles the next strongest of every cluster
        claimed = torch.zeros_like(start).index_add_(0, weak, shared * kept[strong])
        if torch.equal(kept, now_kept := 2 * claimed < end - start + 1):
            return kept
        kept = now_kept


def heaviest_disjoint(start: Tensor, end: Tensor, weight: Tensor) -> Tensor:
    """The indices, in order of time, of the intervals that share no point and weigh most together.

    >>> heaviest_disjoint(torch.tensor([0, 2, 5]), torch.tensor([3, 6, 8]), torch.tensor([2.0, 3.0, 2.0]))
    tensor([0, 2])
    """
    if not len(start):
        return start
    order = start.argsort(stable=True)
    start, end, weight = start[order], end[order], weight[order].double()
    cluster = F.pad((start[1:] > end.cummax(0).values[:-1]).cumsum(0), (1, 0))
    count = int(cluster[-1]) + 1
    # Whole numbers make sums exact. Each cluster's lie above those of the one before, so one cummax serves all.
    units = (weight / group_reduce(weight, cluster, count, "sum")[cluster] * 2**30).long() + 1
    floor = cluster * 2**32
    by_end = end.argsort(stable=True)
    ended = torch.searchsorted(end[by_end], start)
    best = floor + units
    while True:  # each round lets chains grow by one interval
        top, top_at = best[by_end].cummax(0)
        earlier = F.pad(top, (1, 0))[ended]
        if torch.equal(best, grown := earlier.maximum(floor) + units):
            break
        best = grown
    index = torch.arange(len(start), device=start.device)
    previous = torch.where(earlier > floor, by_end[top_at[ended - 1]], index)
    chosen = torch.zeros_like(index, dtype=torch.bool)
    chosen[by_end[top_at[cluster.bincount().cumsum(0) - 1]]] = True
    for _ in range(len(start).bit_length()):
        chosen[previous[chosen]] = True
        previous = previous[previous]
    return order[chosen]
