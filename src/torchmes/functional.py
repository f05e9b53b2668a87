"""The pipeline's stages as batched functions on tensors of any device. The pipeline itself runs this code."""

from torchmes.intensity.method import pca_intensity
from torchmes.motion.mdmo import mdmo
from torchmes.motion.states import State, StateRules, frame_states
from torchmes.signal.savgol import savgol
from torchmes.spotting.paper.waves import m_patterns

__all__ = ["State", "StateRules", "frame_states", "m_patterns", "mdmo", "pca_intensity", "savgol"]
