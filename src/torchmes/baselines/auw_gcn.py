"""AUW-GCN: ABPN behind a graph convolution whose edges come from action units (Yin et al. 2023)."""

import re
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

from torchmes.baselines.abpn import ABPN
from torchmes.baselines.patches import LANDMARKS
from torchmes.learning.model import Example

_FEATURES = 16  # per patch, as in the authors' code
# The action units of FACS that move each patch, by its landmark.
_UNITS = {
    (18, 25): (2,),
    (19, 24): (1, 2, 4, 5, 7),
    (20, 23): (1, 4, 9),
    (28, 30): (9, 38, 39),
    (48, 54): (6, 12, 13, 14, 15, 18, 20),
    (51,): (10, 18, 22, 23, 24, 25, 28),
    (57,): (16, 17, 18, 22, 23, 24, 25, 26, 27, 28),
}


def adjacency(action_units: Iterable[str]) -> Tensor:
    """`(12, 12)`: how often two patches share a label's `action_units`, with self-loops, normalised as in a GCN."""
    counts = torch.eye(len(LANDMARKS))
    for text in action_units:
        units = set(map(int, re.findall(r"\d{1,3}", text)))
        moved = [point for points, own in _UNITS.items() if units.intersection(own) for point in points]
        member = torch.tensor([float(point in moved) for point in LANDMARKS])
        counts += member.outer(member)
    degree = counts.sum(1).rsqrt()
    return degree[:, None] * counts * degree


class AUWGCN(ABPN):
    """Mixes the patches that move together before ABPN sees them. `most_per_video` is as there."""

    adjacency: Tensor

    def __init__(self, most_per_video: int = 5) -> None:
        super().__init__(most_per_video, per_patch=_FEATURES)
        self.graph = nn.Linear(2, _FEATURES)
        self.register_buffer("adjacency", adjacency([]))

    def adapt(self, examples: Sequence[Example]) -> None:
        super().adapt(examples)
        self.adjacency.copy_(adjacency(str(text) for one in examples for text in one.labels.get("action_units", ())))

    def embed(self, flow: Tensor) -> Tensor:
        return self.graph(self.adjacency @ flow).relu()
