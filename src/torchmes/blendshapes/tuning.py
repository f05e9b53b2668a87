"""Section 4's grid search for a quality filter. The paper gives neither its grid nor its weights."""

import math
from itertools import product

import pandas as pd
import torch
from torch import Tensor

from torchmes.blendshapes.channels import FACE_CHANNELS, of_units
from torchmes.blendshapes.clips import MEASURES, patterns_of
from torchmes.blendshapes.emotions import BASIC, PATTERNS
from torchmes.blendshapes.statistics import DISCRIMINATIVE, membership, separation, spearman

GRID = {
    "least_amplitude": (0.03, 0.045, 0.06, 0.08, 0.1, 0.15),
    "least_isolation_s": (0, 0.1, 0.25, 0.5, 1, 2),
    "blink_speed_per_s": (0.5, 1, 2, 3, 5, 10),
    "return_ratio": (0.1, 0.2, 0.4, 0.6),
}
"""The paper's 864 settings, spread around our defaults. In the order of `MEASURES`: two lower limits, two upper."""
_FEWEST_CLIPS = 6  # one for each basic emotion
_DECIMALS = 9  # so that settings which keep the same clips tie, whatever the rounding


def passing(candidates: pd.DataFrame, settings: pd.DataFrame, device: torch.device | str = "cpu") -> Tensor:
    """`(settings, candidates)` bool: which filter keeps which candidate.

    Args:
        candidates: With the columns `MEASURES`.
        settings: With the columns of `GRID`.
        device: Of the result.
    """
    measures = patterns_of(candidates, MEASURES).to(device)
    limits = patterns_of(settings, tuple(GRID)).to(device)[:, None]
    above_lower = measures[:, :2] >= limits[..., :2]
    below_upper = measures[:, 2:] <= limits[..., 2:]
    return (above_lower & below_upper).all(2)


def search(
    candidates: pd.DataFrame, reference: pd.DataFrame | None = None, *, device: torch.device | str = "cpu"
) -> pd.DataFrame:
    """All settings of `GRID` with their scores, the best first.

    The `objective` is the mean of four terms that reach 1 at best: tanh of d', Spearman's agreement of each emotion's
    mean pattern with the ideal one, and the entropies of emotions (`balance`) and of subjects (`diversity`). It is NaN
    for a setting that keeps too few clips.

    Args:
        candidates: The calibration subjects', with `emotion`, `subject`, the `MEASURES` and the face's channels.
        reference: Clips that show the ideal patterns. Without them, the FACS prototypes are.
        device: Where to compute.
    """
    settings = pd.DataFrame(product(*GRID.values()), columns=list(GRID))
    patterns = patterns_of(candidates)[:, DISCRIMINATIVE].to(device)
    kept = passing(candidates, settings, device).to(patterns)
    emotions, of_emotion = membership(candidates.emotion, patterns)
    subjects, of_subject = membership(candidates.subject, patterns)
    per_emotion = kept @ of_emotion.T  # (settings, emotions)

    ideals = torch.stack([_ideal(emotion, reference)[DISCRIMINATIVE] for emotion in emotions]).to(patterns)
    profiles = torch.stack([(kept * own) @ patterns for own in of_emotion], dim=1)
    is_judged = (per_emotion > 0) & (ideals != 0).any(1)
    likeness = (spearman(profiles, ideals) * is_judged).sum(1) / is_judged.sum(1)
    d_prime = separation(patterns, candidates.emotion, kept).d_prime
    balance = _evenness(per_emotion, len(BASIC))
    diversity = _evenness(kept @ of_subject.T, len(subjects))
    objective = (d_prime.tanh() + likeness + balance + diversity) / 4

    clips = kept.sum(1).long()
    scores = {
        "d_prime": d_prime,
        "spearman": likeness,
        "balance": balance,
        "diversity": diversity,
        "clips": clips,
        "objective": objective.masked_fill(clips < _FEWEST_CLIPS, torch.nan),
    }
    table = settings.assign(**{name: values.cpu().numpy().round(_DECIMALS) for name, values in scores.items()})
    return table.sort_values("objective", ascending=False, kind="stable", ignore_index=True)


def _ideal(emotion: str, reference: pd.DataFrame | None) -> Tensor:
    """`(63,)` on any scale."""
    if reference is None:
        return of_units(PATTERNS.get(emotion, ()))[: len(FACE_CHANNELS)].double()
    return patterns_of(reference[reference.emotion == emotion]).sum(0)


def _evenness(counts: Tensor, groups: int) -> Tensor:
    """The entropy of `(S, G)` counts, over the most that so many `groups` could have."""
    shares = counts / counts.sum(1, keepdim=True).clamp_min(1)
    return torch.special.entr(shares).sum(1) / math.log(max(groups, 2))
