"""Subclusters of the ways in which people show one emotion (Section 3.4)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from torchmes.errors import InputError
from torchmes.intensity.alignment import in_one_pose
from torchmes.intensity.record import Intensity, check_alike

MAX_CLUSTERED = 2000
"""Sequences of one emotion. Time and memory grow with the square of their number."""


@dataclass(frozen=True, eq=False)
class Subcluster:
    """Sequences in which much the same points move."""

    members: list[int]
    """Places among the sequences that were clustered."""
    face: Tensor
    """`(N, d)`: the mean of the members' faces at full expression."""
    weights: Tensor
    """`(N,)`: the mean of their weights."""


def ward(vectors: Tensor, count: int) -> list[list[int]]:
    """Ward's `count` clusters of `(S, N)` `vectors`, as lists of members in the order of their first ones.

    >>> ward(torch.tensor([[0.0], [9], [1], [8]]), 2)
    [[0, 2], [1, 3]]
    """
    from scipy.cluster.hierarchy import linkage  # slow to import

    clusters = {place: [place] for place in range(len(vectors))}
    if len(vectors) > count:
        # Each row joins two clusters into a new one. SciPy's `fcluster` would give too few where distances tie.
        joins = linkage(vectors.cpu().numpy(), "ward")[: len(vectors) - count, :2].astype(np.int64)
        for joined, (one, other) in enumerate(joins.tolist(), len(vectors)):
            clusters[joined] = clusters.pop(one) + clusters.pop(other)
    return sorted(map(sorted, clusters.values()))


def full_faces(found: Sequence[Intensity]) -> Tensor:
    """`(S, N, d)`: the face of each of `found` at full expression, all in one head pose."""
    neutral_and_full = []
    for one in found:
        extremes = torch.stack((one.response.argmin(), one.response.argmax()))
        neutral_and_full.append(one.points[extremes])
    return in_one_pose(torch.stack(neutral_and_full))[:, 1]


def subclusters(found: Sequence[Intensity], *, count: int = 3) -> list[Subcluster]:
    """Group sequences by their points' weights, the largest group first.

    Args:
        found: From `estimate`, of sequences that show one emotion with the same points.
        count: How many groups. There are fewer only if there are fewer sequences.
    """
    if len(found) > MAX_CLUSTERED:
        raise InputError(f"{len(found):,} sequences of one emotion are more than the {MAX_CLUSTERED:,} to be clustered")
    check_alike(found, "clustering")
    weights = torch.stack([one.weights for one in found])
    faces = full_faces(found)
    groups = sorted(ward(weights, count), key=len, reverse=True)
    return [Subcluster(members, faces[members].mean(0), weights[members].mean(0)) for members in groups]
