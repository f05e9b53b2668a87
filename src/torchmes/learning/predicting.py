"""From a model's proposals to what every spotter returns."""

import pandas as pd
import torch
from torch import Tensor

from torchmes.learning.model import Model, Proposals
from torchmes.motion.batch import Batch
from torchmes.motion.record import Motion
from torchmes.spotting.found import Found, intervals_table
from torchmes.spotting.run import Spotter

_TAKES_PART = 0.4  # of the largest region's movement


@torch.no_grad()
def propose(model: Model, motion: Motion, inputs: Tensor, *, thresholded: bool = True) -> Proposals:
    """Proposals in order of time, held inside the video. The model must be in evaluation mode."""
    start, apex, end, is_macro, score = model.proposals(motion, inputs)
    start, end = start.clamp(0, len(motion) - 1), end.clamp(0, len(motion) - 1)
    found = Proposals(start, apex.clamp(start, end), end, is_macro, score).where(start.argsort(stable=True))
    return found.where(found.score >= model.thresholds.cpu()[found.is_macro.long()]) if thresholded else found


def proposals_table(motion: Motion, proposals: Proposals) -> pd.DataFrame:
    """Only what scoring and thresholds need."""
    found = Found(*proposals, torch.zeros(len(proposals.start), 0, 2), torch.zeros_like(proposals.start))
    return intervals_table(Batch([motion]), found).assign(score=proposals.score.double().numpy())


def as_found(spotter: Spotter, proposals: Proposals) -> Found:
    """`proposals` are in rows of the spotter's batch. How the face moved is read from its displacement."""
    start, apex, end, is_macro, score = (part.to(spotter.batch.device) for part in proposals)
    displacement = spotter.default.traces.displacement
    vectors = displacement[apex] - (displacement[start] + displacement[end]) / 2
    sizes = vectors.norm(dim=2, keepdim=True)
    vectors *= sizes >= _TAKES_PART * sizes.amax(1, keepdim=True)
    return Found(start, apex, end, is_macro, score, vectors, torch.zeros_like(start))
