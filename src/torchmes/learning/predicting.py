"""From a model's proposals to what every spotter returns."""

import pandas as pd
import torch
from torch import Tensor

from torchmes.learning.halves import movements
from torchmes.learning.model import Model, Proposals
from torchmes.motion.batch import Batch
from torchmes.motion.record import Motion
from torchmes.spotting.found import WHOLE, Found, intervals_table
from torchmes.spotting.run import Spotter


@torch.no_grad()
def propose(model: Model, motion: Motion, inputs: Tensor, *, thresholded: bool = True) -> Proposals:
    """Proposals in order of time, held inside the video. The model must be in evaluation mode."""
    start, apex, end, is_macro, score = model.proposals(motion, inputs)
    start, end = start.clamp(0, len(motion) - 1), end.clamp(0, len(motion) - 1)
    found = Proposals(start, apex.clamp(start, end), end, is_macro, score).where(start.argsort(stable=True))
    return found.where(found.score >= model.thresholds.cpu()[found.is_macro.long()]) if thresholded else found


def proposals_table(motion: Motion, proposals: Proposals) -> pd.DataFrame:
    """Only what scoring and thresholds need."""
    nothing = torch.zeros(len(proposals.start), 0)
    found = Found(*proposals, nothing, nothing, torch.full_like(proposals.start, WHOLE))
    return intervals_table(Batch([motion]), found).assign(score=proposals.score.double().numpy())


def as_found(spotter: Spotter, proposals: Proposals) -> Found:
    """`proposals` are in rows of the spotter's batch. How the face moved is read from its displacement."""
    start, apex, end, is_macro, score = (part.to(spotter.batch.device) for part in proposals)
    moved = movements(spotter, start, apex, end)
    found = Found(start, apex, end, is_macro, score, moved.vectors, moved.named, torch.full_like(start, WHOLE))
    return found.where(moved.seen)
