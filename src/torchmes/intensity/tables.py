"""The results of `torchmes intensity` as tables."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from torch import Tensor

from torchmes.intensity.action_units import UNIT_METHODS, UnitResponse
from torchmes.intensity.alignment import Aligned
from torchmes.intensity.record import Intensity
from torchmes.intensity.study import Take

SEQUENCE_TABLES = ("intensity", "weights", "transitions", "sequences")
"""The stems of the files that every run writes."""
_DECIMALS = 4
_Columns = dict[str, np.ndarray]


def rounded(values: Tensor) -> np.ndarray:
    """`values` as they go into a table."""
    return values.cpu().double().numpy().round(_DECIMALS)


def sequence_tables(takes: Sequence[Take], found: Sequence[Intensity]) -> dict[str, pd.DataFrame]:
    """The `SEQUENCE_TABLES` by their stems, for `takes` whose intensities are `found`."""
    curves, weights, transitions, summaries = [], [], [], []
    for take, one in zip(takes, found, strict=True):
        frames, time_s = take.landmarks.frames, _times(take)
        curves.append({"frame": frames, "time_s": time_s, "intensity": rounded(one.curve)})
        weights.append(_weights(one))
        transitions += [(take.video, frames[row], time_s[row], role) for row, role in one.transitions().items()]
        summaries.append(_summary(take, one))
    keys = pd.DataFrame({"video": [take.video for take in takes]})
    return {
        "intensity": _stacked(keys, curves),
        "weights": _stacked(keys, weights),
        "transitions": pd.DataFrame(transitions, columns=["video", "frame", "time_s", "transition"]),
        "sequences": pd.DataFrame(summaries).astype({"rise": "Int64", "fall": "Int64"}),
    }


def aligned_frames(takes: Sequence[Take], aligned: Aligned) -> np.ndarray:
    """`(S, T)`: the source frame that each of the `aligned` frames of `takes` is."""
    return np.stack([take.landmarks.frames[rows] for take, rows in zip(takes, aligned.rows.tolist(), strict=True)])


def alignment_table(takes: Sequence[Take], ours: Aligned, baseline: Aligned) -> pd.DataFrame:
    """A row for each of `takes`: its transition and error when aligned by `ours`, and its error by the `baseline`."""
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
    """The curves, weights and errors of action units, by file stem.

    Args:
        cases: Pairs of a take and a unit's name.
        responses: One for each case.
    """
    curves = []
    for (take, _), response in zip(cases, responses, strict=True):
        found = response.found
        both = {"intensity": rounded(found.curve), "approximation": rounded(found.spread(found.approximation))}
        curves.append({"frame": take.landmarks.frames, "time_s": _times(take), **both})
    keys = pd.DataFrame([(take.video, unit) for take, unit in cases], columns=["video", "unit"])
    errors = pd.DataFrame([rounded(response.errors) for response in responses], columns=UNIT_METHODS)
    return {
        "unit_intensity": _stacked(keys, curves),
        "unit_weights": _stacked(keys, [_weights(response.found) for response in responses]),
        "unit_errors": keys.join(errors),
    }


def _times(take: Take) -> np.ndarray:
    time_s = take.landmarks.time_s
    return np.full(len(take.landmarks.frames), np.nan) if time_s is None else time_s.round(_DECIMALS)


def _weights(found: Intensity) -> _Columns:
    return {"point": np.arange(len(found.weights)), "weight": rounded(found.weights)}


def _summary(take: Take, found: Intensity) -> dict[str, object]:
    frames = take.landmarks.frames
    return {
        "video": take.video,
        "shape": found.shape,
        "rise": None if found.rise is None else frames[found.rise],
        "fall": None if found.fall is None else frames[found.fall],
        "size_radii": round(found.size, _DECIMALS),
        "frames": found.length,
        "missing": found.length - len(found.rows) - found.frame_errors,
        "tracking_errors": found.frame_errors,
    }


def _stacked(keys: pd.DataFrame, parts: Sequence[_Columns]) -> pd.DataFrame:
    """The parts under one another, each behind its own row of `keys`."""
    first_column = next(iter(parts[0]))
    lengths = [len(part[first_column]) for part in parts]
    repeated = keys.iloc[np.repeat(np.arange(len(parts)), lengths)].reset_index(drop=True)
    return repeated.assign(**{name: np.concatenate([part[name] for part in parts]) for name in parts[0]})
