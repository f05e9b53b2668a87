"""What each scripted action does to a face, and the FACS action units that it stands for.

Left and right are the person's own. In directions, x points to the picture's right and y down.
"""

from typing import Literal, NamedTuple

Side = Literal["both", "left", "right"]

# Each pull is (mesh point, direction x, direction y, reach in pupil distances), for the picture's left half.
# The points are where the muscles meet the skin, and the directions those of their fibres, after the FACS manual.
PULLS: dict[str, tuple[tuple[int, float, float, float], ...]] = {
    "brow raise": ((107, 0, -1, 0.2), (63, 0, -1, 0.2)),
    "inner brow raise": ((107, 0.15, -1, 0.17),),
    "outer brow raise": ((63, 0, -1, 0.2),),
    "frown": ((55, 0.7, 0.7, 0.17), (66, 0.3, 0.4, 0.15)),
    "smile": ((61, -0.75, -0.65, 0.2), (205, -0.2, -0.35, 0.22)),
    "corner down": ((61, -0.2, 1, 0.16),),
    "dimple": ((61, -1, -0.1, 0.14),),
    "lip stretch": ((61, -0.9, 0.45, 0.2),),
    "pucker": ((61, 1, 0, 0.17),),
    "nose wrinkle": ((209, 0.1, -1, 0.17), (55, 0.1, 0.4, 0.13)),
    "upper lip raise": ((37, 0, -1, 0.17),),
    "cheek raise": ((101, 0, -1, 0.2),),
    "chin raise": ((201, 0, -1, 0.22),),
    "jaw drop": ((208, 0, 1, 0.26),),
}
ACTIONS = tuple(PULLS)
"""The actions that `Script.random` draws from. They only stretch the skin. `ACTION_UNITS` has all actions."""

PULLS |= {
    "blink": ((159, 0, 1, 0.075), (158, 0, 1, 0.075), (160, 0, 1, 0.075)),
    "lip press": ((37, 0, 0.7, 0.08), (40, 0, 0.5, 0.07), (84, 0, -1, 0.09), (91, 0, -0.6, 0.07)),
    "broad smile": ((61, -0.4, -0.3, 0.17), (216, -0.55, -0.7, 0.19), (101, 0, -0.25, 0.2)),
    "lip spread": ((61, -1, 0, 0.2),),
}


class Parting(NamedTuple):
    """How far lips, jaw and lids move. These slide over teeth and eyes, which no stretching of the skin can show."""

    lips: float = 0
    """The gap that the lips open by themselves."""
    jaw: float = 0
    """The jaw's drop, which adds to the gap."""
    upper_lid: float = 0
    """Downwards, as are the next two."""
    lower_lid: float = 0
    eyeball: float = 0


# Per unit of an act's amplitude. In a vertical gaze shift the upper lid keeps pace with the eye, and the lower lid
# follows part of the way.
PARTINGS = {
    "upper lid raise": Parting(upper_lid=-1),
    "lid tighten": Parting(upper_lid=0.3, lower_lid=-1),
    "lips part": Parting(lips=1),
    "mouth open": Parting(jaw=1, lips=0.5),
    "broad smile": Parting(lips=0.8, jaw=0.25, lower_lid=-0.15),
    "look up": Parting(upper_lid=-0.8, lower_lid=-0.4, eyeball=-1),
    "look down": Parting(upper_lid=1, lower_lid=0.4, eyeball=1),
    "lids close": Parting(upper_lid=1, lower_lid=-0.1),
}

ACTION_UNITS = {
    "brow raise": (1, 2),
    "inner brow raise": (1,),
    "outer brow raise": (2,),
    "frown": (4,),
    "upper lid raise": (5,),
    "cheek raise": (6,),
    "lid tighten": (7,),
    "nose wrinkle": (9,),
    "upper lip raise": (10,),
    "smile": (12,),
    "broad smile": (6, 12, 25),
    "dimple": (14,),
    "corner down": (15,),
    "chin raise": (17,),
    "pucker": (18,),
    "lip stretch": (20,),
    "lip press": (24,),
    "lips part": (25,),
    "jaw drop": (26,),
    "mouth open": (25, 26),
}
"""Each expressive action's units. Blinks, gaze and the lips' spreading in speech have none."""

UPPER_ACTIONS = ("brow raise", "inner brow raise", "outer brow raise", "frown", "upper lid raise", "lid tighten")
"""The actions of brows and lids, which speech leaves free."""
