"""Spotters that learn. Only `module`, `metric`, `resume` and `trainer` need Lightning."""

from torchmes.learning.intervals import IntervalModel
from torchmes.learning.model import Example, Model
from torchmes.spotting.proposals import Proposals

__all__ = ["Example", "IntervalModel", "Model", "Proposals"]
