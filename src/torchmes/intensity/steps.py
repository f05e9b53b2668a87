"""The method's steps on one padded batch: the paper's Sections 2.1 to 2.3."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

from torchmes.intensity import transitions
from torchmes.intensity.cleaning import Cleaned, cleaned
from torchmes.intensity.head import superimposed
from torchmes.intensity.padding import at_rows, extended, unit_range
from torchmes.intensity.pca import point_axes
from torchmes.intensity.record import Intensity
from torchmes.intensity.settings import IntensitySettings
from torchmes.intensity.weights import oriented, point_weights, strongest

_STILL_RADII = 1e-4  # below this, a point's movement is rounding


class _Course(NamedTuple):
    """What the expression is expected to do."""

    approximation: Tensor  # (S, T)
    rise: Tensor  # (S,)
    fall: Tensor  # (S,)
    is_single_box: Tensor  # (S,) bool


def estimate_batch(
    landmarks: Tensor,
    lengths: Sequence[int],
    rate_hz: Tensor,
    given: Tensor,
    neutral: Tensor,
    settings: IntensitySettings,
) -> list[Intensity]:
    """The intensity of each of S sequences.

    Args:
        landmarks: `(S, T, N, d)`, with NaN for what is missing and in the padding.
        lengths: Each sequence's frames.
        rate_hz: `(S,)` frames per second.
        given: `(S, T)`: the user's approximations. One that is all NaN is to be found.
        neutral: `(S, N, d)` faces at rest, with NaN for one that is not known.
        settings: The method's.
    """
    is_given = given.isfinite().any(1)
    faces = cleaned(landmarks, given.isfinite() | ~is_given[:, None], settings)
    real = faces.real

    # Section 2.1: each point's position along the direction in which it moves most.
    axes = point_axes(faces.points, real)
    responses = (faces.points * axes).sum(1)  # (S, N, T)
    if settings.despike:
        responses = _median_of_three(responses)
    lowest = responses.amin(2)
    travel = responses.amax(2) - lowest
    moving = travel > _STILL_RADII

    # Section 2.2: when the expression comes and goes.
    active = transitions.active_responses(responses * moving[..., None], real, settings.active_share)
    derivative = transitions.median_derivative(active, settings.derivative_s * rate_hz)
    course = _course(active, derivative, real, at_rows(given, faces.rows), is_given, settings)

    # Section 2.3: the mean of the points that follow that course best.
    scaled, distances, is_mirrored = oriented(unit_range(responses), course.approximation, real)
    weights = point_weights(distances, moving)
    kept = strongest(weights, settings.kept_share)
    response = unit_range((kept[:, None] @ scaled)[:, 0])  # Eq. 6
    size = (kept * travel).sum(1) / kept.sum(1).clamp_min(1e-9)

    # A lone transition was taken for a rise. If it ends at the neutral face, it is a fall.
    is_lone = course.is_single_box & (course.rise >= 0) & (course.fall == real.sum(1))
    can_tell = is_lone & neutral.isfinite().all((1, 2))
    if settings.shape == "auto" and settings.remove_head and can_tell.any():
        at_rest = _neutral_responses(neutral, faces, axes) - lowest
        at_rest = (travel - at_rest).where(is_mirrored, at_rest)
        neutral_level = (kept * travel * at_rest).sum(1) / (kept * travel**2).sum(1)
        # A neutral face far beyond the sequence's end differs in build, and tells nothing about the expression.
        is_fall = can_tell & ((neutral_level - 1).abs() < 0.5)
        response = (1 - response).where(is_fall[:, None], response)
        course = _turned_into_falls(course, is_fall)

    counts, sizes, errors = real.sum(1).tolist(), size.tolist(), faces.frame_errors.tolist()
    rises, falls = _input_rows(course.rise, faces), _input_rows(course.fall, faces)
    return [
        Intensity(
            lengths[place],
            rows=faces.rows[place, :count],
            response=response[place, :count],
            approximation=course.approximation[place, :count],
            derivative=derivative[place, :count],
            points=faces.points[place, ..., :count].permute(2, 1, 0),
            weights=weights[place],
            rise=rises[place],
            fall=falls[place],
            size=sizes[place],
            frame_errors=errors[place],
        )
        for place, count in enumerate(counts)
    ]


def _median_of_three(responses: Tensor) -> Tensor:
    wide = extended(responses, 1)
    before, after = wide[..., :-2], wide[..., 2:]
    return responses.clamp(before.minimum(after), before.maximum(after))


def _course(
    active: Tensor, derivative: Tensor, real: Tensor, given: Tensor, is_given: Tensor, settings: IntensitySettings
) -> _Course:
    """The user's own if there is one, else several boxes if the expression repeats, and else the best single box."""
    rise, fall = transitions.best_transitions(active, derivative, real, settings.shape)
    single = transitions.box(rise, fall, real.shape[1])
    several, repeats = transitions.with_repeats(active, single, real)
    is_single = ~is_given & ~repeats if settings.shape == "auto" else ~is_given

    other = unit_range(given.nan_to_num()).where(is_given[:, None], several)
    other_rise, other_fall = transitions.transitions_of(other, real)
    return _Course(
        approximation=single.where(is_single[:, None], other),
        rise=rise.where(is_single, other_rise),
        fall=fall.where(is_single, other_fall),
        is_single_box=is_single,
    )


def _neutral_responses(neutral: Tensor, faces: Cleaned, axes: Tensor) -> Tensor:
    """`(S, N)`: the responses that the neutral face would have as a frame of its sequence."""
    as_frame = neutral.nan_to_num().mT[..., None]
    in_place = superimposed(as_frame, faces.points[..., 0], faces.steadiness[..., None])
    return (in_place * axes).sum(1)[..., 0]


def _turned_into_falls(course: _Course, is_fall: Tensor) -> _Course:
    rise = course.rise.masked_fill(is_fall, -1)
    fall = course.rise.where(is_fall, course.fall)
    boxes = transitions.box(rise, fall, course.approximation.shape[1])
    return course._replace(approximation=boxes.where(is_fall[:, None], course.approximation), rise=rise, fall=fall)


def _input_rows(edges: Tensor, faces: Cleaned) -> list[int | None]:
    """From `(S,)` places among the usable frames. One outside its sequence becomes None."""
    is_inside = (edges >= 0) & (edges < faces.real.sum(1))
    places = edges.clamp(0, faces.rows.shape[1] - 1)
    rows = faces.rows.gather(1, places[:, None])[:, 0].where(is_inside, -1)
    return [row if row >= 0 else None for row in rows.tolist()]
