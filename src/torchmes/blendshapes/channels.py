"""The one channel table: OpenXR's 70 channels (Table 7), their action units and how they are observed (Table 4)."""

import re
from typing import Literal

import pandas as pd
import torch
from torch import Tensor

Tracker = Literal["headset", "camera"]
"""A headset, such as a Quest Pro, hides the upper face from its own cameras. A phone or a webcam sees all of it."""
_LR = ("L", "R")
_QUARTERS = ("LB", "LT", "RB", "RT")  # left and right, bottom and top
# In OpenXR's order: the stem, its sides, Table 4's action unit, and how a Quest Pro observes it:
# directly, by the cameras around the eyes, or not at all, so that it is inferred.
_FAMILIES: tuple[tuple[str, tuple[str, ...], int | None, str], ...] = (
    ("BrowLowerer", _LR, 4, "inferred"),
    ("CheekPuff", _LR, None, "direct"),
    ("CheekRaiser", _LR, 6, "periocular"),
    ("CheekSuck", _LR, None, "direct"),
    ("ChinRaiser", ("B", "T"), 17, "direct"),
    ("Dimpler", _LR, 14, "direct"),
    *((f"Eyes{way}", _LR, None, "periocular") for way in ("Closed", "LookDown", "LookLeft", "LookRight", "LookUp")),
    ("InnerBrowRaiser", _LR, 1, "inferred"),
    ("JawDrop", ("",), 26, "direct"),
    ("JawSideways", ("Left", "Right"), None, "direct"),
    ("JawThrust", ("",), None, "direct"),
    ("LidTightener", _LR, 7, "periocular"),
    ("LipCornerDepressor", _LR, 15, "direct"),
    ("LipCornerPuller", _LR, 12, "direct"),
    ("LipFunneler", _QUARTERS, None, "direct"),
    ("LipPressor", _LR, 24, "direct"),
    ("LipPucker", _LR, None, "direct"),
    ("LipStretcher", _LR, 20, "direct"),
    ("LipSuck", _QUARTERS, 28, "direct"),
    ("LipTightener", _LR, 23, "direct"),
    ("LipsToward", ("",), None, "direct"),
    ("LowerLipDepressor", _LR, None, "direct"),
    ("Mouth", ("Left", "Right"), None, "direct"),
    ("NoseWrinkler", _LR, 9, "direct"),
    ("OuterBrowRaiser", _LR, 2, "inferred"),
    ("UpperLidRaiser", _LR, 5, "periocular"),
    ("UpperLipRaiser", _LR, 10, "direct"),
    ("Tongue", ("TipInterdental", "TipAlveolar", "FrontDorsalPalate", "MidDorsalPalate"), None, "direct"),
    ("Tongue", ("BackDorsalVelar", "Out", "Retreat"), None, "direct"),
)
TABLE = pd.DataFrame(
    [(stem + side, stem, unit, method) for stem, sides, unit, method in _FAMILIES for side in sides],
    columns=["channel", "family", "action_unit", "method"],
).astype({"action_unit": "Int64"})
"""A row for each channel."""
CHANNELS: tuple[str, ...] = tuple(TABLE.channel)
"""The names of the 70 channels, in the order in which every tensor has them."""
_UNIT_OF_CHANNEL = TABLE.action_unit.fillna(0).tolist()
FACE_CHANNELS = CHANNELS[:63]
"""Without the tongue."""

