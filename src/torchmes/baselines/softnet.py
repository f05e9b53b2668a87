"""SOFTNet: a shallow three-stream network on optical flow (Liong et al. 2021)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from torchmes.baselines.frame_scorer import KIND_STREAMS, FrameScorer
from torchmes.learning.model import Proposals
from torchmes.motion.record import Motion

_FILTERS = 3, 5, 8  # for dx, dy and strain; all sizes here are the paper's


class _ThreeStreams(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.streams = nn.ModuleList(nn.Conv2d(1, filters, 5, padding=2) for filters in _FILTERS)
        self.dense = nn.Sequential(nn.Flatten(), nn.Linear(sum(_FILTERS) * 7 * 7, 400), nn.ReLU(), nn.Linear(400, 1))

    def forward(self, maps: Tensor) -> Tensor:
        merged = torch.cat([stream(one) for stream, one in zip(self.streams, maps.split(1, 1), strict=True)], 1)
        return self.dense(F.max_pool2d(merged, 6).relu())  # the paper's pooling by 3 and then by 2


class SOFTNet(FrameScorer):
    """An event is a peak of the score, with one skip on each side."""

    def __init__(self) -> None:
        super().__init__(KIND_STREAMS, _ThreeStreams)

    def proposals(self, motion: Motion, inputs: Tensor) -> Proposals:
        found = self.apexes(motion, inputs)
        return Proposals.of((apex - skip, apex, apex + skip, kind, height) for kind, apex, skip, height in found)
