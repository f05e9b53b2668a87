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

_TOP_SHARE = 0.6
_LABEL_REACHES = 1, 3  # a boundary or an apex is marked this many rows each way, by kind
_FOCUS, _POSITIVE_WEIGHT = 2, 0.8
_LEAST_APEX = 0.5
_CLASHING_IOU = 0.5


def _layer(inputs: int, size: int, dilation: int = 1) -> nn.Module:
    convolution = nn.Conv1d(inputs, 64, size, padding="same", dilation=dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm1d(64), nn.ReLU())


class ABPN(Model):
    reads_pixels = True
    scale: Tensor
    reaches_s: Tensor
    """`(kinds, 2, 2)`: the least and the most time from an apex to its start, and to its end."""

    def __init__(self, most_per_video: int = 5, per_patch: int = 2) -> None:
        super().__init__(threshold=0)
        self.most_per_video = most_per_video
        layers = _layer(per_patch * len(LANDMARKS), 1), _layer(64, 3), _layer(64, 3, 2)
        self.network = nn.Sequential(*layers, nn.Conv1d(64, 5 * len(KINDS), 1))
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
                self.reaches_s[place] = reaches_s.quantile(torch.tensor((0.05, 0.95)), 0).T

    def embed(self, flow: Tensor) -> Tensor:
        return flow

    def forward(self, inputs: Tensor) -> Tensor:
        """`(B, T, 12, 2)` to logits `(B, T, kinds, 5)`: start, end and neither; apex; action."""
        return self.network(self.embed(inputs / self.scale).flatten(2).mT).mT.unflatten(2, (len(KINDS), 5)).float()

    def samples(self, examples: Sequence[Example]) -> Dataset[Sample]:
        videos = []
        for example in examples:
            marks = targets(example.motion.frame, example.labels).unflatten(1, (len(KINDS), 4))
            for place, reach in enumerate(_LABEL_REACHES):
                marks[:, place, :3] = F.max_pool1d(marks[:, place, :3].T, 2 * reach + 1, 1, reach).T
            videos.append({"inputs": example.inputs, "targets": marks})
        return ShiftedWindows(videos)

    def loss(self, batch: Sample) -> Tensor:
        logits, (start, apex, end, action) = self(batch["inputs"]), batch["targets"].unbind(-1)
        boundary, marked = torch.where(start > 0, 0, torch.where(end > 0, 1, 2)), torch.stack((apex, action), -1)
        surprise = torch.cat(
            (
                F.cross_entropy(logits[..., :3].movedim(-1, 1), boundary, reduction="none")[..., None],
                F.binary_cross_entropy_with_logits(logits[..., 3:], marked, reduction="none"),
            ),
            -1,
        )
        weight = torch.where(
            torch.cat((boundary[..., None] < 2, marked > 0), -1), _POSITIVE_WEIGHT, 1 - _POSITIVE_WEIGHT
        )
        return (weight * (1 - (-surprise).exp()) ** _FOCUS * surprise).mean((0, 1)).sum()

    def proposals(self, motion: Motion, inputs: Tensor) -> Proposals:
        logits, parts = self(inputs[None].to(self.scale.device))[0].cpu(), []
        for kind, reaches in enumerate((self.reaches_s * motion.rate_hz).round().long().tolist()):
            boundaries, score = logits[:, kind, :3].softmax(1), logits[:, kind, 3].sigmoid()
            apex = peaks(score, max(reaches[0][0] + reaches[1][0], 1), _LEAST_APEX)
            score, ends = score[apex], list[Tensor]()
            for side, (direction, (least, most)) in enumerate(zip((-1, 1), reaches, strict=True)):
                rows = (apex[:, None] + direction * torch.arange(least, most + 1)).clamp(0, len(logits) - 1)
                likelihood, best = boundaries[rows, side].max(1, keepdim=True)
                score, ends = score * likelihood[:, 0], [*ends, rows.gather(1, best)[:, 0]]
            found = Proposals(ends[0], apex, ends[1], torch.full_like(apex, kind).bool(), score ** (1 / 3))
            parts.append(
                found.where(suppress(found.start, found.end, found.score, _CLASHING_IOU)[: self.most_per_video])
            )
        return Proposals(*map(torch.cat, zip(*parts, strict=True)))