# Live Link Face and MediaPipe use ARKit's names. These pairs are Meta's own.
_ARKIT_SIDED = {
    "EyeBlink": "EyesClosed",
    "EyeLookDown": "EyesLookDown",
    "EyeLookUp": "EyesLookUp",
    "EyeSquint": "LidTightener",
    "EyeWide": "UpperLidRaiser",
    "MouthSmile": "LipCornerPuller",
    "MouthFrown": "LipCornerDepressor",
    "MouthDimple": "Dimpler",
    "MouthStretch": "LipStretcher",
    "MouthPress": "LipPressor",
    "MouthLowerDown": "LowerLipDepressor",
    "MouthUpperUp": "UpperLipRaiser",
    "BrowDown": "BrowLowerer",
    "BrowOuterUp": "OuterBrowRaiser",
    "CheekSquint": "CheekRaiser",
    "NoseSneer": "NoseWrinkler",
}
# ARKit's name, and a pattern for the channels that it fills.
_ARKIT = {name + side: stem + side[0] for name, stem in _ARKIT_SIDED.items() for side in ("Left", "Right")} | {
    "EyeLookInLeft": "EyesLookRightL",
    "EyeLookInRight": "EyesLookLeftR",
    "EyeLookOutLeft": "EyesLookLeftL",
    "EyeLookOutRight": "EyesLookRightR",
    "JawForward": "JawThrust",
    "JawLeft": "JawSidewaysLeft",
    "JawRight": "JawSidewaysRight",
    "JawOpen": "JawDrop",
    "MouthClose": "LipsToward",
    "MouthFunnel": "LipFunneler",
    "MouthPucker": "LipPucker",
    "MouthRollLower": "LipSuck.B",
    "MouthRollUpper": "LipSuck.T",
    "MouthShrugLower": "ChinRaiserB",
    "MouthShrugUpper": "ChinRaiserT",
    "BrowInnerUp": "InnerBrowRaiser",
    "CheekPuff": "CheekPuff",
}


def matching(pattern: str) -> Tensor:
    """`(70,)` bool: the channels whose names start with `pattern`."""
    return torch.tensor([bool(re.match(pattern, name)) for name in CHANNELS])


def of_units(units: tuple[int, ...]) -> Tensor:
    """`(70,)` bool: the channels of these action `units`."""
    return torch.tensor([unit in units for unit in _UNIT_OF_CHANNEL])


GAZE = matching("EyesLook")
EYELIDS = matching("EyesClosed")
TONGUE = matching("Tongue")
EXPRESSIVE = ~(GAZE | EYELIDS | TONGUE)
"""`(70,)` bool, like the masks beside it: the channels that can make an event."""
UPPER_FACE = torch.tensor((TABLE.method != "direct").tolist())

# The channels that each name fills, by its `_bare` spelling. A side may be a letter or a word.
_SIDE_WORDS = {"L": "left", "R": "right"}
_OVR_SPELLINGS = {name.casefold(): [place] for place, name in enumerate(CHANNELS)}
_OVR_SPELLINGS |= {
    name[:-1].casefold() + _SIDE_WORDS[name[-1]]: [place] for place, name in enumerate(CHANNELS) if name[-1] in _LR
}
_ARKIT_SPELLINGS = {
    spelling.casefold(): matching(pattern).nonzero()[:, 0].tolist()
    for name, pattern in _ARKIT.items()
    for spelling in (name, re.sub("(L)eft$|(R)ight$", r"\1\2", name))
}


def _bare(column: str) -> str:
    """Without OpenXR's affixes, an enum's or an object's name before a dot, letter case and word breaks."""
    last_part = re.split(r"[./:]", column.casefold())[-1]
    letters = re.sub(r"[^a-z0-9]", "", last_part)
    return re.sub(r"^(xr)?(fb)?faceexpression2?|fb$", "", letters)


def channels_of(column: str) -> list[int]:
    """The channels that a log's `column` fills, if any.

    >>> [channels_of(name) for name in ("XR_FACE_EXPRESSION2_BROW_LOWERER_R_FB", "browInnerUp", "HeadYaw")]
    [[1], [22, 23], []]
    """
    return _OVR_SPELLINGS.get(_bare(column)) or _ARKIT_SPELLINGS.get(_bare(column), [])


def tracker_of(columns: list[str]) -> Tracker:
    """The kind of tracker that wrote a log with these `columns`."""
    return "camera" if any(_bare(column) in _ARKIT_SPELLINGS for column in columns) else "headset"


def observed(tracker: Tracker) -> Tensor:
    """`(70,)` bool: the expressive channels that this kind of `tracker` sees directly."""
    return EXPRESSIVE & ~UPPER_FACE if tracker == "headset" else EXPRESSIVE
