"""Principal components: of each point's path (Section 2.1), and of the whole face, which is the paper's baseline."""

from collections.abc import Sequence

import torch
from torch import Tensor

from torchmes.intensity.padding import at_rows, batches, packing, padded, unit_range
from torchmes.intensity.record import Intensity
from torchmes.intensity.weights import oriented

_SQUARINGS = 12  # the 4096th power parts eigenvalues that are 0.3% apart


def leading_vector(matrices: Tensor) -> Tensor:
    """`(..., K)` of `(..., K, K)` covariances, by repeated squaring: a batch of small `eigh` calls is far slower."""
    for done in range(_SQUARINGS):
        if done % 2 == 0:
            matrices = matrices / matrices.diagonal(dim1=-2, dim2=-1).sum(-1).clamp_min(1e-30)[..., None, None]
            matrices = matrices * (matrices.abs() > 1e-8)  # denormal numbers are slow
        matrices = matrices @ matrices
    longest = matrices.diagonal(dim1=-2, dim2=-1).argmax(-1)[..., None, None]
    return torch.nn.functional.normalize(matrices.take_along_dim(longest, -1)[..., 0], dim=-1, eps=1e-30)


def centred(values: Tensor, real: Tensor) -> Tensor:
    """Less the mean over time, and zero in the padding."""
    mask = real.view(len(real), *[1] * (values.ndim - 2), -1).to(values)
    return (values - (values * mask).sum(-1, keepdim=True) / mask.sum(-1, keepdim=True).clamp_min(1)).mul_(mask)


def point_axes(points: Tensor, real: Tensor) -> Tensor:
    """`(S, d, N, 1)`: the direction in which each of `(S, d, N, T)` points moves most."""
    paths = centred(points, real)
    rows = [(paths * paths[:, axis : axis + 1]).sum(3) for axis in range(points.shape[1])]
    return leading_vector(torch.stack(rows, 3).transpose(1, 2)).mT[..., None]


def global_pca(found: Sequence[Intensity]) -> list[Tensor]:
    """Each sequence's `(V,)` first component of all coordinates, from 0 to 1 and facing the same way as ours."""
    curves: dict[int, Tensor] = {}
    for places in batches([one.points.shape for one in found], found[0].points.device):
        ours = padded([found[place].response for place in places])
        rows, real = packing(ours.isfinite())
        paths = centred(padded([found[place].points.flatten(1) for place in places], 0).mT, real)
        if paths.shape[1] < paths.shape[2]:
            scores = (leading_vector(paths @ paths.mT)[:, None] @ paths)[:, 0]
        else:
            scores = leading_vector(paths.mT @ paths)
        facing = oriented(unit_range(at_rows(scores, rows))[:, None], at_rows(ours, rows), real)[0]
        curves |= {place: curve[0, : len(found[place].rows)] for place, curve in zip(places, facing, strict=True)}
    return [curves[place] for place in range(len(found))]
