"""The paper's measures on patterns. It defines neither d' nor its residuals, so those are reconstructions.

A pattern is one clip's change from rest at its apex, in each channel.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.blendshapes.channels import FACE_CHANNELS, GAZE, matching

NOT_GAZE = ~GAZE[: len(FACE_CHANNELS)]
"""`(63,)` bool."""
DISCRIMINATIVE = NOT_GAZE & ~matching("BrowLowerer")[: len(FACE_CHANNELS)]
"""Table 5's channels: also without those that a headset's pressure moves, whatever the emotion."""
_POWERS = (0, 1, 2)  # summed over pairs, these powers of the cosines give their count, mean and variance
_LEAST_SD = 1e-6  # below it, all cosines are the same but for rounding
_CHUNK_CLIPS = 1024  # keeps temporary tensors small


class Separation(NamedTuple):
    """How well patterns tell their emotions apart."""

    within: Tensor
    """The mean cosine of the pairs of clips with one emotion."""
    between: Tensor
    """That of the pairs with different emotions."""
    d_prime: Tensor
    """Their difference, in pooled SDs."""


def membership(names: Sequence[str] | pd.Series, like: Tensor) -> tuple[list[str], Tensor]:
    """The distinct ones among N `names`, and `(distinct, N)` of the type `like`: 1 where a clip has that name."""
    distinct, codes = np.unique(np.asarray(names, dtype=str), return_inverse=True)
    return distinct.tolist(), torch.tensor(codes == np.arange(len(distinct))[:, None]).to(like)


def separation(patterns: Tensor, emotions: Sequence[str] | pd.Series, kept: Tensor | None = None) -> Separation:
    """Table 5's measures. With too few pairs, they are NaN.

    The sum of a power of the cosine over all pairs is the squared length of that moment of the unit vectors. So no
    pair is ever formed, and the time grows only with the number of clips.

    Args:
        patterns: `(N, C)`
        emotions: Each clip's.
        kept: `(S, N)` flags of S subsets of the clips, to get `(S,)` results at once.
    """
    units = F.normalize(patterns.double(), dim=1)
    subsets = units.new_ones(1, len(units)) if kept is None else kept.to(units)
    _, members = membership(emotions, units)
    rows_by_emotion = [own.nonzero()[:, 0] for own in members]
    within, between = [], []
    for power in _POWERS:
        same_emotion = units.new_zeros(len(subsets))
        of_all = units.new_zeros(len(subsets), units.shape[1] ** power)
        for rows in rows_by_emotion:
            moment = _moment(units[rows], subsets[:, rows], power)
            same_emotion += moment.square().sum(1)
            of_all += moment
        with_itself = subsets @ units.square().sum(1) ** power
        within.append(same_emotion - with_itself)
        between.append(of_all.square().sum(1) - same_emotion)

    within_mean, within_variance = _mean_and_variance(*within)
    between_mean, between_variance = _mean_and_variance(*between)
    pooled_sd = ((within_variance + between_variance) / 2).clamp_min(0).sqrt()
    d_prime = (within_mean - between_mean) / pooled_sd.masked_fill(pooled_sd < _LEAST_SD, torch.nan)
    if kept is None:
        return Separation(within_mean[0], between_mean[0], d_prime[0])
    return Separation(within_mean, between_mean, d_prime)


def residuals(patterns: Tensor, emotions: Sequence[str] | pd.Series) -> pd.DataFrame:
    """Pearson's residuals (O - E) / sqrt(E), by emotion and channel, of the summed rises.

    Args:
        patterns: `(N, 63)`
        emotions: Each clip's.
    """
    names, members = membership(emotions, patterns)
    observed = members @ patterns.clamp_min(0)
    expected = observed.sum(1, keepdim=True) * observed.sum(0) / observed.sum()
    values = ((observed - expected) / expected.sqrt()).nan_to_num(0)
    return pd.DataFrame(values.cpu().numpy(), pd.Index(names, name="emotion"), FACE_CHANNELS)


def correlation(a: Tensor, b: Tensor) -> Tensor:
    """Pearson's, of `a` and `b` along the last axis. A constant gives zero."""
    return F.cosine_similarity(a - a.mean(-1, keepdim=True), b - b.mean(-1, keepdim=True), dim=-1, eps=1e-12)


def spearman(a: Tensor, b: Tensor) -> Tensor:
    """The rank correlation of `a` and `b` along the last axis, batched on their device. Ties share their mean rank."""
    return correlation(_doubled_ranks(a), _doubled_ranks(b))


def compared(ours: Tensor, our_emotions: pd.Series, theirs: Tensor, their_emotions: pd.Series) -> pd.DataFrame:
    """Table 2 in one space: per emotion, the correlation of the mean patterns and our clips' mean best cosine.

    Args:
        ours: `(N, C)` patterns.
        our_emotions: Each one's.
        theirs: `(M, C)` patterns of another dataset.
        their_emotions: Each one's.
    """
    rows = []
    for emotion in sorted(set(our_emotions) & set(their_emotions)):
        our_own = ours[torch.tensor((our_emotions == emotion).tolist())]
        their_own = theirs[torch.tensor((their_emotions == emotion).tolist())]
        cosines = F.normalize(our_own, dim=1) @ F.normalize(their_own, dim=1).T
        of_means = correlation(our_own.mean(0), their_own.mean(0))
        rows.append((emotion, float(of_means), float(cosines.amax(1).mean())))
    table = pd.DataFrame(rows, columns=["emotion", "correlation", "best_match_cosine"])
    if rows:
        table.loc[len(table)] = ["mean", table.correlation.mean(), table.best_match_cosine.mean()]
    return table


def _moment(units: Tensor, subsets: Tensor, power: int) -> Tensor:
    """`(S, C ** power)`: each subset's sum of the flattened outer powers of `(N, C)` vectors."""
    if power == 0:
        return subsets.sum(1, keepdim=True)
    if power == 1:
        return subsets @ units
    total = units.new_zeros(len(subsets), units.shape[1] ** 2)
    for some, flags in zip(units.split(_CHUNK_CLIPS), subsets.split(_CHUNK_CLIPS, dim=1), strict=True):
        total += flags @ (some[:, None] * some[..., None]).flatten(1)
    return total


def _mean_and_variance(pairs: Tensor, sums: Tensor, squares: Tensor) -> tuple[Tensor, Tensor]:
    mean = sums / pairs.masked_fill(pairs < 1, torch.nan)
    return mean, squares / pairs - mean**2


def _doubled_ranks(values: Tensor) -> Tensor:
    values = values.contiguous()
    ordered = values.sort().values.contiguous()
    return (torch.searchsorted(ordered, values) + torch.searchsorted(ordered, values, right=True)).double()
