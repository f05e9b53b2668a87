"""Which of the shapes that a person shows is their rest."""

import torch
from torch import Tensor

from torchmes.motion.shape import Shape
from torchmes.signal.ragged import Ragged
from torchmes.spotting.default.actions import BROW_ZONE, MOUTH_ZONE, Zone

_SAMPLES = 128  # rows per person, so a rest that fills a fiftieth of the time is seen
_ALIKE = 0.4  # shapes count as one within this share of a large action
_END_BONUS = 2  # a recording usually starts and ends at rest, so a shape seen there counts this much more, for each
# The middle of the range in which the corners of resting mouths in the test clips lay, outward from the template's.
_NEUTRAL_CORNERS_PD = -0.05, -0.02
# Each of these makes a shape e times less likely to be rest. The first is the spread among those faces.
_CORNER_STEP_PD, _LIP_GAP_STEP_PD, _BROW_STEP_PD, _SMILE_STEP_PD = 0.02, 0.05, 0.08, 0.05


def tension(zone: Zone, shape: Shape, smile: Tensor | float) -> Tensor:
    """`(T,)`: how unlike anyone's rest each row is, as minus the logarithm of a likelihood.

    Faces at rest have closed lips and mouths of much the same width. Brows are raised more often than lowered.
    The upper face is not at rest in a `smile`, whose `(T,)` size is given for its zones.
    """
    levels = zone.along_actions(shape.points[:, zone.points])
    if zone is MOUTH_ZONE:
        corners = levels[:, zone.names.index("corner stretch")]
        beyond_neutral = (corners - corners.clamp(*_NEUTRAL_CORNERS_PD)).abs()
        return beyond_neutral / _CORNER_STEP_PD + shape.lip_gap.clamp_min(0) / _LIP_GAP_STEP_PD
    if zone is BROW_ZONE:
        return levels[:, zone.names.index("brow raise")] / _BROW_STEP_PD + smile / _SMILE_STEP_PD
    return torch.zeros_like(shape.lip_gap) + smile / _SMILE_STEP_PD


def rest_of(zone: Zone, places: Tensor, tension: Tensor, people: Ragged, usable: Tensor) -> Tensor:
    """`(people, Q, 2)`: the shape that is both often held and like a neutral face.

    The commonest shape alone would be the smile of someone who smiles for most of a clip.

    Args:
        zone: Whose points these are.
        places: `(T, Q, 2)`: the points, with each person's rows together.
        tension: `(T,)`, from the function of that name.
        people: Where each person's rows lie.
        usable: `(T,)`: the rows that count.
    """
    rows, _ = people.sample(usable, _SAMPLES)
    shapes = places[rows]
    levels = zone.along_actions(shapes.flatten(0, 1)).unflatten(0, rows.shape)
    levels = levels / zone.large_pd.to(levels)
    alike = torch.exp(-0.5 * (torch.cdist(levels, levels, p=torch.inf) / _ALIKE).square())

    share = alike.mean(2)
    at_ends = 1 + _END_BONUS * (alike[..., 0] + alike[..., -1])
    usual_tension = (alike @ tension[rows][..., None])[..., 0] / alike.sum(2)
    likelihood = (share * at_ends).log() - usual_tension

    near_best = alike[torch.arange(len(people), device=rows.device), likelihood.argmax(1)]
    return (shapes * near_best[..., None, None]).sum(1) / near_best.sum(1)[:, None, None]
