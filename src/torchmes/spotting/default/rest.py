"""Which of the shapes that a person shows is their rest."""

import torch
from torch import Tensor

from torchmes.motion.shape import Shape
from torchmes.signal.dispatch import use_kernel
from torchmes.signal.ragged import Ragged
from torchmes.spotting.default.actions import BROW_ZONE, MOUTH_ZONE, Zone

SAMPLES = 128  # rows per person, so a rest that fills a fiftieth of the time is seen
_ALIKE = 0.4  # shapes count as one within this share of a large action
_UNLIKE = 8  # times that, beyond which shapes have nothing in common; it spares the processor tiny numbers
_END_BONUS = 2  # a recording usually starts and ends at rest, so a shape seen there counts this much more, for each
# The middle of the range in which the corners of resting mouths in the test clips lay, outward from the template's.
_NEUTRAL_CORNERS_PD = -0.05, -0.02
# Each of these makes a shape e times less likely to be rest. The first is the spread among those faces.
_CORNER_STEP_PD, _LIP_GAP_STEP_PD, _BROW_STEP_PD, _SMILE_STEP_PD = 0.02, 0.05, 0.08, 0.05


def tension(zone: Zone, shape: Shape, smile: Tensor | float) -> Tensor:
    """`(people, N)`: how unlike anyone's rest each shape is, as minus the logarithm of a likelihood.

    Faces at rest have closed lips and mouths of much the same width. Brows are raised more often than lowered.

    Args:
        zone: The part of the face that is judged.
        shape: The whole face's, in N rows of each person.
        smile: `(people, N)`: its size, for a zone of the upper face, which is not at rest in a smile.
    """

    def level_of(action: str) -> Tensor:
        return zone.along_actions(shape.points[..., zone.points, :])[..., zone.names.index(action)]

    if zone is MOUTH_ZONE:
        corners = level_of("corner stretch")
        beyond_neutral = (corners - corners.clamp(*_NEUTRAL_CORNERS_PD)).abs()
        return beyond_neutral / _CORNER_STEP_PD + shape.lip_gap.clamp_min(0) / _LIP_GAP_STEP_PD
    if zone is BROW_ZONE:
        return level_of("brow raise") / _BROW_STEP_PD + smile / _SMILE_STEP_PD
    return torch.zeros_like(shape.lip_gap) + smile / _SMILE_STEP_PD


def rest_of(zone: Zone, shapes: Tensor, tension: Tensor, people: Ragged) -> Tensor:
    """`(people, Q, 2)`: the shape that is both often held and like a neutral face.

    The commonest shape alone would be the smile of someone who smiles for most of a clip.

    Args:
        zone: Whose points these are.
        shapes: `(people, N, Q, 2)`: the points in N rows of each person, in order of time.
        tension: `(people, N)`, from the function of that name.
        people: Where each person's rows lie.
    """
    levels = zone.along_actions(shapes) / zone.large_pd.to(shapes)
    apart = _largest_differences(levels / _ALIKE, people)
    alike = apart.clamp_max_(_UNLIKE).square_().mul_(-0.5).exp_()

    like_shapes = alike.sum(2)
    at_ends = 1 + _END_BONUS * (alike[..., 0] + alike[..., -1])
    usual_tension = (tension[:, None] @ alike)[:, 0] / like_shapes
    likelihood = (like_shapes * at_ends).log() - usual_tension

    near_best = alike[torch.arange(len(shapes), device=shapes.device), likelihood.argmax(1)]
    return (shapes * near_best[..., None, None]).sum(1) / near_best.sum(1)[:, None, None]


def _largest_differences(levels: Tensor, people: Ragged) -> Tensor:
    """`(people, N, N)`: for each two rows of `(people, N, A)` levels, by how much they differ at most."""
    if use_kernel(levels.device, people.total):
        from torchmes.spotting.default.kernels import rest

        return rest.largest_differences(levels)
    return torch.cdist(levels, levels, p=torch.inf)
