"""Closed intervals of whole numbers.

Every function takes them as `(N,)` tensors `start` and `end`, and counts both ends.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.signal.ragged import Ragged


def iou(start: Tensor, end: Tensor, other_start: Tensor, other_end: Tensor) -> Tensor:
    """The intersection over union of `start` to `end` and `other_start` to `other_end`, with both ends counted.

    >>> iou(*torch.tensor([0, 3, 2, 7])).item()
    0.25
    """
    shared = shared_length(start, end, other_start, other_end).double()
    return shared / (end - start + other_end - other_start + 2 - shared)


def overlapping_pairs(start: Tensor, end: Tensor) -> tuple[Tensor, Tensor]:
    """The indices of every two intervals from `start` to `end` that share a point, once each."""
    ordered, order = start.sort(stable=True)
    started_by_its_end = torch.searchsorted(ordered, end[order], right=True)
    started_with_it = torch.arange(1, len(start) + 1, device=start.device)
    later_partners = started_by_its_end - started_with_it
    pairs = Ragged(later_partners, int(later_partners.sum()))
    return order[pairs.owner], order[pairs.owner + pairs.position + 1]


def pairs_between(start: Tensor, end: Tensor, other_start: Tensor, other_end: Tensor) -> tuple[Tensor, Tensor]:
    """The indices of each interval `start` to `end` and each `other_start` to `other_end` that share a point."""
    # Of two that share a point, one starts inside the other.
    own_outer, other_inner = _points_within(start, end, other_start)
    other_outer, own_inner = _points_within(other_start + 1, other_end, start)
    return torch.cat((own_outer, own_inner)), torch.cat((other_inner, other_outer))


def _points_within(start: Tensor, end: Tensor, points: Tensor) -> tuple[Tensor, Tensor]:
    """The indices of each interval and each of `points` that lies in it."""
    ordered, order = points.sort(stable=True)
    first = torch.searchsorted(ordered, start.contiguous())
    counts = (torch.searchsorted(ordered, end.contiguous(), right=True) - first).clamp_min(0)
    pairs = Ragged(counts, int(counts.sum()))
    return pairs.owner, order[pairs.spread(first) + pairs.position]


def components(count: int, a: Tensor, b: Tensor) -> tuple[Tensor, int]:
    """Each node's connected component, numbered in order of their first nodes, and how many there are.

    Args:
        count: How many nodes the graph has.
        a: `(E,)`: one end of each edge.
        b: `(E,)`: the other.
    """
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
    """The group of each interval `start` to `end`, and their number. A chain of IoUs `above_iou` links a group."""
    a, b = overlapping_pairs(start, end)
    linked = iou(start[a], end[a], start[b], end[b]) > above_iou
    return components(len(start), a[linked], b[linked])


def covered(start: Tensor, end: Tensor, length: int) -> Tensor:
    """`(length,)` bool: the points inside any interval from `start` to `end`."""
    steps = torch.bincount(start, minlength=length + 1) - torch.bincount(end + 1, minlength=length + 1)
    return steps.cumsum(0)[:length] > 0


def touches(start: Tensor, end: Tensor, marked: Tensor) -> Tensor:
    """Whether each interval from `start` to `end` holds a point that is True in the `(T,)` `marked`."""
    return share_marked(start, end, marked) > 0


def shared_length(start: Tensor, end: Tensor, other_start: Tensor, other_end: Tensor) -> Tensor:
    """How many points `start` to `end` shares with `other_start` to `other_end`."""
    return (end.minimum(other_end) - start.maximum(other_start) + 1).clamp_min(0)


def share_marked(start: Tensor, end: Tensor, marked: Tensor) -> Tensor:
    """The share of the points from each `start` to its `end` that are True in the `(T,)` `marked`."""
    so_far = marked.cumsum(0)
    count = so_far.take(end) - so_far.take(start) + marked.take(start)
    return count / (end - start + 1)


def unclaimed(start: Tensor, end: Tensor, strength: Tensor) -> Tensor:
    """`(N,)` bool: which intervals from `start` to `end` are kept.

    Each gives way if kept ones of more `strength` hold half of it.

    >>> unclaimed(torch.tensor([0, 1, 3]), torch.tensor([4, 3, 20]), torch.tensor([3.0, 2.0, 1.0])).tolist()
    [True, False, True]
    """
    a, b = overlapping_pairs(start, end)
    a_is_stronger = strength[a] >= strength[b]
    strong, weak = a.where(a_is_stronger, b), b.where(a_is_stronger, a)
    shared = shared_length(start[a], end[a], start[b], end[b])
    kept = torch.ones_like(start, dtype=torch.bool)
    while True:  # each round settles the next strongest of every cluster
        claimed = torch.zeros_like(start).index_add_(0, weak, shared * kept[strong])
        now_kept = 2 * claimed < end - start + 1
        if torch.equal(kept, now_kept):
            return kept
        kept = now_kept


def heaviest_disjoint(start: Tensor, end: Tensor, weight: Tensor) -> Tensor:
    """The indices, by time, of the intervals `start` to `end` that share no point and have most `weight` together.

    >>> heaviest_disjoint(torch.tensor([0, 2, 5]), torch.tensor([3, 6, 8]), torch.tensor([2.0, 3.0, 2.0]))
    tensor([0, 2])
    """
    if not len(start):
        return start
    order = start.argsort(stable=True)
    start, end = start[order], end[order]
    starts_cluster = start[1:] > end.cummax(0).values[:-1]
    cluster = F.pad(starts_cluster.cumsum(0), (1, 0))
    previous, heaviest_ends = _heaviest_chains(start, end, weight[order].double(), cluster)

    chosen = torch.zeros_like(start, dtype=torch.bool)
    chosen[heaviest_ends] = True
    for _ in range(len(start).bit_length()):  # each round follows the chains twice as far back
        chosen[previous.where(chosen, heaviest_ends[0])] = True
        previous = previous[previous]
    return order[chosen]


def _heaviest_chains(start: Tensor, end: Tensor, weight: Tensor, cluster: Tensor) -> tuple[Tensor, Tensor]:
    """Dynamic programming over intervals in order of start. No two of different `cluster`s share a point.

    Returns:
        For each interval, the one before it in the heaviest chain that ends with it, or itself; and for each cluster,
        the last interval of its heaviest chain.
    """
    sizes = cluster.bincount()
    clusters = Ragged(sizes, len(start))
    # Whole numbers make sums exact. Each cluster's lie above those of the one before, so one cummax serves all.
    units = (weight / clusters.spread(clusters.sum(weight)) * 2**30).long() + 1
    floor = cluster * 2**32
    by_end = end.argsort(stable=True)
    ended_before = torch.searchsorted(end[by_end], start)
    best = floor + units
    while True:  # each round lets chains grow by one interval
        top, top_at = best[by_end].cummax(0)
        best_before = F.pad(top, (1, 0))[ended_before]
        grown = best_before.maximum(floor) + units
        if torch.equal(best, grown):
            break
        best = grown
    itself = torch.arange(len(start), device=start.device)
    previous = torch.where(best_before > floor, by_end[top_at[ended_before - 1]], itself)
    return previous, by_end[top_at[clusters.ends]]
