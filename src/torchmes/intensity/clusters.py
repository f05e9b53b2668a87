"""Subclusters of the ways in which people show one emotion (Section 3.4)."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from torchmes.errors import InputError
from torchmes.intensity.alignment import in_one_pose
from torchmes.intensity.record import Intensity, check_alike

MAX_CLUSTERED = 2000


@dataclass(frozen=True, eq=False)
class Subcluster:
    members: list[int]
    face: Tensor
    """`(N, d)`: the mean of the members' faces at full expression."""
    weights: Tensor
    """`(N,)`: the mean of their weights."""


def ward(vectors: Tensor, count: int) -> Tensor:
    """`(S,)`: Ward's clusters of `(S, N)` vectors, each named by its first member.

    >>> ward(torch.tensor([[0.0], [9], [1], [8]]), 2)
    tensor([0, 1, 0, 1])
    """
    cost = torch.cdist(vectors.double(), vectors.double()).square_().fill_diagonal_(torch.inf)
    sizes, labels = torch.ones_like(cost[0]), torch.arange(len(cost), device=cost.device)
    for _ in range(len(cost) - count):
        a = int(cost.amin(1).argmin())
        a, b = sorted((a, int(cost[a].argmin())))
        # Lance and Williams' update.
        merged = (sizes + sizes[a]) * cost[a] + (sizes + sizes[b]) * cost[b] - sizes * cost[a, b]
        cost[a] = cost[:, a] = merged / (sizes + sizes[a] + sizes[b])
        cost[b] = cost[:, b] = torch.inf
        sizes[a] += sizes[b]
        labels[labels == b] = a
    return labels


def full_faces(found: Sequence[Intensity]) -> Tensor:
    """`(S, N, d)`: each face at full expression, all in one head pose."""
    ends = torch.stack([one.points[torch.stack((one.response.argmin(), one.response.argmax()))] for one in found])
    return in_one_pose(ends)[:, 1]


def subclusters(found: Sequence[Intensity], *, count: int = 3) -> list[Subcluster]:
    """Of sequences that show one emotion, largest first."""
    if len(found) > MAX_CLUSTERED:
        raise InputError(f"{len(found):,} sequences of one emotion are more than the {MAX_CLUSTERED:,} to be clustered")
    check_alike(found, "clustering")
    weights = torch.stack([one.weights for one in found])
    labels, faces = ward(weights, count), full_faces(found)
    groups = sorted(((labels == label).nonzero()[:, 0].tolist() for label in labels.unique()), key=len, reverse=True)
    return [Subcluster(own, faces[own].mean(0), weights[own].mean(0)) for own in groups]
