"""Features for learned spotters."""

from torchmes.face.regions import REGION_NAMES
from torchmes.features.named import DESCRIPTOR_COLUMNS, named_features
from torchmes.features.windows import TARGETS, WindowDataset
from torchmes.motion.states import State
from torchmes.spotting.default.actions import ACTION_NAMES

__all__ = ["ACTION_NAMES", "DESCRIPTOR_COLUMNS", "REGION_NAMES", "TARGETS", "State", "WindowDataset", "named_features"]
