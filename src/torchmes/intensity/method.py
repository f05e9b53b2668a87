"""From landmarks to intensity: the paper's Sections 2.1 to 2.3."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from torchmes.devices import devices
from torchmes.errors import InputError
from torchmes.intensity.head import frame_errors, normalised, superimposed, without_head
from torchmes.intensity.padding import at_rows, batches, extended, packing, padded, unit_range
from torchmes.intensity.pca import point_axes
from torchmes.intensity.record import Intensity
from torchmes.intensity.settings import IntensitySettings
from torchmes.intensity.transitions import (
    active_responses,
    best_transitions,
    box,
    median_derivative,
    transitions_of,
    with_repeats,
)
from torchmes.intensity.weights import oriented, point_weights, strongest
from torchmes.io.landmarks import check_shape

Array = Tensor | np.ndarray
USUAL_RATE_HZ = 30.0
_STILL_RADII = 1e-4  # below this, a point's movement is rounding


@torch.no_grad()
def estimate(
    sequences: Sequence[Array] | Array,
    *,
    rate_hz: float | Sequence[float] = USUAL_RATE_HZ,
    approximations: Sequence[Array | None] | None = None,
    neutrals: Sequence[Array | None] | None = None,
    settings: IntensitySettings | None = None,
    device: str | torch.device = "auto",
) -> list[Intensity]:
    """The intensity of each `(T, N, 2 or 3)` sequence, in which NaN is missing. Their shapes may differ.

    Args:
        approximations: a `(T,)` course of the expression for each sequence, or None to find its box.
        neutrals: an `(N, d)` neutral face for each, or None. A lone transition towards it is a fall, not a rise.
    """
    target, tensors = devices(device)[0], [torch.as_tensor(_plain(one)) for one in sequences]
    rates = torch.tensor(np.broadcast_to(rate_hz, len(tensors)), dtype=torch.float32)
    if not ((rates > 0) & rates.isfinite()).all():
        raise InputError(f"rate_hz is {rate_hz}, but must be above 0")
    for place, one in enumerate(tensors):
        check_shape(f"sequence {place}", one.shape)
    given = _one_each("approximation", approximations, [one.shape[:1] for one in tensors])
    resting = _one_each("neutral face", neutrals, [one.shape[1:] for one in tensors])
    found: dict[int, Intensity] = {}
    for places in batches([one.shape for one in tensors], target):
        points, course, neutral = (
            padded([parts[place].to(target, torch.float32) for place in places]) for parts in (tensors, given, resting)
        )
        lengths = [len(tensors[place]) for place in places]
        batch = _estimate(points, lengths, rates[places].to(target), course, neutral, settings or IntensitySettings())
        found.update(zip(places, batch, strict=True))
    return [found[place] for place in range(len(tensors))]


def pca_intensity(
    landmarks: Tensor,
    *,
    rate_hz: float = USUAL_RATE_HZ,
    approximation: Tensor | None = None,
    settings: IntensitySettings | None = None,
) -> Tensor:
    """How strong an expression is in each frame, from the first principal component of each point's path.

    This is `estimate` for sequences of one shape, giving only the curves. It passes no gradient.

    Args:
        landmarks: `(..., T, N, 2 or 3)`, in any unit, with NaN where a point is missing.
        rate_hz: Frames per second.
        approximation: `(..., T)`: the expected course. Without it, the rise and the fall are found.
        settings: The method's.

    Returns:
        `(..., T)` from 0 to 1 on the same device, with NaN for frames that could not be used.

    >>> face = torch.rand(20, 2, generator=torch.Generator().manual_seed(0))
    >>> strength = torch.tensor([0.0] * 10 + [0.25, 0.5, 0.75] + [1.0] * 10 + [0.5] + [0.0] * 10)
    >>> landmarks = face.repeat(len(strength), 1, 1)
    >>> landmarks[:, :5, 1] += 0.1 * strength[:, None]
    >>> bool((pca_intensity(landmarks) - strength).abs().max() < 0.02)
    True
    """
    check_shape("landmarks", landmarks.shape[-3:])
    if approximation is not None and approximation.shape != landmarks.shape[:-2]:
        raise InputError(f"approximation: has shape {tuple(approximation.shape)}, not {tuple(landmarks.shape[:-2])}")
    sequences = landmarks.reshape(-1, *landmarks.shape[-3:])
    courses = None if approximation is None else list(approximation.reshape(len(sequences), -1))
    found = estimate(sequences, rate_hz=rate_hz, approximations=courses, settings=settings, device=landmarks.device)
    return torch.stack([one.curve for one in found]).view(landmarks.shape[:-2])


def _plain(values: Array) -> Array:
    return values if isinstance(values, Tensor) else np.require(values, np.float32, ["C", "W"])


def _one_each(name: str, given: Sequence[Array | None] | None, shapes: list[torch.Size]) -> list[Tensor]:
    """NaN stands for one that is not given."""
    given = [None] * len(shapes) if given is None else given
    if len(given) != len(shapes):
        raise InputError(f"there are {len(given)} of {name} for {len(shapes)} sequences")
    for place, (one, shape) in enumerate(zip(given, shapes, strict=True)):
        if one is not None and tuple(one.shape) != shape:
            raise InputError(f"sequence {place}: its {name} has shape {tuple(one.shape)}, not {tuple(shape)}")
    return [
        torch.full(shape, torch.nan) if one is None else torch.as_tensor(_plain(one))
        for one, shape in zip(given, shapes, strict=True)
    ]


def _estimate(
    points: Tensor, lengths: list[int], rate_hz: Tensor, given: Tensor, neutral: Tensor, settings: IntensitySettings
) -> list[Intensity]:
    is_given = given.isfinite().any(1)
    points, rows, real, steady, errors = _cleaned(points, given.isfinite() | ~is_given[:, None], settings)
    axes = point_axes(points, real)
    responses = (points * axes).sum(1)
    if settings.despike:
        wide = extended(responses, 1)
        responses = responses.clamp(wide[..., :-2].minimum(wide[..., 2:]), wide[..., :-2].maximum(wide[..., 2:]))
    low = responses.amin(2)
    travel = responses.amax(2) - low
    moving = travel > _STILL_RADII

    active = active_responses(responses * moving[..., None], real, settings.active_share)
    derivative = median_derivative(active, settings.derivative_s * rate_hz)
    rise, fall = best_transitions(active, derivative, real, settings.shape)
    single = box(rise, fall, real.shape[1])
    several, repeats = with_repeats(active, single, real)
    other = unit_range(at_rows(given, rows).nan_to_num()).where(is_given[:, None], several)
    boxed = ~is_given & ~(repeats & (settings.shape == "auto"))
    approximation = single.where(boxed[:, None], other)
    other_rise, other_fall = transitions_of(other, real)
    rise, fall = rise.where(boxed, other_rise), fall.where(boxed, other_fall)

    scaled, distances, mirrored = oriented(unit_range(responses), approximation, real)
    weights = point_weights(distances, moving)
    kept = strongest(weights, settings.kept_share)
    response = unit_range((kept[:, None] @ scaled)[:, 0])  # Eq. 6
    size = (kept * travel).sum(1) / kept.sum(1).clamp_min(1e-9)

    count = real.sum(1)
    lone = (rise >= 0) & (fall == count) & boxed & neutral.isfinite().all((1, 2))
    if settings.shape == "auto" and settings.remove_head and lone.any():
        at_rest = superimposed(neutral.nan_to_num().mT[..., None], points[..., 0], steady[..., None])
        from_low = (at_rest * axes).sum(1)[..., 0] - low
        level = (kept * travel * (travel - from_low).where(mirrored, from_low)).sum(1) / (kept * travel**2).sum(1)
        # A neutral face far beyond the sequence's end differs in build, and tells nothing about the expression.
        falls = lone & ((level - 1).abs() < 0.5)
        rise, fall = rise.masked_fill(falls, -1), rise.where(falls, fall)
        response = (response - falls[:, None].float()).abs()
        approximation = box(rise, fall, real.shape[1]).where(falls[:, None], approximation)

    edges = torch.stack((rise, fall), 1)
    edges = rows.gather(1, edges.clamp(0, real.shape[1] - 1)).where((edges >= 0) & (edges < count[:, None]), -1)
    facts = zip(lengths, count.tolist(), edges.tolist(), size.tolist(), errors.tolist(), strict=True)
    return [
        Intensity(
            length,
            rows=rows[place, :usable],
            response=response[place, :usable],
            approximation=approximation[place, :usable],
            derivative=derivative[place, :usable],
            points=points[place, ..., :usable].permute(2, 1, 0),
            weights=weights[place],
            rise=first if first >= 0 else None,
            fall=last if last >= 0 else None,
            size=radii,
            frame_errors=left_out,
        )
        for place, (length, usable, (first, last), radii, left_out) in enumerate(facts)
    ]


def _cleaned(points: Tensor, wanted: Tensor, settings: IntensitySettings) -> tuple[Tensor, ...]:
    """From `(S, T, N, d)`: the usable frames as `(S, d, N, T)` in radii; their rows; which of them are not padding;
    each point's weight in the head's fit; and how many frames were tracking errors.
    """
    points = points.permute(0, 3, 2, 1).contiguous()
    seen = points.sum(1).isfinite()
    points = points.nan_to_num_(0, 0, 0)
    # Trackers write zeros for a lost face.
    has_width = points[:, 0].amax(1) > points[:, 0].amin(1) if settings.remove_head else wanted
    count = seen.sum(1)
    rows, real = packing(wanted & has_width & (count > 0) & (2 * count >= count.amax(1, keepdim=True)))
    if not real.all():
        points, seen = at_rows(points, rows), at_rows(seen, rows)
    if whole := bool((seen == seen[..., :1]).all()):
        seen = seen[..., :1]
    steady, wrong = seen.any(2).float(), torch.zeros_like(real)
    if settings.remove_head:
        points, steady, misfit = without_head(points, seen, real)
        if settings.frame_error_radii:
            wrong = frame_errors(misfit, real, settings.frame_error_radii)
    else:
        fullest = seen.sum(1).argmax(1, keepdim=True)
        face, present = at_rows(points, fullest)[..., 0], at_rows(seen, fullest)[..., 0]
        unit = normalised(face, present)
        points = points * (unit.square().sum((1, 2)) / (unit * face).sum((1, 2)).clamp_min(1e-30))[:, None, None, None]
    if not whole:
        # A point that is lost for a while stays where it was last seen on the face.
        latest = (seen * torch.arange(seen.shape[2], device=seen.device)).cummax(2).values
        points = points.take_along_dim(latest.maximum(seen.byte().argmax(2, keepdim=True))[:, None], 3)
    if not seen.any(2).all():
        points = points * seen.any(2)[:, None, :, None]
    if wrong.any():
        again, real = packing(real & ~wrong)
        points, rows = at_rows(points, again), rows.gather(1, again)
    return points, rows, real, steady, wrong.sum(1)
