"""One input of a run."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from torchmes.io.frames import Source
    from torchmes.io.landmarks import Landmarks


@dataclass(frozen=True)
class Recording:
    """A recording, and what the user said about it."""

    name: str
    path: Path
    """A video file, a folder of frames or a blendshape log. For frames in memory, it only names them in messages."""
    fps: float | None = None
    """Its rate, if the user or a dataset gave one."""
    landmarks: Path | None = None
    """A file with the user's own 68 points per frame, in place of the face models."""
    frames: "Source | None" = field(default=None, compare=False)
    """Frames in memory, in place of those at `path`."""
    points: "Landmarks | None" = field(default=None, compare=False)
    """Landmarks in memory, in place of a file."""
    excluded_s: tuple[tuple[float, float], ...] = ()
    """Stretches that the user leaves out of spotting, each from its start up to its end, in seconds."""
    has_frames: bool = True
    """False where the user gave only its motion."""

    @property
    def is_on_disk(self) -> bool:
        """Whether files hold all of it, so that another process can read it and a store can tell if it changed."""
        return self.frames is None and self.points is None

    def open(self, *, threads: int = 1) -> "Source":
        """Its frames, to be decoded on so many `threads`."""
        from torchmes.io.sources import open_source

        return self.frames or open_source(self.path, fps=self.fps, threads=threads)
