"""From `Motion` to `Events`, with any spotter."""

from collections.abc import Iterable, Mapping

import pandas as pd
import torch

from torchmes.events import Events
from torchmes.io.recording import Recording
from torchmes.motion.batch import Batch, map_batches
from torchmes.motion.record import Motion
from torchmes.spotting.found import intervals_table
from torchmes.spotting.spotter import Spotter
from torchmes.spotting.stages import Stages
from torchmes.spotting.tables import Tables, as_events


def spot_motions(
    motions: Iterable[Motion],
    spotter: Spotter,
    *,
    device: torch.device | str = "cpu",
    recordings: Mapping[str, Recording] = {},
) -> Events:
    """The events of many videos.

    Args:
        motions: With distinct names, unless they are of several people in one recording.
        spotter: Finds the events.
        device: Where it works.
        recordings: By name: the stretches that the user excludes, and the frames for a spotter that reads pixels.
    """

    def of(batch: Batch) -> Tables:
        stages = Stages(batch, recordings)
        return stages.tables(spotter.spot(stages))

    return as_events(map_batches(of, motions, device))


def spot_each(
    spotters: Iterable[Spotter], batch: Batch, recordings: Mapping[str, Recording] = {}
) -> list[pd.DataFrame]:
    """What scoring needs of the events that each of `spotters` finds in `batch`. `recordings` are as above."""
    stages = Stages(batch, recordings)
    return [intervals_table(batch, spotter.spot(stages)) for spotter in spotters]
