"""From seconds to a video's frames."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True, eq=False)
class FrameTimes:
    """When a video's frames are shown. Between known frames time runs evenly, and outside them at the usual rate.

    >>> FrameTimes([0, 10, 20], [0, 1, 3], fps=10).frames_at([0.5, 2, 4]).tolist()
    [5, 15, 30]
    """

    frames: ArrayLike
    """`(N,)`: at least one of the video's frames. They may repeat, and come in any order."""
    time_s: ArrayLike
    """`(N,)`: their times, from frame 0."""
    fps: float
    """The usual number of frames in a second."""

    def frames_at(self, time_s: ArrayLike) -> np.ndarray:
        """The nearest frame to each of `time_s`, as int64. None is below 0."""
        known_frames, first_places = np.unique(np.asarray(self.frames), return_index=True)
        known_s = np.asarray(self.time_s, float)[first_places]
        wanted_s = np.asarray(time_s, float)
        inside_s = wanted_s.clip(known_s[0], known_s[-1])
        frames = np.interp(inside_s, known_s, known_frames) + (wanted_s - inside_s) * self.fps
        return np.floor(frames + 0.5).clip(min=0).astype("int64")
