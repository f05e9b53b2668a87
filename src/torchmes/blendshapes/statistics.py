"""The paper's measures on patterns. It defines neither d' nor its residuals, so those are reconstructions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.blendshapes.channels import FACE_CHANNELS, GAZE, matching

NOT_GAZE = ~GAZE[: len(FACE_CHANNELS)]
DISCRIMINATIVE = NOT_GAZE & ~matching("BrowLowerer")[: len(FACE_CHANNELS)]
"""Table 5: without the channels that a headset's pressure moves, whatever the emotion."""
_CHUNK_CLIPS = 1024


class Separation(NamedTuple):
    within: Tensor
    between: Tensor
    d_prime: Tensor


def membership(names: Sequence[str] | pd.Series, like: Tensor) -> tuple[list[str], Tensor]:
    """The distinct names, and `(names, N)`: one where a clip has that name."""
    distinct, codes = np.unique(np.asarray(names, dtype=str), return_inverse=True)
    return distinct.tolist(), torch.tensor(codes == np.arange(len(distinct))[:, None]).to(like)


def separation(patterns: Tensor, emotions: Sequence[str] | pd.Series, kept: Tensor | None = None) -> Separation:
    """The mean cosine of pairs within an emotion and between emotions, and their difference in pooled SDs.

    `kept` `(S, N)` gives S subsets of the `(N, C)` patterns at once. With too few pairs, a result is NaN.
    """
    units = F.normalize(patterns.double(), dim=1)
    subsets = units.new_ones(1, len(units)) if kept is None else kept.to(units)
    # Sums of the cosines' powers 0, 1 and 2 over all pairs follow from the moments of the unit vectors.
    within, size = units.new_zeros(3, len(subsets)), units.shape[1]
    totals = [units.new_zeros(len(subsets), size**power) for power in range(3)]
    for members in membership(emotions, units)[1]:
        own = [torch.zeros_like(total) for total in totals]
        for rows in members.nonzero()[:, 0].split(_CHUNK_CLIPS):
            some = units[rows]
            for moment, terms in zip(
                own, (some[:, :1] ** 0, some, (some[:, None] * some[..., None]).flatten(1)), strict=True
            ):
                moment += subsets[:, rows] @ terms
        within += torch.stack([moment.square().sum(1) for moment in own])
        totals = [total + moment for total, moment in zip(totals, own, strict=True)]
    between = torch.stack([total.square().sum(1) for total in totals]) - within
    within -= torch.stack([subsets @ units.square().sum(1) ** power for power in range(3)])  # a clip with itself
    pairs, sums, squares = torch.stack((within, between), dim=1)
    means = sums / pairs.masked_fill(pairs < 1, torch.nan)
    spread = (squares / pairs - means**2).mean(0).clamp_min(0).sqrt()
    result = means[0], means[1], (means[0] - means[1]) / spread.masked_fill(spread < 1e-6, torch.nan)
    return Separation(*(part[0] if kept is None else part for part in result))


def residuals(patterns: Tensor, emotions: Sequence[str] | pd.Series) -> pd.DataFrame:
    """(O - E) / sqrt(E) on the emotion by channel table of summed `(N, 63)` activation."""
    names, members = membership(emotions, patterns)
    counted = members @ patterns.clamp_min(0)
    expected = counted.sum(1, keepdim=True) * counted.sum(0) / counted.sum()
    values = ((counted - expected) / expected.sqrt()).nan_to_num(0).cpu().numpy()
    return pd.DataFrame(values, pd.Index(names, name="emotion"), FACE_CHANNELS)


def correlation(a: Tensor, b: Tensor) -> Tensor:
    """Pearson's, along the last axis. A constant gives zero."""
    return F.cosine_similarity(a - a.mean(-1, keepdim=True), b - b.mean(-1, keepdim=True), dim=-1, eps=1e-12)


def spearman(a: Tensor, b: Tensor) -> Tensor:
    """Along the last axis; ties share their mean rank."""

    def ranks(values: Tensor) -> Tensor:
        values, ordered = values.contiguous(), values.sort().values.contiguous()
        return (torch.searchsorted(ordered, values) + torch.searchsorted(ordered, values, right=True)).double()

    return correlation(ranks(a), ranks(b))


def compared(ours: Tensor, our_emotions: pd.Series, theirs: Tensor, their_emotions: pd.Series) -> pd.DataFrame:
    """Table 2 in one space: per emotion, the correlation of the mean patterns and our clips' mean best cosine."""
    rows = []
    for emotion in sorted(set(our_emotions) & set(their_emotions)):
        a, b = (
            x[torch.tensor((own == emotion).tolist())] for x, own in ((ours, our_emotions), (theirs, their_emotions))
        )
        best = (F.normalize(a, dim=1) @ F.normalize(b, dim=1).T).amax(1)
        rows.append((emotion, float(correlation(a.mean(0), b.mean(0))), float(best.mean())))
    table = pd.DataFrame(rows, columns=["emotion", "correlation", "best_match_cosine"])
    if rows:
        table.loc[len(table)] = ["mean", table.correlation.mean(), table.best_match_cosine.mean()]
    return table
