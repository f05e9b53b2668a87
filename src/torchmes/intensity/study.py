"""`Take`: a named sequence, with what is known about it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import torch

from torchmes.intensity.head import superimposed
from torchmes.intensity.method import USUAL_RATE_HZ
from torchmes.intensity.padding import unit_range
from torchmes.io.landmark_labels import Units
from torchmes.io.landmarks import Landmarks

ANY_EMOTION = "all"
"""Stands for the emotion of a take that has none."""


@dataclass(eq=False)
class Take:
    """One sequence of T rows, with N points in d dimensions."""

    video: str
    landmarks: Landmarks
    emotion: str = ANY_EMOTION
    units: Units = field(default_factory=dict)
    """The labelled action units."""
    approximation: np.ndarray | None = None
    """`(T,)` from 0 to 1: the course that the user expects."""
    neutral: np.ndarray | None = None
    """`(N, d)`: the person's face at rest."""
    truth: np.ndarray | None = None
    """`(T,)` from 0 to 1: the curve to score against, with NaN where it is not known."""

    @property
    def face_shape(self) -> tuple[int, ...]:
        """`(N, d)`"""
        return self.landmarks.points.shape[1:]

    @property
    def rate_hz(self) -> float:
        """Rows per second. It is below the frame rate if a table lists only every n-th frame."""
        steps = np.diff(self.landmarks.frames)
        frames_per_row = float(np.median(steps)) if len(steps) else 1
        return (self.landmarks.fps or USUAL_RATE_HZ) / frames_per_row

    def sampled(self, curve: pd.DataFrame, *, outside: float | None = None) -> np.ndarray:
        """`(T,)`: a user's curve at this take's frames, scaled to run from 0 to 1.

        Args:
            curve: `frame` and `intensity`, in order of frames. Straight lines join its rows.
            outside: The value before its first row and after its last. With None, the nearest row's.
        """
        scaled = unit_range(torch.tensor(curve.intensity.to_numpy()))
        return np.interp(self.landmarks.frames, curve.frame, scaled, left=outside, right=outside)


def usual_end_face(sequences: Sequence[np.ndarray]) -> np.ndarray | None:
    """`(N, d)`: the median of one person's first and last faces, most of which are neutral.

    Args:
        sequences: `(T, N, d)` each. The result is None unless two or more show a face, all with the same points.
    """
    whole_faces = [one[np.isfinite(one).all((1, 2))] for one in sequences]
    ends = [faces[[0, -1]] for faces in whole_faces if len(faces)]
    if len(ends) < 2 or len({pair.shape for pair in ends}) > 1:
        return None
    faces = torch.from_numpy(np.concatenate(ends)).permute(2, 1, 0)[None]  # (1, d, N, faces)
    equal_weights = faces.new_ones(1, faces.shape[2], 1)
    on_the_first = superimposed(faces, faces[..., 0], equal_weights)[0]
    return on_the_first.median(2).values.T.numpy()
