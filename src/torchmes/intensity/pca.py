"""Principal components: of each point's path (Section 2.1), and of the whole face, which is the paper's baseline."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.intensity.padding import at_rows, batches, over_time, packing, padded, unit_range
from torchmes.intensity.record import Intensity
from torchmes.intensity.weights import oriented

_SQUARINGS = 12  # the 4096th power parts eigenvalues that are 0.3% apart
_NEGLIGIBLE = 1e-8  # of the trace; smaller entries would become denormal numbers, which are slow


def leading_vector(matrices: Tensor) -> Tensor:
    """`(..., K)`: the first eigenvector of each of `(..., K, K)` covariance `matrices`.

    Every column of a high power of a matrix points along that vector. A batch of small `eigh` calls is far slower.
    """
    for done in range(_SQUARINGS):
        if done % 2 == 0:
            trace = matrices.diagonal(dim1=-2, dim2=-1).sum(-1)
            matrices = matrices / trace.clamp_min(1e-30)[..., None, None]
            matrices = matrices * (matrices.abs() > _NEGLIGIBLE)
        matrices = matrices @ matrices
    longest = matrices.diagonal(dim1=-2, dim2=-1).argmax(-1)
    column = matrices.take_along_dim(longest[..., None, None], -1)[..., 0]
    return F.normalize(column, dim=-1, eps=1e-30)


def centred(values: Tensor, real: Tensor) -> Tensor:
    """The `(S, ..., T)` `values` less their mean over time, and zero where `real`, `(S, T)`, is false."""
    mask = over_time(real, values).to(values)
    mean = (values * mask).sum(-1, keepdim=True) / mask.sum(-1, keepdim=True).clamp_min(1)
    return (values - mean).mul_(mask)


def first_component(paths: Tensor) -> Tensor:
    """`(S, T)`: the course of the first principal component of `(S, K, T)` centred `paths`."""
    direction = leading_vector(paths @ paths.mT)
    return (direction[:, None] @ paths)[:, 0]


def point_axes(points: Tensor, real: Tensor) -> Tensor:
    """`(S, d, N, 1)`: the direction in which each of the `(S, d, N, T)` `points` moves most over the `real` frames."""
    paths = centred(points, real)
    with_each_axis = [(paths * paths[:, axis : axis + 1]).sum(3) for axis in range(points.shape[1])]
    covariances = torch.stack(with_each_axis, 3).transpose(1, 2)  # (S, N, d, d)
    return leading_vector(covariances).mT[..., None]


def global_pca(found: Sequence[Intensity]) -> list[Tensor]:
    """The paper's baseline: the first principal component of all of a face's coordinates together.

    Args:
        found: From `estimate`.

    Returns:
        For each sequence, a `(V,)` curve over its usable rows. It runs from 0 to 1, and faces the same way as ours.
    """
    curves: dict[int, Tensor] = {}
    for places in batches([one.points.shape for one in found], found[0].points.device):
        ours = padded([found[place].response for place in places])
        rows, real = packing(ours.isfinite())
        coordinates = padded([found[place].points.flatten(1) for place in places], 0).mT  # (S, N d, T)
        paths = centred(coordinates, real)
        # Either product gives the component, so the smaller one is taken.
        has_more_frames = paths.shape[1] < paths.shape[2]
        component = first_component(paths) if has_more_frames else leading_vector(paths.mT @ paths)
        scaled = unit_range(at_rows(component, rows))
        facing, _, _ = oriented(scaled[:, None], at_rows(ours, rows), real)
        for place, curve in zip(places, facing[:, 0], strict=True):
            curves[place] = curve[: len(found[place].rows)]
    return [curves[place] for place in range(len(found))]
