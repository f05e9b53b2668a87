"""Which half of the face cannot be analysed in which rows, why, and who is shown."""

from torchmes.motion.visibility.reasons import REASONS, Visibility, visibility

__all__ = ["REASONS", "Visibility", "visibility"]
