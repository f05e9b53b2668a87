"""What a learned spotter or a baseline must provide."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import pandas as pd
import torch
from torch import Tensor, nn
from torch.utils.data import Dataset

from torchmes.config import imported_class
from torchmes.errors import SettingsError
from torchmes.events import KINDS
from torchmes.features.windows import label_rows, rows_inside
from torchmes.motion.record import Motion
from torchmes.spotting.proposals import Proposals
from torchmes.spotting.video import Video

Sample = dict[str, Tensor]


@dataclass(frozen=True, eq=False)
class Example:
    """A training video, with a model's `inputs` and its own labels."""

    motion: Motion
    inputs: Tensor
    labels: pd.DataFrame
    unreviewed: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["video", "kind", "onset", "offset"]))
    """Events of a review that got no answer. They are neither expressions nor background."""

    @property
    def identity(self) -> tuple[object, ...]:
        """What tells it from any other example, for a cache's key."""
        return self.motion.file and self.motion.file.name, self.labels.to_csv(), self.unreviewed.to_csv()

    @property
    def unknown(self) -> Tensor:
        """`(T,)` bool: the rows that lie in an unreviewed event and in no label. A loss must leave them out."""
        return rows_inside(self.motion.frame, self.unreviewed) & ~rows_inside(self.motion.frame, self.labels)

    def of_kind(self, kind: str) -> pd.DataFrame:
        """The labels of this `kind` that start inside the video."""
        inside = self.labels.onset <= int(self.motion.frame[-1])
        return self.labels[inside & (self.labels.kind == kind)]

    def rows(self, kind: str) -> Tensor:
        """`(N, 3)`: the onset, apex and offset of each label of this `kind`, in rows."""
        return label_rows(self.motion.frame, self.of_kind(kind))


class Model(nn.Module, ABC):
    """Labels reach a model only as `Example`s, in `adapt` and `samples`. All it learns is in its `state_dict`."""

    reads_pixels: ClassVar[bool] = False
    """Whether `inputs` opens the video, and so cannot work from its motion alone."""
    thresholds: Tensor
    """The least score of an event, for micro and macro."""

    def __init__(self, threshold: float = 0.5) -> None:
        super().__init__()
        self.register_buffer("thresholds", torch.full((len(KINDS),), threshold))

    @abstractmethod
    def inputs(self, video: Video) -> Tensor:
        """Features `(T, ...)` for the rows of `video.motion`, which must not depend on anything learned."""

    @abstractmethod
    def proposals(self, motion: Motion, inputs: Tensor) -> Proposals:
        """Possible events in the rows of `motion`, from its `inputs`. They are on the CPU, and before thresholds."""

    def adapt(self, examples: Sequence[Example]) -> None:
        """Take whatever needs no gradient from the training `examples`, before the first epoch."""

    def samples(self, examples: Sequence[Example]) -> Dataset[Sample]:
        """What an epoch draws from the training `examples`. Each sample has at least `inputs`."""
        raise SettingsError(f"{type(self).__name__} is not fitted by epochs; set its epochs to 0")

    def loss(self, batch: Sample) -> Tensor:
        """The scalar to lower, for a `batch` of stacked samples."""
        raise NotImplementedError(f"{type(self).__name__} gives samples, so it needs a loss")


def model_class(path: str) -> type[Model]:
    """The class at this class `path`. A checkpoint names one, so nothing but a `Model` is given out to be called."""
    found = imported_class(path)
    if found is None or not issubclass(found, Model):
        raise SettingsError(f"model {path!r} is not the class path of a torchmes.learning.Model")
    return found


def build_model(path: str, arguments: Mapping[str, Any]) -> Model:
    """A new model of the class at `path`, made with these keyword `arguments`."""
    kind = model_class(path)
    try:
        return kind(**arguments)
    except (TypeError, ValueError, RuntimeError) as error:
        raise SettingsError(f"model {path!r} cannot be made with {dict(arguments)}: {error}") from error
