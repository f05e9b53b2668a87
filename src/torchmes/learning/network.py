"""Our learned spotter's network."""

from collections.abc import Sequence

import torch.nn.functional as F
from torch import Tensor, nn

from torchmes.learning.channels import GROUPS
from torchmes.learning.intervals import IntervalModel


class MPatternNet(IntervalModel):
    """Residual, dilated convolutions over time. With the default dilations a row sees about 2 s each way.

    Args:
        features: The groups of input channels.
        width: Hidden channels.
        dilations: Of each block's three taps, in rows at 30 Hz.
        dropout: The share of channels that each block loses in training.
    """

    def __init__(
        self,
        features: Sequence[str] = tuple(GROUPS),
        width: int = 48,
        dilations: Sequence[int] = (1, 2, 4, 8, 16, 32, 1),
        dropout: float = 0.1,
    ) -> None:
        super().__init__(features)
        self.stem = nn.Conv1d(self.channels, width, 1)
        self.blocks = nn.ModuleList(nn.Conv1d(width, width, 3, padding=step, dilation=step) for step in dilations)
        self.dropout = nn.Dropout1d(dropout)
        self.head = nn.Conv1d(width, self.outputs, 1)

    def forward(self, inputs: Tensor) -> Tensor:
        """`(B, channels, T)` `inputs` to `(B, outputs, T)`."""
        hidden = self.stem(inputs)
        for block in self.blocks:
            hidden = hidden + block(self.dropout(F.relu(hidden)))
        return self.head(hidden)
