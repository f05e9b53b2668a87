"""The one interface of all spotters, and our two that follow rules."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from torchmes.spotting.default.settings import DefaultRules
from torchmes.spotting.found import Found, visible
from torchmes.spotting.paper.settings import PaperRules
from torchmes.spotting.stages import Stages


@runtime_checkable
class Spotter(Protocol):
    """All that `spot`, `sweep` and `compare` ask of a spotter. To write one, subclass `RuleSpotter`."""

    def spot(self, stages: Stages) -> Found:
        """The events in the batch of `stages`, none where its half of the face is unseen. Threads may share it."""


@dataclass(frozen=True)
class ByDefaultRules:
    """The spotter named `default`."""

    rules: DefaultRules = DefaultRules()

    def spot(self, stages: Stages) -> Found:
        return visible([stages.default(self.rules)], stages.visibility)


@dataclass(frozen=True)
class ByPaperRules:
    """The spotter named `paper`."""

    rules: PaperRules = PaperRules()

    def spot(self, stages: Stages) -> Found:
        return visible(stages.paper(self.rules), stages.visibility)
