"""What each video's own quiet rows tell about the errors of its flow."""

from typing import NamedTuple

import torch
from torch import Tensor

from torchmes.signal.ragged import Ragged

_ROWS, _ROUNDS, _OUTLIER, _RIDGE = 511, 3, 1.5, 2e-5
_MAD_TO_SD = 1.48
_LEAST_PD = 1e-4
_LARGEST_PD = 0.002  # more is an expression that fills a short clip
_SHARED_WEIGHT, _SHARED_CLIP = 5, 2
_LARGEST_QUIET_PD, _ENOUGH_ROWS = 0.004, 300  # or the filters would learn to cancel an expression


class Noise(NamedTuple):
    leaks: Tensor
    """`(videos, K, C)`: how much of each cause shows in each flow."""
    covariance: Tensor
    """`(videos, C, C)`: of what is left."""

    def matched_filters(self, patterns: Tensor) -> Tensor:
        """`(videos, C, A)` for `(C, A)` patterns, each with a gain of 1.

        What the head fit gets wrong is shared by many regions, so those at rest help to cancel it.
        """
        filters = torch.linalg.solve(self.covariance, patterns.expand(len(self.covariance), -1, -1))
        return filters / (filters * patterns).sum(1, keepdim=True)


def fit_noise(causes: Tensor, flows: Tensor, videos: Ragged, live: Tensor) -> Noise:
    """Regress `flows` `(T, C)` robustly on their `causes` `(T, K)`, per video.

    The mesh's depth is rough and lids tug at brows, each in a way of that face's own. A ridge keeps a short clip,
    where a turn and a smile may just coincide, from explaining one by the other.
    """
    rows, count = videos.sample(live, _ROWS)
    x, y, count = causes[rows], flows[rows] * (count > 0)[:, None, None], count.clamp_min(1)[:, None, None]
    products, size = (x[..., None] * x[..., None, :]).flatten(2), causes.shape[1]
    ridge = (_RIDGE * _ROWS / count)[..., None] * torch.eye(size, device=x.device)
    residual = y
    for _ in range(_ROUNDS):
        spread = _MAD_TO_SD * residual[:, ::4].abs().median(1, keepdim=True).values.clamp_min(_LEAST_PD)
        weights = 1 / (1 + (residual / (_OUTLIER * spread.clamp_max(_LARGEST_PD))).square())
        normal = (weights.mT @ products).unflatten(2, (size, size)) + ridge
        leaks = torch.linalg.solve(normal, ((weights * y).mT @ x)[..., None])[..., 0].mT
        residual = y - x @ leaks

    quiet = residual.clamp(-_SHARED_CLIP * spread, _SHARED_CLIP * spread)
    quiet *= residual.abs().amax(2, keepdim=True) < _LARGEST_QUIET_PD
    shared = quiet.mT @ quiet / (_ROWS * (1 + (_ENOUGH_ROWS / count) ** 2))
    alone = torch.diag_embed((spread.square() + spread.median(2, keepdim=True).values.square())[:, 0])
    return Noise(leaks, alone + _SHARED_WEIGHT * shared)
