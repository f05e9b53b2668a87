"""From a model's proposals to what every spotter returns."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd
import torch
from torch import Tensor

from torchmes.evaluation.unreviewed import reviewed_only
from torchmes.learning.model import Example, Model
from torchmes.motion.batch import Batch
from torchmes.motion.record import Motion
from torchmes.motion.settings import Extraction
from torchmes.spotting.found import WHOLE, Found, intervals_table
from torchmes.spotting.proposals import Proposals, spot_each_video
from torchmes.spotting.stages import Stages
from torchmes.spotting.video import Video


@torch.no_grad()
def propose(model: Model, motion: Motion, inputs: Tensor, *, thresholded: bool = True) -> Proposals:
    """A model's proposals in order of time, held inside the video.

    Args:
        model: In evaluation mode.
        motion: The video's.
        inputs: The model's for that video.
        thresholded: Whether those below the model's thresholds are left out.
    """
    start, apex, end, is_macro, score = model.proposals(motion, inputs)
    start, end = start.clamp(0, len(motion) - 1), end.clamp(0, len(motion) - 1)
    found = Proposals(start, apex.clamp(start, end), end, is_macro, score).where(start.argsort(stable=True))
    least_score = model.thresholds.cpu()[found.is_macro.long()]
    return found.where(found.score >= least_score) if thresholded else found


def judged_events(model: Model, example: Example, *, thresholded: bool = True) -> pd.DataFrame:
    """What `model` finds in a training `example`, less what only an unreviewed event could confirm or refute."""
    found = propose(model, example.motion, example.inputs, thresholded=thresholded)
    return reviewed_only(proposals_table(example.motion, found), example.labels, example.unreviewed)


def proposals_table(motion: Motion, proposals: Proposals) -> pd.DataFrame:
    """What scoring and thresholds need of the `proposals` in one video's `motion`."""
    nothing = torch.zeros(len(proposals.start), 0)
    found = Found(*proposals, nothing, nothing, torch.full_like(proposals.start, WHOLE))
    return intervals_table(Batch([motion]), found).assign(score=proposals.score.double().numpy())


@dataclass(frozen=True, eq=False)
class ModelSpotter:
    """Any `Model` as a `Spotter`: a checkpoint's, or a baseline that needs no training."""

    model: Model
    """In evaluation mode."""
    check: Callable[[Extraction], None] = lambda extraction: None
    """Refuses motion that the model does not suit."""

    def spot(self, stages: Stages) -> Found:
        model = self.model.to(stages.batch.device)

        def of(video: Video) -> Proposals:
            self.check(video.motion.settings)
            return propose(model, video.motion, model.inputs(video))

        return spot_each_video(stages, of)
