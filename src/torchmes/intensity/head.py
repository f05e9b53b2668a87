"""Removing the head's translation, rotation and scale.

Here `points` are `(S, d, N, T)`. A radius is the RMS distance of a face's points from their centre.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.face.regions import DLIB_68, TEMPLATE
from torchmes.intensity.padding import at_rows, extended

_ROTATION_ROUNDS = 6  # enough to agree with an SVD to 1e-4, even for a flat face
_LEAST_VARIANCE = 1e-9  # squared radii; keeps the weights of a face without noise finite
_RIDGE = 1e-6  # keeps the fit of the parallax solvable when points are missing
# These three were chosen on scripted sequences.
_FIT_ROUNDS = 3
_ERROR_REACH = 4  # frames each way: a tracking error lasts no longer than this
_ERROR_RATIO = 2  # its misfit is at least this many times that of the frames around it


def nearest_rotation(matrices: Tensor) -> Tensor:
    """The rotation, never a reflection, that is nearest to each of the `(S, d, d, T)` `matrices`.

    Adding the cofactors keeps the singular vectors and evens out the singular values, many times faster than an SVD.
    In 2D, once is exact.
    """
    if matrices.shape[1] == 2:
        signs = matrices.new_tensor([[1, -1], [-1, 1]])[..., None]
        return _with_unit_rows(matrices + matrices.flip(1, 2) * signs)
    for _ in range(_ROTATION_ROUNDS):
        matrices = _with_unit_rows(matrices)
        cofactors = torch.linalg.cross(matrices.roll(-1, 1), matrices.roll(-2, 1), dim=2)
        matrices = matrices + cofactors
    return _with_unit_rows(matrices)


def superimposed(points: Tensor, reference: Tensor, weights: Tensor) -> Tensor:
    """The `points`, with each frame moved, turned and scaled onto a face by least squares.

    Args:
        points: `(S, d, N, T)`
        reference: `(S, d, N)`: that face.
        weights: `(S, N, T)`, or `(S, N, 1)` for all frames alike: how much each point counts.
    """
    dimensions = points.shape[1]
    weights = weights / weights.sum(1, keepdim=True).clamp_min(1e-30)
    # A row of ones under the reference lets one product give the centre as well as the second moments.
    basis = torch.cat((reference, torch.ones_like(reference[:, :1])), 1)
    if weights.shape[2] == 1:
        moments = (basis * weights.mT)[:, None] @ points
    else:
        moments = basis[:, None] @ (points * weights[:, None])
    centre = moments[:, :, dimensions]  # (S, d, T)
    target_centre = reference @ weights
    covariance = moments[:, :, :dimensions] - centre[:, :, None] * target_centre[:, None]  # (S, d, d, T)
    target_variance = reference.square().sum(1, keepdim=True) @ weights - target_centre.square().sum(1, keepdim=True)

    rotation = nearest_rotation(covariance)
    scale = target_variance[:, None] / (rotation * covariance).sum((1, 2), keepdim=True).clamp_min(1e-30)
    linear = rotation * scale
    shift = target_centre - (linear * centre[:, :, None]).sum(1)
    # Axis by axis, as a batch of 3 x 3 matrix products is slow.
    moved = torch.addcmul(shift[:, :, None], linear[:, 0, :, None], points[:, :1])
    for axis in range(1, dimensions):
        moved.addcmul_(linear[:, axis, :, None], points[:, axis : axis + 1])
    return moved


def normalised(face: Tensor, present: Tensor) -> Tensor:
    """The `(S, d, N)` `face`, centred and scaled to a radius of 1 by its `(S, N)` `present` points. Others are 0."""
    share = (present / present.sum(1, keepdim=True).clamp_min(1))[:, None]
    centre = (face * share).sum(2, keepdim=True)
    face = (face - centre) * present[:, None]
    radius = (face.square() * share).sum((1, 2), keepdim=True).sqrt()
    return face / radius.clamp_min(1e-30)


def fullest_face(points: Tensor, seen: Tensor) -> tuple[Tensor, Tensor]:
    """The first frame of `points` in which the most are `seen`, as `(S, d, N)`, and `(S, N)` which those are."""
    frame = seen.sum(1).argmax(1, keepdim=True)
    return at_rows(points, frame)[..., 0], at_rows(seen, frame)[..., 0]


def without_head(points: Tensor, seen: Tensor, real: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Lay all frames of a sequence onto its mean face.

    Points that move against the rest lose weight from round to round, so that an expression or a jumping point
    does not shift the whole face.

    Args:
        points: `(S, d, N, T)`, in any unit.
        seen: `(S, N, T)` bool, or `(S, N, 1)` if no point comes and goes.
        real: `(S, T)` bool.

    Returns:
        The points in radii, each one's `(S, N)` weight in the fit, and each frame's `(S, T)` misfit in radii.
    """
    face, present = fullest_face(points, seen)
    steadiness = present.float()
    reference = normalised(face, steadiness)
    counted = (seen & real[:, None]).float()
    averaging = counted / counted.sum(2, keepdim=True).clamp_min(1)
    is_flat_dlib = points.shape[1:3] == (2, len(DLIB_68))
    for done in range(1, _FIT_ROUNDS + 1):
        moved = superimposed(points, reference, steadiness[..., None] * seen)
        reference = (moved * averaging[:, None]).sum(3)
        if is_flat_dlib:
            whole = moved.where(seen[:, None], reference[..., None])
            moved -= _parallax(whole, reference, steadiness)
        squared_distances = (moved - reference[..., None]).square_().sum(1)
        if done < _FIT_ROUNDS:
            steadiness = _steadiness((squared_distances * averaging).sum(2), seen.any(2))
    weights = steadiness[..., None] * seen
    misfit = (squared_distances.sqrt_() * weights).sum(1) / weights.sum(1).clamp_min(1e-30)
    return moved, steadiness, misfit


