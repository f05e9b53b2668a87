"""From `Motion` to `Events`, with the spotter that the settings name."""

from collections.abc import Iterable
from functools import cached_property
from typing import Protocol

import pandas as pd
import torch
from torch import Tensor

from torchmes.events import Events
from torchmes.motion.batch import Batch, map_batches
from torchmes.motion.record import Motion
from torchmes.motion.visibility import Visibility, visibility
from torchmes.settings import Settings
from torchmes.spotting.default.spotter import DefaultSpotter
from torchmes.spotting.found import Found, intervals_table, to_events, visible
from torchmes.spotting.paper.spotter import PaperSpotter


class Spotter:
    """Both spotters on one batch. Calling it again with other settings reuses what they share."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch

    @cached_property
    def visibility(self) -> Visibility:
        return visibility(self.batch)

    @cached_property
    def hidden(self) -> Tensor:
        return self.visibility.hidden

    @cached_property
    def paper(self) -> PaperSpotter:
        return PaperSpotter(self.batch)

    @cached_property
    def default(self) -> DefaultSpotter:
        return DefaultSpotter(self.batch, self.visibility)

    def found(self, settings: Settings) -> Found:
        parts = self.paper(settings.paper) if settings.spotter == "paper" else [self.default(settings.default)]
        return visible(parts, self.visibility)

    def events(self, settings: Settings, learned: "Learned | None" = None) -> Events:
        found = learned.found(self) if learned else self.found(settings)
        return to_events(self.batch, found, self.visibility, self.default.speaking)


class Learned(Protocol):
    """A fitted model, in place of the rules."""

    def found(self, spotter: Spotter) -> Found: ...


def spot_motions(
    motions: Iterable[Motion], settings: Settings, *, device: torch.device | str = "cpu", learned: Learned | None = None
) -> Events:
    return Events.joined(map_batches(lambda batch: Spotter(batch).events(settings, learned), motions, device))


def spot_each(grid: Iterable[Settings], batch: Batch) -> list[pd.DataFrame]:
    """What scoring needs of each setting's events."""
    spotter = Spotter(batch)
    return [intervals_table(batch, spotter.found(settings)) for settings in grid]
