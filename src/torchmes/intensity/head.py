"""Removing the head's translation, rotation and scale. Points are `(S, d, N, T)`."""

import torch
from torch import Tensor

from torchmes.face.regions import DLIB_68, TEMPLATE
from torchmes.intensity.padding import at_rows, extended

_ROTATION_ROUNDS, _FIT_ROUNDS = 6, 3
_LEAST_VARIANCE = 1e-9
_ERROR_REACH = 4  # frames each way: a tracking error lasts no longer than this
_ERROR_RATIO = 2


def nearest_rotation(matrices: Tensor) -> Tensor:
    """Of `(S, d, d, T)` matrices, never a reflection.

    Adding the cofactors keeps the singular vectors and evens out the singular values, many times faster than an SVD.
    """
    size = matrices.shape[1]
    for _ in range(1 if size == 2 else _ROTATION_ROUNDS):
        if size == 2:
            cofactors = matrices.flip(1, 2) * matrices.new_tensor([[1, -1], [-1, 1]])[..., None]
        else:
            matrices = _with_unit_rows(matrices)
            cofactors = torch.linalg.cross(matrices.roll(-1, 1), matrices.roll(-2, 1), dim=2)
        matrices = matrices + cofactors
    return _with_unit_rows(matrices)


def _with_unit_rows(matrices: Tensor) -> Tensor:
    return matrices * matrices.square().mean((1, 2), keepdim=True).mul_(matrices.shape[1]).clamp_min_(1e-30).rsqrt_()


def superimposed(points: Tensor, reference: Tensor, weights: Tensor) -> Tensor:
    """Each frame moved, turned and scaled onto `(S, d, N)` by least squares with `(S, N, T or 1)` weights."""
    size, weights = points.shape[1], weights / weights.sum(1, keepdim=True).clamp_min(1e-30)
    basis = torch.cat((reference, torch.ones_like(reference[:, :1])), 1)
    if weights.shape[2] == 1:
        moments = (basis * weights.mT)[:, None] @ points
    else:
        moments = basis[:, None] @ (points * weights[:, None])
    centre, target = moments[:, :, size], reference @ weights
    cross = moments[:, :, :size] - centre[:, :, None] * target[:, None]
    spread = reference.square().sum(1, keepdim=True) @ weights - target.square().sum(1, keepdim=True)
    turn = nearest_rotation(cross)
    turn = turn * (spread[:, None] / (turn * cross).sum((1, 2), keepdim=True).clamp_min(1e-30))
    shift = target - (turn * centre[:, :, None]).sum(1)
    moved = torch.addcmul(shift[:, :, None], turn[:, 0, :, None], points[:, :1])
    for axis in range(1, size):
        moved.addcmul_(turn[:, axis, :, None], points[:, axis : axis + 1])
    return moved


def normalised(face: Tensor, present: Tensor) -> Tensor:
    """`(S, d, N)` faces, whose `(S, N)` present points are centred and have a radius of 1."""
    share = (present / present.sum(1, keepdim=True).clamp_min(1))[:, None]
    face = (face - (face * share).sum(2, keepdim=True)) * present[:, None]
    return face / (face.square() * share).sum((1, 2), keepdim=True).sqrt().clamp_min(1e-30)


def _parallax(moved: Tensor, reference: Tensor, weights: Tensor) -> Tensor:
    """What turning out of the picture does to dlib's points in 2D: an affine camera, with a usual face's depth.

    Left in, a turn of 2 degrees moves the jaw's outline as far as a faint smile moves the mouth.
    """
    depth = torch.from_numpy(TEMPLATE[DLIB_68, 2]).to(moved).expand_as(weights)
    basis = torch.stack((torch.ones_like(depth), depth, *reference.unbind(1)), 2)
    weighted = (basis * weights[..., None]).mT
    fit = torch.linalg.solve_ex(weighted @ basis + 1e-6 * torch.eye(basis.shape[2]).to(basis), weighted).result
    return basis[:, None] @ (fit[:, None] @ (moved - reference[..., None]))


def without_head(points: Tensor, seen: Tensor, real: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The points in radii, each one's `(S, N)` weight in the fit, and each frame's `(S, T)` misfit.

    Points that move against the rest lose weight from round to round, so that an expression or a jumping point
    does not shift the whole face. `seen` is `(S, N, T)`, or `(S, N, 1)` if no point comes and goes.
    """
    fullest = seen.sum(1).argmax(1, keepdim=True)
    steady = at_rows(seen, fullest)[..., 0].float()
    reference = normalised(at_rows(points, fullest)[..., 0], steady)
    counted = (seen & real[:, None]).float()
    share, present = counted / counted.sum(2, keepdim=True).clamp_min(1), seen.any(2)
    for done in range(1, _FIT_ROUNDS + 1):
        moved = superimposed(points, reference, steady[..., None] * seen)
        reference = (moved * share[:, None]).sum(3)
        if points.shape[1:3] == (2, len(DLIB_68)):
            moved -= _parallax(moved.where(seen[:, None], reference[..., None]), reference, steady)
        off = (moved - reference[..., None]).square_().sum(1)
        if done < _FIT_ROUNDS:
            variance = (off * share).sum(2)
            usual = variance.where(present, torch.nan).nanmedian(1, keepdim=True).values + _LEAST_VARIANCE
            steady = (usual / (usual + variance)).square().where(present, 0)
    weights = steady[..., None] * seen
    return moved, steady, (off.sqrt_() * weights).sum(1) / weights.sum(1).clamp_min(1e-30)


def frame_errors(misfit: Tensor, real: Tensor, above_radii: float) -> Tensor:
    """`(S, T)`: the frames in which the whole face is distorted for a moment."""
    misfit = extended(misfit, _ERROR_REACH)
    # Frames past the ends are not counted, or an error in the first frame would be its own surroundings.
    outside = torch.nn.functional.pad(~real, (_ERROR_REACH, _ERROR_REACH), value=True)
    windows = misfit.masked_fill(outside, torch.nan).unfold(1, 2 * _ERROR_REACH + 1, 1)
    own, usual = windows[..., _ERROR_REACH], windows.nanmedian(2).values
    return (own > usual + above_radii) & (own > _ERROR_RATIO * usual)
