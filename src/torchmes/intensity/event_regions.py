"""Which regions and halves of the face an event is about, so that it can be shown apart from those that overlap it."""

import numpy as np

from torchmes.events import WHOLE_FACE
from torchmes.face.regions import EYES, HALF_OF_REGION, HALVES, REGION_NAMES

EYE_REGIONS = list(range(EYES.start, EYES.stop))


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
