"""A spotter of your own: a recurrent network on torchmes's features. From the repository's root:

PYTHONPATH=examples torchmes train CORPUS --config configs/learning/own-model.yaml --method recurrent --out model
"""

from torch import Tensor, nn

from torchmes.learning import IntervalModel


class Recurrent(IntervalModel):
    """The base class brings features, targets, the loss, and the way from outputs to events."""

    def __init__(self, width: int = 32) -> None:
        super().__init__(features=("flow", "head", "m_pattern", "signed"))
        self.stem = nn.Sequential(nn.Linear(self.channels, width), nn.ReLU())
        self.recurrent = nn.GRU(width, width, batch_first=True, bidirectional=True)
        self.head = nn.Linear(2 * width, self.outputs)

    def forward(self, inputs: Tensor) -> Tensor:
        """`(batch, channels, time)` to `(batch, outputs, time)`."""
        hidden, _ = self.recurrent(self.stem(inputs.mT))
        return self.head(hidden).mT
