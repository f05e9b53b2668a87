"""From raw landmarks to the usable frames, without head motion and tracking errors."""

from typing import NamedTuple

import torch
from torch import Tensor

from torchmes.intensity.head import frame_errors, fullest_face, normalised, without_head
from torchmes.intensity.padding import at_rows, packing
from torchmes.intensity.settings import IntensitySettings


class Cleaned(NamedTuple):
    """Each sequence's usable frames, moved to the front and padded."""

    points: Tensor
    """`(S, d, N, T)` in radii."""
    rows: Tensor
    """`(S, T)`: the row of the input that each frame was."""
    real: Tensor
    """`(S, T)` bool: false in the padding."""
    steadiness: Tensor
    """`(S, N)`: each point's weight in the fit of the head."""
    frame_errors: Tensor
    """`(S,)`: how many frames were left out as tracking errors."""


def cleaned(landmarks: Tensor, wanted: Tensor, settings: IntensitySettings) -> Cleaned:
    """Prepare a batch for the method.

    Args:
        landmarks: `(S, T, N, d)` in any unit, with NaN for what is missing. It may be changed.
        wanted: `(S, T)` bool: other frames are left out.
        settings: The method's.
    """
    points = landmarks.permute(0, 3, 2, 1).contiguous()
    seen = points.sum(1).isfinite()  # (S, N, T)
    points = points.nan_to_num_(0, 0, 0)
    rows, real = packing(wanted & _shows_face(points, seen, settings))
    if not real.all():
        points = at_rows(points, rows)
        seen = at_rows(seen, rows)
    points_come_and_go = not (seen == seen[..., :1]).all()
    if not points_come_and_go:
        seen = seen[..., :1]  # the fit is much quicker with one weight for all frames
    ever_seen = seen.any(2)

    is_error = torch.zeros_like(real)
    if settings.remove_head:
        points, steadiness, misfit = without_head(points, seen, real)
        if settings.frame_error_radii:
            is_error = frame_errors(misfit, real, settings.frame_error_radii)
    else:
        points = _in_radii(points, seen)
        steadiness = ever_seen.float()

    if points_come_and_go:
        points = _held_while_lost(points, seen)
    if not ever_seen.all():
        points = points * ever_seen[:, None, :, None]
    if is_error.any():
        remaining, real = packing(real & ~is_error)
        points = at_rows(points, remaining)
        rows = rows.gather(1, remaining)
    return Cleaned(points, rows, real, steadiness, is_error.sum(1))


def _shows_face(points: Tensor, seen: Tensor, settings: IntensitySettings) -> Tensor:
    """`(S, T)`: the frames with at least half of the points that their sequence ever has at once."""
    count = seen.sum(1)
    has_enough = (count > 0) & (2 * count >= count.amax(1, keepdim=True))
    if not settings.remove_head:
        return has_enough
    x = points[:, 0]
    return has_enough & (x.amax(1) > x.amin(1))  # trackers write zeros for a lost face


def _in_radii(points: Tensor, seen: Tensor) -> Tensor:
    """With one scale for all frames of a sequence."""
    face, present = fullest_face(points, seen)
    unit_face = normalised(face, present)
    scale = unit_face.square().sum((1, 2)) / (unit_face * face).sum((1, 2)).clamp_min(1e-30)
    return points * scale[:, None, None, None]


def _held_while_lost(points: Tensor, seen: Tensor) -> Tensor:
    """A point that is lost for a while stays where it was last seen on the face, or where it will first be."""
    frames = torch.arange(seen.shape[2], device=seen.device)
    last_seen = (seen * frames).cummax(2).values
    first_seen = seen.byte().argmax(2, keepdim=True)
    return points.take_along_dim(last_seen.maximum(first_seen)[:, None], 3)
