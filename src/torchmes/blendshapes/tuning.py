"""Section 4's grid search for a quality filter. The paper gives neither its grid nor its weights."""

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
"""In the order of `MEASURES`: two lower limits, then two upper ones."""
_FEWEST_CLIPS = 6


def passing(candidates: pd.DataFrame, settings: pd.DataFrame, device: torch.device | str = "cpu") -> Tensor:
    """`(settings, candidates)` bool."""
    sign = torch.tensor([1, 1, -1, -1], device=device)
    measured, limits = patterns_of(candidates, MEASURES).to(device), patterns_of(settings, tuple(GRID)).to(device)
    return (measured * sign >= (limits * sign)[:, None]).all(2)


def search(
    candidates: pd.DataFrame, reference: pd.DataFrame | None = None, *, device: torch.device | str = "cpu"
) -> pd.DataFrame:
    """All 864 settings on the calibration participants' labelled candidates, the best first.

    The objective is the mean of four terms that reach 1 at best: tanh of d', Spearman's agreement of each emotion's
    mean pattern with the `reference` clips (or else the FACS prototypes), and the entropies of emotions and subjects.
    It is NaN for a setting that keeps too few clips.
    """
    settings = pd.DataFrame(product(*GRID.values()), columns=list(GRID))
    patterns = patterns_of(candidates)[:, DISCRIMINATIVE].to(device)
    kept = passing(candidates, settings, device).to(patterns)
    emotions, members = membership(candidates.emotion, patterns)
    counts = kept @ members.T
    expected = torch.stack([_expected(emotion, reference)[DISCRIMINATIVE] for emotion in emotions]).to(patterns)
    profiles = torch.stack([(kept * own) @ patterns for own in members], dim=1)
    judged = (counts > 0) & expected.any(1)
    terms = {
        "d_prime": separation(patterns, candidates.emotion, kept).d_prime,
        "spearman": (spearman(profiles, expected) * judged).sum(1) / judged.sum(1),
        "balance": _evenness(counts, len(BASIC)),
        "diversity": _evenness(kept @ membership(candidates.subject, patterns)[1].T, candidates.subject.nunique()),
    }
    objective = (terms["d_prime"].tanh() + terms["spearman"] + terms["balance"] + terms["diversity"]) / 4
    terms |= {"clips": kept.sum(1).long(), "objective": objective.masked_fill(kept.sum(1) < _FEWEST_CLIPS, torch.nan)}
    table = settings.assign(**{name: values.cpu().numpy().round(9) for name, values in terms.items()})
    return table.sort_values("objective", ascending=False, kind="stable", ignore_index=True)


def _expected(emotion: str, reference: pd.DataFrame | None) -> Tensor:
    if reference is None:
        return of_units(PATTERNS.get(emotion, ()))[: len(FACE_CHANNELS)].double()
    return patterns_of(reference[reference.emotion == emotion]).sum(0)


def _evenness(counts: Tensor, groups: int) -> Tensor:
    """The entropy of `(S, G)` counts, over the most that `groups` could have."""
    entropy = torch.special.entr(counts / counts.sum(1, keepdim=True).clamp_min(1)).sum(1)
    return entropy / torch.tensor(max(groups, 2)).to(entropy).log()
