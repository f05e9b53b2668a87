"""Which regions and halves of the face an event is about, so that it can be shown apart from those that overlap it."""

import numpy as np
import torch
from torch import Tensor

from torchmes.events import WHOLE_FACE
from torchmes.face.regions import BROWS, EYES, HALVES, LOWER, REGION_NAMES, UPPER
from torchmes.motion.displacement import velocity
from torchmes.motion.record import Motion

HALF_OF_REGION = np.full(len(REGION_NAMES), LOWER)
"""`(R,)`: an index into `HALVES`."""
HALF_OF_REGION[BROWS] = HALF_OF_REGION[EYES] = UPPER
EYE_REGIONS = list(range(EYES.start, EYES.stop))
_LARGE_FLOW_PD = 0.01  # where the default spotter, too, begins to trust flow less


def regions_in(text: str) -> list[int]:
    """The regions' indices, in the text's order. Other words, such as a blendshape event's channels, are left out.

    Args:
        text: An event's `regions`.
    """
    return [REGION_NAMES.index(name) for name in text.split() if name in REGION_NAMES]


def part_of(text: str) -> str:
    """`upper` or `lower` if all the regions lie in that half, and otherwise `face`.

    Args:
        text: An event's `regions`.

    >>> part_of("left_eye left_brow_inner"), part_of("chin"), part_of("chin left_eye"), part_of("JawDrop")
    ('upper', 'lower', 'face', 'face')
    """
    halves = set(HALF_OF_REGION[regions_in(text)].tolist())
    return HALVES[halves.pop()] if len(halves) == 1 else WHOLE_FACE


def halves_in(part: str) -> np.ndarray:
    """`(2,)` bool: which of `HALVES` belong to a part.

    Args:
        part: `face`, `upper` or `lower`.
    """
    return np.array([part in (half, WHOLE_FACE) for half in HALVES])


def own_regions(text: str) -> np.ndarray:
    """`(R,)` bool: the regions that may speak for an event.

    Not the other half of the face, as it may be covered or busy with another event. Nor the eyes, whose blinks dwarf
    any expression, unless the event names them.

    Args:
        text: The event's `regions`.
    """
    own = halves_in(part_of(text))[HALF_OF_REGION]
    own[EYES] = np.isin(EYE_REGIONS, regions_in(text))
    return own


def with_lids(displacement: Tensor, motion: Motion) -> Tensor:
    """`displacement`, with the eyes' summed from their flow if it leaves them at zero.

    Args:
        displacement: `(T, R, 2)` in pupil distances.
        motion: The video that it is of.
    """
    if displacement[:, EYES].any():
        return displacement
    flows = motion.local[:, :, EYES].flatten(2).float()
    # A blink's flow is large and inexact. With less weight, its error does not ring through the rows around it.
    weights = motion.paired / (1 + (flows.abs().amax(2) / _LARGE_FLOW_PD).square())
    steps = velocity(flows, weights, motion.lags)
    lids = steps.cumsum(0).unflatten(1, (-1, 2)).to(displacement)
    return torch.cat((displacement[:, : EYES.start], lids, displacement[:, EYES.stop :]), dim=1)
