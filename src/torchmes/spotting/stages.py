"""What spotters share on one batch of videos."""

from collections.abc import Mapping
from functools import cached_property

from torch import Tensor

from torchmes.events import Events
from torchmes.io.recording import Recording
from torchmes.motion.batch import Batch
from torchmes.motion.visibility import Visibility, visibility
from torchmes.spotting.default.spotter import DefaultSpotter
from torchmes.spotting.found import Found
from torchmes.spotting.paper.spotter import PaperSpotter
from torchmes.spotting.tables import Tables, as_events, tables_of


class Stages:
    """Each stage is computed when first asked for, and kept, so that a sweep repeats only what a setting changes.

    Args:
        batch: The videos' motion.
        recordings: By name: the stretches that the user excludes, and the frames for a spotter that reads pixels.
    """

    def __init__(self, batch: Batch, recordings: Mapping[str, Recording] = {}) -> None:
        videos = [motion.video for motion in batch.motions if motion.video in recordings]
        excluded_s = {video: recordings[video].excluded_s for video in videos if recordings[video].excluded_s}
        self.batch = Batch(batch.motions, batch.device, excluded_s) if excluded_s else batch
        self.recordings = recordings

    @cached_property
    def visibility(self) -> Visibility:
        """What could be analysed, per half of the face."""
        return visibility(self.batch)

    @cached_property
    def hidden(self) -> Tensor:
        """`(T,)`: why neither half could be analysed, as an index into `REASONS`; 0 where one could."""
        return self.visibility.hidden

    @cached_property
    def paper(self) -> PaperSpotter:
        """Frame states, M-pattern curves and waves."""
        return PaperSpotter(self.batch)

    @cached_property
    def default(self) -> DefaultSpotter:
        """Displacement, actions and speech."""
        return DefaultSpotter(self.batch, self.visibility)

    def events(self, found: Found) -> Events:
        """What any spotter has `found`, with the speech and the unusable stretches, as the tables that users get."""
        return as_events([self.tables(found)])

    def tables(self, found: Found) -> Tables:
        """The same as plain columns, which are quicker to join with other batches'."""
        return tables_of(self.batch, found, self.visibility, self.default.speaking)
