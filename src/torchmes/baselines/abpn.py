"""ABPN: apex and boundary perception network (Leng et al. 2022)."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils.data import Dataset

from torchmes.baselines.patches import LANDMARKS, patch_flow
from torchmes.baselines.pixels import pairs
from torchmes.events import KINDS
from torchmes.features.windows import targets
from torchmes.learning.model import Example, Model, Proposals, Sample
from torchmes.learning.windows import ShiftedWindows
from torchmes.motion.record import Motion
from torchmes.signal.peaks import peaks, suppress
from torchmes.spotting.video import Video

# From the paper and its code, but for `_LABEL_REACHES` and `_USUAL_REACHES`, which are ours.
_TOP_SHARE = 0.6  # of the vectors in a patch's main direction
_WIDTH = 64
_LABEL_REACHES = 1, 3  # a boundary or an apex is marked this many rows each way, by kind
_USUAL_REACHES = 0.05, 0.95  # the quantiles of the training labels between which an end is sought
_FOCUS, _POSITIVE_WEIGHT = 2, 0.8  # the focal loss's gamma and alpha
_LEAST_APEX = 0.5
_CLASHING_IOU = 0.5
_START, _END, _NEITHER, _APEX, _ACTION = _OUTPUTS = range(5)


def _layer(inputs: int, size: int, dilation: int = 1) -> nn.Module:
    convolution = nn.Conv1d(inputs, _WIDTH, size, padding="same", dilation=dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm1d(_WIDTH), nn.ReLU())


class ABPN(Model):
    """Scores each row as a start, an end and an apex, and builds intervals around the apexes.

    Args:
        most_per_video: Events of each kind; the best are kept.
        per_patch: The features that `embed` gives for each patch.
    """

    reads_pixels = True
    scale: Tensor
    """The training inputs' standard deviation."""
    reaches_s: Tensor
    """`(kinds, 2, 2)`: the least and the most time from an apex to its start, and to its end."""

    def __init__(self, most_per_video: int = 5, per_patch: int = 2) -> None:
        super().__init__(threshold=0)
        self.most_per_video = most_per_video
        layers = _layer(per_patch * len(LANDMARKS), 1), _layer(_WIDTH, 3), _layer(_WIDTH, 3, dilation=2)
        self.network = nn.Sequential(*layers, nn.Conv1d(_WIDTH, len(_OUTPUTS) * len(KINDS), 1))
        self.register_buffer("scale", torch.ones(()))
        self.register_buffer("reaches_s", torch.zeros(len(KINDS), 2, 2))

    def inputs(self, video: Video) -> Tensor:
        """`(T, 12, 2)`: flow from the row before."""
        return patch_flow(video, "adjacent", *pairs(video.motion, 1), _TOP_SHARE)

    def adapt(self, examples: Sequence[Example]) -> None:
        self.scale.copy_(torch.cat([example.inputs for example in examples]).std().clamp_min(1e-9))
        for place, kind in enumerate(KINDS):
            reaches_s = torch.cat([example.rows(kind).diff() / example.motion.rate_hz for example in examples])
            if len(reaches_s):
                self.reaches_s[place] = reaches_s.quantile(torch.tensor(_USUAL_REACHES), 0).T

    def embed(self, flow: Tensor) -> Tensor:
        """`(B, T, 12, 2)` scaled `flow` to `(B, T, 12, per_patch)`."""
        return flow

    def forward(self, inputs: Tensor) -> Tensor:
        """`(B, T, 12, 2)` `inputs` to logits `(B, T, kinds, 5)`: start, end and neither; apex; action."""
        features = self.embed(inputs / self.scale).flatten(2)
        logits = self.network(features.mT).mT
        return logits.unflatten(2, (len(KINDS), len(_OUTPUTS))).float()

    def samples(self, examples: Sequence[Example]) -> Dataset[Sample]:
        videos = []
        for example in examples:
            marks = targets(example.motion.frame, example.labels).unflatten(1, (len(KINDS), 4))
            for place, reach in enumerate(_LABEL_REACHES):
                marks[:, place, :3] = F.max_pool1d(marks[:, place, :3].T, 2 * reach + 1, 1, reach).T
            videos.append({"inputs": example.inputs, "targets": marks, "unknown": example.unknown})
        return ShiftedWindows(videos)

    def loss(self, batch: Sample) -> Tensor:
        logits = self(batch["inputs"])
        start, apex, end, action = batch["targets"].unbind(-1)
        boundary = torch.where(start > 0, _START, torch.where(end > 0, _END, _NEITHER))
        marked = torch.stack((apex, action), -1)
        boundary_surprise = F.cross_entropy(logits[..., :_APEX].movedim(-1, 1), boundary, reduction="none")
        marked_surprise = F.binary_cross_entropy_with_logits(logits[..., _APEX:], marked, reduction="none")
        surprise = torch.cat((boundary_surprise[..., None], marked_surprise), -1)

        is_positive = torch.cat((boundary[..., None] != _NEITHER, marked > 0), -1)
        weight = torch.where(is_positive, _POSITIVE_WEIGHT, 1 - _POSITIVE_WEIGHT) * ~batch["unknown"][..., None, None]
        focal = weight * (1 - (-surprise).exp()) ** _FOCUS * surprise
        return focal.mean((0, 1)).sum()

    def proposals(self, motion: Motion, inputs: Tensor) -> Proposals:
        logits = self(inputs[None].to(self.scale.device))[0].cpu()
        reaches = (self.reaches_s * motion.rate_hz).round().long().tolist()
        return Proposals.joined([self._of_kind(kind, logits[:, kind], *reaches[kind]) for kind in range(len(KINDS))])

    def _of_kind(self, kind: int, logits: Tensor, before: list[int], after: list[int]) -> Proposals:
        """`before` and `after` are the least and the most rows from an apex to its start and to its end."""
        boundaries, apex_scores = logits[:, :_APEX].softmax(1), logits[:, _APEX].sigmoid()
        apex = peaks(apex_scores, max(before[0] + after[0], 1), _LEAST_APEX)
        start, start_score = _likeliest(boundaries[:, _START], apex, -torch.arange(before[0], before[1] + 1))
        end, end_score = _likeliest(boundaries[:, _END], apex, torch.arange(after[0], after[1] + 1))
        score = (apex_scores[apex] * start_score * end_score) ** (1 / 3)
        found = Proposals(start, apex, end, torch.full_like(apex, kind).bool(), score)
        return found.where(suppress(start, end, score, _CLASHING_IOU)[: self.most_per_video])


def _likeliest(scores: Tensor, apex: Tensor, steps: Tensor) -> tuple[Tensor, Tensor]:
    """Among the rows that lie `steps` from each `apex`: the one with the best of the `(T,)` scores, and that score."""
    rows = (apex[:, None] + steps).clamp(0, len(scores) - 1)
    score, best = scores[rows].max(1, keepdim=True)
    return rows.gather(1, best)[:, 0], score[:, 0]
