"""How a model is made and fitted."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from pydantic import Field, JsonValue

from torchmes.limits import NotNegative, Positive

_Count = Annotated[int, Field(ge=1)]
Precision = Literal["32-true", "bf16-mixed", "16-mixed"]


@dataclass(frozen=True)
class Pretraining:
    """On scripted movement, before any label is seen."""

    rendered_videos: _Count = 4
    rendered_s: Annotated[float, Field(ge=6, le=600)] = 20
    mixed_videos: _Count = 320
    """Made from the rendered ones, each with expressions and noise of its own."""
    epochs: _Count = 16
    learning_rate: Positive = 4e-3


@dataclass(frozen=True)
class Recipe:
    """The defaults are those of our learned spotter, less its pre-training."""

    model: str = "torchmes.learning.network.MPatternNet"
    """The class path of a `torchmes.learning.Model`."""
    model_args: dict[str, JsonValue] = field(default_factory=dict)
    pretraining: Pretraining | None = None
    epochs: Annotated[int, Field(ge=0)] = 20
    batch_size: _Count = 16
    optimizer: Literal["adamw", "sgd"] = "adamw"
    learning_rate: Positive = 5e-4
    weight_decay: NotNegative = 0.01
    schedule: Literal["cosine", "constant"] = "cosine"
    validation_share: Annotated[float, Field(ge=0, le=0.5)] = 0
    """This share of the training subjects is not fitted, and picks the epoch. With 0, the last epoch counts."""
    choose_thresholds: bool = True
    """Take each kind's threshold from the training subjects, and not from the model."""

    @property
    def needs_labels(self) -> bool:
        """Whether fitting learns anything, so that the method cannot run as it is."""
        return self.epochs > 0 or self.choose_thresholds


@dataclass(frozen=True)
class Training:
    """What all recipes of a run share."""

    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    precision: Precision = "32-true"
    processes: Annotated[int, Field(ge=1, le=64)] = 1
    """More than one fit together, by DDP: one per GPU, or all on the CPU."""
