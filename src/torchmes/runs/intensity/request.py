"""What the user asks of `torchmes intensity`."""

from dataclasses import dataclass
from pathlib import Path

TRUTH_SHAPES = ("triangle", "trapezoid")
"""The truths that the paper assumes. Any other `truth` is a file."""


@dataclass(frozen=True)
class Request:
    """The command's options, each under its own name. `flat` is `--2d`."""

    fps: float | None = None
    face: int | None = None
    flat: bool = False
    approximation: Path | None = None
    neutral: Path | None = None
    truth: str | None = None
    align: bool = False
    cluster: bool = False
    emotions: Path | None = None
    action_units: Path | None = None
    plots: bool = True
    weights: Path | None = None

    @property
    def truth_file(self) -> Path | None:
        """The table of true curves, if `truth` names one."""
        return Path(self.truth) if self.truth and self.truth not in TRUTH_SHAPES else None

    @property
    def files(self) -> list[Path]:
        """All that the options name, which is read but holds no sequence to analyse."""
        named = (self.approximation, self.truth_file, self.emotions, self.action_units, self.neutral)
        return [path for path in named if path]
