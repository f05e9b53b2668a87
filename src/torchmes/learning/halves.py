"""Which half of the face each label belongs to, for training the halves apart."""

import torch
from torch import Tensor

from torchmes.face.regions import HALVES
from torchmes.learning.model import Example
from torchmes.motion.batch import Batch
from torchmes.spotting.halves import movements
from torchmes.spotting.stages import Stages

KNOWN_HALF = "scripted_half"
"""A column of scripted labels: the one of `HALVES` that moves."""


def labelled_halves(example: Example, kind: str) -> Tensor:
    """`(N, 2)` for the example's labels of a kind: 1 where a half takes part, 0 where not, and NaN where unknown."""
    labels = example.of_kind(kind)
    if KNOWN_HALF in labels:
        return torch.stack([torch.tensor((labels[KNOWN_HALF] == half).to_numpy()) for half in HALVES], dim=1).float()
    rows = example.rows(kind).clamp_max(len(example.motion) - 1)
    halves = movements(Stages(Batch([example.motion.to("cpu")])), *rows.T).halves
    return torch.where(halves, 1, torch.nan)
