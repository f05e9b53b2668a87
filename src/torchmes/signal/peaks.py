"""Peaks of one curve, and choosing among intervals that overlap."""

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.signal.intervals import iou, overlapping_pairs


def moving_mean(values: Tensor, reach: int) -> Tensor:
    """The mean of `(T, ...)` `values` over `reach` rows each way, or as many as there are.

    >>> moving_mean(torch.tensor([0.0, 6, 0, 0]), 1).tolist()
    [3.0, 2.0, 2.0, 0.0]
    """
    columns = values.reshape(len(values), -1).T
    return F.avg_pool1d(columns, 2 * reach + 1, 1, reach, count_include_pad=False).T.reshape(values.shape)


def peaks(values: Tensor, reach: int, above: float) -> Tensor:
    """The rows that are highest in their neighbourhood. A flat top gives its first row.

    Args:
        values: `(T,)`
        reach: How many rows each way count as the neighbourhood.
        above: What a peak must exceed.

    >>> peaks(torch.tensor([0.0, 2, 2, 0, 0, 3, 0, 1]), 2, 0.5).tolist()
    [1, 5]
    """
    highest = F.max_pool1d(values[None], 2 * reach + 1, 1, reach)[0]
    rising = values > F.pad(values[:-1], (1, 0), value=-torch.inf)
    return ((values == highest) & rising & (values > above)).nonzero()[:, 0]


def suppress(start: Tensor, end: Tensor, score: Tensor, above_iou: float) -> Tensor:
    """Non-maximum suppression: the indices that are left, best first.

    Args:
        start: `(N,)` on the CPU.
        end: `(N,)`, inclusive.
        score: `(N,)`; higher is better.
        above_iou: An interval goes if its IoU with a better one that is left exceeds this.

    >>> suppress(torch.tensor([0, 1, 9]), torch.tensor([5, 6, 12]), torch.tensor([0.5, 0.9, 0.1]), 0.5).tolist()
    [1, 2]
    """
    a, b = overlapping_pairs(start, end)
    clash = iou(start[a], end[a], start[b], end[b]) > above_iou
    # Each interval's rivals lie together, from its place in `first` to the next interval's.
    owner, order = torch.cat((a[clash], b[clash])).sort()
    rivals = torch.cat((b[clash], a[clash]))[order].numpy()
    first = torch.searchsorted(owner, torch.arange(len(start) + 1)).tolist()
    beaten = torch.zeros(len(start), dtype=torch.bool).numpy()
    kept = []
    for index in score.argsort(descending=True, stable=True).tolist():
        if not beaten[index]:
            kept.append(index)
            beaten[rivals[first[index] : first[index + 1]]] = True
    return torch.tensor(kept, dtype=torch.long)
