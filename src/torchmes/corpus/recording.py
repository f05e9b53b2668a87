"""One input."""

from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path

from torchmes.errors import InputError
from torchmes.io.landmarks import read_landmarks
from torchmes.io.sources import open_source
from torchmes.motion.chunk import Chunk
from torchmes.motion.settings import Extraction


@dataclass(frozen=True)
class Recording:
    name: str
    path: Path
    """A video file or a folder of frames."""
    fps: float | None = None
    landmarks: Path | None = None
    """The user's own 68 points per frame, in place of the face models."""

    def chunks(self, settings: Extraction, *, weights: Path | None, threads: int) -> Generator[Chunk, None, None]:
        from torchmes.motion.crops import crop_chunks

        source, points = open_source(self.path, fps=self.fps, threads=threads), None
        if self.landmarks:
            points = read_landmarks(self.landmarks).by_frame_68()
            if max(points) >= source.frame_count:
                raise InputError(f"{self.landmarks}: has points for frame {max(points)}, past the end of {self.path}")
        yield from crop_chunks(source, settings, weights=weights, landmarks=points)
