"""Named sequences with what is known about them, and their results as tables."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from torchmes.intensity.action_units import UNIT_METHODS, UnitResponse
from torchmes.intensity.alignment import Aligned
from torchmes.intensity.head import superimposed
from torchmes.intensity.method import USUAL_RATE_HZ
from torchmes.intensity.padding import unit_range
from torchmes.intensity.record import Intensity
from torchmes.io.landmark_labels import Units
from torchmes.io.landmarks import Landmarks


@dataclass(eq=False)
class Take:
    """One sequence."""

    video: str
    landmarks: Landmarks
    emotion: str = "all"
    units: Units = field(default_factory=dict)
    approximation: np.ndarray | None = None
    neutral: np.ndarray | None = None

    @property
    def rate_hz(self) -> float:
        """Rows per second: a table may list every n-th frame."""
        steps = np.diff(self.landmarks.frames)
        return (self.landmarks.fps or USUAL_RATE_HZ) / (float(np.median(steps)) if len(steps) else 1)

    def table(self, **columns: Tensor) -> pd.DataFrame:
        """`(T,)` columns beside the video, frame and time."""
        frames, time_s = self.landmarks.frames, self.landmarks.time_s
        known = {"video": self.video, "frame": frames, "time_s": np.nan if time_s is None else time_s.round(4)}
        return pd.DataFrame(known | {name: rounded(values) for name, values in columns.items()})

    def sampled(self, curve: pd.DataFrame, *, outside: float | None = None) -> np.ndarray:
        """`(T,)`: a table of `frame, intensity` at this sequence's frames, from 0 to 1, and straight between rows."""
        scaled = unit_range(torch.tensor(curve.intensity.to_numpy()))
        return np.interp(self.landmarks.frames, curve.frame, scaled, outside, outside)


def rounded(values: Tensor) -> np.ndarray:
    return values.cpu().double().numpy().round(4)


def usual_end_face(sequences: Sequence[np.ndarray]) -> np.ndarray | None:
    """`(N, d)`: the median of one person's first and last faces, most of which are neutral."""
    whole = [one[np.isfinite(one).all((1, 2))] for one in sequences]
    if len(ends := [one[[0, -1]] for one in whole if len(one)]) < 2 or len({one.shape for one in ends}) > 1:
        return None
    faces = torch.from_numpy(np.concatenate(ends)).permute(2, 1, 0)[None]
    return superimposed(faces, faces[..., 0], torch.ones_like(faces[:, 0, :, :1]))[0].median(2).values.T.numpy()


def sequence_tables(takes: Sequence[Take], found: Sequence[Intensity]) -> dict[str, pd.DataFrame]:
    """What every run writes, by file stem."""
    curves, weights, transitions, summary = [], [], [], []
    for take, one in zip(takes, found, strict=True):
        curves.append(take.table(intensity=one.curve))
        weights += [(take.video, *pair) for pair in enumerate(rounded(one.weights))]
        roles, times = one.transitions(), curves[-1].time_s.to_numpy()
        transitions += [(take.video, take.landmarks.frames[row], times[row], role) for row, role in roles.items()]
        edges = [None if row is None else take.landmarks.frames[row] for row in (one.rise, one.fall)]
        missing = one.length - len(one.rows) - one.frame_errors
        summary.append((take.video, one.shape, *edges, round(one.size, 4), one.length, missing, one.frame_errors))
    facts = ["video", "shape", "rise", "fall", "size_radii", "frames", "missing", "tracking_errors"]
    return {
        "intensity": pd.concat(curves),
        "weights": pd.DataFrame(weights, columns=["video", "point", "weight"]),
        "transitions": pd.DataFrame(transitions, columns=["video", "frame", "time_s", "transition"]),
        "sequences": pd.DataFrame(summary, columns=facts).astype({"rise": "Int64", "fall": "Int64"}),
    }


def aligned_frames(takes: Sequence[Take], aligned: Aligned) -> np.ndarray:
    """`(S, T)`"""
    return np.stack([take.landmarks.frames[rows] for take, rows in zip(takes, aligned.rows.tolist(), strict=True)])


def alignment_table(takes: Sequence[Take], ours: Aligned, baseline: Aligned) -> pd.DataFrame:
    frames = aligned_frames(takes, ours)
    return pd.DataFrame(
        {
            "video": [take.video for take in takes],
            "transition": np.where(ours.flipped.cpu(), "fall", "rise"),
            "neutral_frame": frames[:, 0],
            "full_frame": frames[:, -1],
            "error": rounded(ours.errors),
            "global_pca_error": rounded(baseline.errors),
        }
    )


def unit_tables(cases: Sequence[tuple[Take, str]], responses: Sequence[UnitResponse]) -> dict[str, pd.DataFrame]:
    curves, weights, errors = [], [], []
    for (take, unit), response in zip(cases, responses, strict=True):
        one = response.found
        curves.append(take.table(intensity=one.curve, approximation=one.spread(one.approximation)))
        curves[-1].insert(1, "unit", unit)
        weights += [(take.video, unit, *pair) for pair in enumerate(rounded(one.weights))]
        errors.append((take.video, unit, *rounded(response.errors)))
    return {
        "unit_intensity": pd.concat(curves),
        "unit_weights": pd.DataFrame(weights, columns=["video", "unit", "point", "weight"]),
        "unit_errors": pd.DataFrame(errors, columns=["video", "unit", *UNIT_METHODS]),
    }
