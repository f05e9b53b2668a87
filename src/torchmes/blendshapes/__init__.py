"""Micro-expressions in the logs of face trackers, after BlendME (Sribabu et al. 2026)."""

from torchmes.blendshapes.channels import CHANNELS
from torchmes.blendshapes.logs import read_log
from torchmes.blendshapes.record import Blendshapes
from torchmes.blendshapes.settings import Rules, load_rules
from torchmes.blendshapes.spotter import Spotted, spot

__all__ = ["CHANNELS", "Blendshapes", "Rules", "Spotted", "load_rules", "read_log", "spot"]
