"""Flow's displacement drifts over many seconds. The mesh is coarser but does not, so one is tied to the other."""

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.motion.vectors import largest_move
from torchmes.signal.banded import solve_banded
from torchmes.signal.dispatch import use_kernel
from torchmes.spotting.default.paths import Paths

# The mesh's error on real faces, across and down.
_MESH_ERRORS_PD = 0.007, 0.015
_MESH_ERROR_S = 1.0  # how long one such error lasts
_MESH_ERROR_PER_RADIAN = 7  # its relative growth as the head leaves its usual pose
# Flow's drift within a second: on a still face, per unit of the zone's own speed, and per unit of the head's.
_STILL_DRIFT_PD, _DRIFT_PER_MOVE, _DRIFT_PER_TURN_PD = 0.001, 0.1, 0.01


def tied_to_mesh(paths: Paths, mesh: Tensor, turned: Tensor) -> Tensor:
    """`(T, Q, 2)`: a zone's displacement, plus a slow drift that makes it agree with the mesh in the long run.

    This is a Kalman smoother for a random walk, which is quick where flow is unsure and slow elsewhere.

    Args:
        paths: The zone's.
        mesh: `(T, P, 2)`: `Shape.points`.
        turned: `(T,)`: how far the head is from its usual pose, in radians.
    """
    rate_hz = paths.rows.batch.rate_hz
    to_earlier = _stiffness(paths)
    # The weight of one row's mesh, for an error of one pupil distance.
    to_mesh = 1 / ((1 + (_MESH_ERROR_PER_RADIAN * turned).square()) * _MESH_ERROR_S * rate_hz)
    if use_kernel(mesh.device, len(mesh), 2 * len(paths.zone.points)):
        from torchmes.spotting.default.kernels import drift

        return drift.tied_to_mesh(paths, mesh, to_earlier, to_mesh, _MESH_ERRORS_PD)
    to_later = F.pad(to_earlier[1:], (0, 1))
    gaps = mesh[:, paths.zone.points] - paths.displacement
    drifts = []
    for axis, error_pd in enumerate(_MESH_ERRORS_PD):
        weight = to_mesh / error_pd**2
        band = torch.stack((weight + to_earlier + to_later, -to_earlier), dim=1)
        drifts.append(solve_banded(band, gaps[..., axis] * weight[:, None]))
    return paths.displacement + torch.stack(drifts, dim=2).float()


def _stiffness(paths: Paths) -> Tensor:
    """`(T,)`: one over the variance of the drift since the row before; zero at the start of a stretch."""
    stretches, rate_hz = paths.rows.stretches, paths.rows.batch.rate_hz
    before, after = stretches.shifted(-1), stretches.shifted(1)
    speed = largest_move(paths.displacement, before, after) * rate_hz / 2
    turning = largest_move(paths.turn[:, None], before, after) * rate_hz / 2
    per_second = _STILL_DRIFT_PD**2 + (_DRIFT_PER_MOVE * speed).square() + (_DRIFT_PER_TURN_PD * turning).square()
    return (rate_hz / per_second).index_fill_(0, stretches.starts, 0)