def frame_errors(misfit: Tensor, real: Tensor, above_radii: float) -> Tensor:
    """`(S, T)` bool: the frames in which the whole face is distorted for a moment.

    Args:
        misfit: `(S, T)`, from `without_head`.
        real: `(S, T)` bool.
        above_radii: How much more misfit such a frame has than those around it.
    """
    # Frames past the ends are not counted, or an error in the first frame would be its own surroundings.
    is_outside = F.pad(~real, (_ERROR_REACH, _ERROR_REACH), value=True)
    known = extended(misfit, _ERROR_REACH).masked_fill(is_outside, torch.nan)
    windows = known.unfold(1, 2 * _ERROR_REACH + 1, 1)
    own = windows[..., _ERROR_REACH]
    usual = windows.nanmedian(2).values
    return (own > usual + above_radii) & (own > _ERROR_RATIO * usual)


def _with_unit_rows(matrices: Tensor) -> Tensor:
    """Scaled as a whole, so that the rows have a mean squared length of 1."""
    squared_length = matrices.square().mean((1, 2), keepdim=True).mul_(matrices.shape[1])
    return matrices * squared_length.clamp_min_(1e-30).rsqrt_()


def _steadiness(variance: Tensor, present: Tensor) -> Tensor:
    """`(S, N)` Geman-McClure weights: 1 for a point that stays put, and a quarter for the median point."""
    usual = variance.where(present, torch.nan).nanmedian(1, keepdim=True).values + _LEAST_VARIANCE
    return (usual / (usual + variance)).square().where(present, 0)


def _parallax(moved: Tensor, reference: Tensor, weights: Tensor) -> Tensor:
    """What turning out of the picture does to dlib's points in 2D: an affine camera, with a usual face's depth.

    Left in, a turn of 2 degrees moves the jaw's outline as far as a faint smile moves the mouth.
    """
    depth = torch.from_numpy(TEMPLATE[DLIB_68, 2]).to(moved).expand_as(weights)
    basis = torch.stack((torch.ones_like(depth), depth, *reference.unbind(1)), 2)  # (S, N, 4)
    weighted = (basis * weights[..., None]).mT
    ridge = _RIDGE * torch.eye(basis.shape[2]).to(basis)
    fitting = torch.linalg.solve_ex(weighted @ basis + ridge, weighted).result
    coefficients = fitting[:, None] @ (moved - reference[..., None])
    return basis[:, None] @ coefficients
