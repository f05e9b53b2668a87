"""What each video's own quiet rows tell about the errors of its flow."""

from typing import NamedTuple

import torch
from torch import Tensor

from torchmes.signal.dispatch import use_kernel
from torchmes.signal.ragged import Ragged, rows_at

_ROWS = 511  # sampled from each video; many times the six leaks of a flow
_ROUNDS = 3  # of reweighting
_SPREAD_STEP = 4  # every fourth of those rows gives the spread
_OUTLIER = 1.5  # standard deviations, at which a row has half its weight
_RIDGE = 2e-5  # in squared pupil distances: a cause that moves less than this in all is given no leak
_MAD_TO_SD = 1.48  # of normal noise
_LEAST_PD = 1e-4  # no flow is this exact, unless pictures repeat
_LARGEST_PD = 0.002  # more is an expression that fills a short clip
_SHARED_WEIGHT = 5  # of the noise that flows share, against each one's own
_SHARED_CLIP = 2  # standard deviations, beyond which a row adds no more to it
# Only rows this quiet count, and only so many count fully, or the filters would learn to cancel an expression.
_LARGEST_QUIET_PD, _ENOUGH_ROWS = 0.004, 300


class Noise(NamedTuple):
    """For K causes and C flows, from N rows of each video, in pupil distances."""

    leaks: Tensor
    """`(videos, K, C)`: how much of each cause shows in each flow."""
    residual: Tensor
    """`(videos, N, C)`: the flow that is left."""
    spread: Tensor
    """`(videos, 1, C)`: its standard deviation where the video is quiet."""
    drawn_from: Tensor
    """`(videos, 1, 1)`: how many rows the N were drawn from."""

    def covariance(self) -> Tensor:
        """`(videos, C, C)`: of the flow that is left."""
        quiet = self.residual.clamp(-_SHARED_CLIP * self.spread, _SHARED_CLIP * self.spread)
        quiet *= self.residual.abs().amax(2, keepdim=True) < _LARGEST_QUIET_PD
        shortfall = (_ENOUGH_ROWS / self.drawn_from).square()
        shared = quiet.mT @ quiet / (_ROWS * (1 + shortfall))
        usual_spread = self.spread.median(2, keepdim=True).values
        alone = torch.diag_embed((self.spread.square() + usual_spread.square())[:, 0])
        return alone + _SHARED_WEIGHT * shared

    def matched_filters(self, patterns: Tensor) -> Tensor:
        """`(videos, C, A)` for `(C, A)` `patterns`, each with a gain of 1.

        What the head fit gets wrong is shared by many regions, so those at rest help to cancel it.
        """
        filters = torch.linalg.solve_ex(self.covariance(), patterns.expand(len(self.spread), -1, -1)).result
        return filters / (filters * patterns).sum(1, keepdim=True)


def fit_noise(causes: Tensor | None, flows: Tensor, videos: Ragged, live: Tensor) -> Noise:
    """Regress flows robustly on their causes, per video and at the short lag.

    The mesh's depth is rough and lids tug at brows, each in a way of that face's own. A ridge keeps a short clip,
    where a turn and a smile may just coincide, from explaining one by the other.

    Args:
        causes: `(T, L, K)`, or None if nothing leaks.
        flows: `(T, L, C)`
        videos: Where each video lies.
        live: `(T,)` bool: the rows that count.
    """
    rows, count = videos.sample(live, _ROWS)
    count = count[:, None, None]
    y = rows_at(flows[:, 0], rows) * (count > 0)
    count = count.clamp_min(1)
    if causes is None:
        return Noise(y[:, :0], y, _spread(y, videos), count)
    x = rows_at(causes[:, 0], rows)
    ridge = _RIDGE * _ROWS / count
    residual = y
    for _ in range(_ROUNDS):
        spread = _spread(residual, videos)
        outlier_pd = _OUTLIER * spread.clamp_max(_LARGEST_PD)
        leaks = _reweighted_fit(x, y, residual, outlier_pd, ridge, videos)
        residual = torch.baddbmm(y, x, leaks, alpha=-1)
    return Noise(leaks, residual, spread, count)


def _spread(residual: Tensor, videos: Ragged) -> Tensor:
    """`(videos, 1, C)`: a standard deviation that a few large movements do not raise."""
    sizes = residual[:, ::_SPREAD_STEP].abs()
    median = videos.kth_smallest(sizes, (sizes.shape[1] + 1) // 2)
    return _MAD_TO_SD * median[:, None].clamp_min(_LEAST_PD)


def _reweighted_fit(
    x: Tensor, y: Tensor, residual: Tensor, outlier_pd: Tensor, ridge: Tensor, videos: Ragged
) -> Tensor:
    """`(videos, K, C)`: ridge regression of each column of `y` on `x`. A large `residual` lowers a weight."""
    if use_kernel(x.device, videos.total, y.shape[2]):
        from torchmes.spotting.default.kernels import noise

        return noise.reweighted_fit(x, y, residual, outlier_pd, ridge)
    size = x.shape[2]
    weights = 1 / (1 + (residual / outlier_pd).square())
    products = (x[..., None] * x[..., None, :]).flatten(2)
    normal = (weights.mT @ products).unflatten(2, (size, size))
    normal += ridge[..., None] * torch.eye(size, device=x.device)
    right = (weights * y).mT @ x
    return torch.linalg.solve_ex(normal, right[..., None]).result[..., 0].mT
