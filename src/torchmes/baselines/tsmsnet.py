"""TSMSNet: two stages of multi-scale networks (Xue et al. 2021)."""

import torch
from torch import Tensor, nn

from torchmes.baselines.frame_scorer import KIND_STREAMS, FrameScorer, Stream
from torchmes.events import KINDS
from torchmes.learning.model import Proposals
from torchmes.motion.record import Motion
from torchmes.signal.peaks import suppress

# The network's sizes are the paper's. The second stage and these values are our reconstruction.
_SHORT_SKIP = Stream(3 / 30, KINDS)
_MOVING, _FOOT = 0.5, 0.5  # of the video's highest short-skip score, and of the interval's
_MERGING_IOU = 0.2


def _convolution(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU())


def _scales(inputs: int, a: int, b: int, c: int) -> nn.ModuleList:
    """Three branches that see 1, 3 and 5 pixels, each shrinking the picture to a third."""
    return nn.ModuleList(
        (
            nn.Sequential(nn.AvgPool2d(3, 3, 1), _convolution(inputs, a, 1)),
            nn.Sequential(_convolution(inputs, b, 1), _convolution(b, b, 3, 3)),
            nn.Sequential(_convolution(inputs, c, 1), _convolution(c, c, 3), _convolution(c, c, 3, 3)),
        )
    )


class _MultiScale(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = _scales(1, 3, 5, 8), _scales(16, 16, 16, 16)
        self.attention = nn.Sequential(nn.Linear(48, 3), nn.ReLU(), nn.Linear(3, 48), nn.Sigmoid())
        self.dense = nn.Sequential(nn.MaxPool2d(2), nn.Flatten(), nn.Linear(48 * 2 * 2, 256), nn.Linear(256, 1))

    def forward(self, maps: Tensor) -> Tensor:
        merged = torch.cat([branch(one) for branch, one in zip(self.first, maps.split(1, 1), strict=True)], 1)
        merged = torch.cat([branch(merged) for branch in self.second], 1)
        return self.dense(merged * self.attention(merged.mean((2, 3)))[..., None, None])


class TSMSNet(FrameScorer):
    """Finds apexes as SOFTNet does, and their ends with a third network at a short skip."""

    def __init__(self) -> None:
        super().__init__((*KIND_STREAMS, _SHORT_SKIP), _MultiScale)

    def proposals(self, motion: Motion, inputs: Tensor) -> Proposals:
        moving, found = self.heights(motion, inputs, len(KIND_STREAMS)), []
        for kind, apex, skip, height in self.apexes(motion, inputs):
            start, end, first = apex - skip, apex + skip, max(apex - 2 * skip, 0)
            near = moving[first : apex + 2 * skip + 1]
            if near.max() > _MOVING:  # otherwise the second stage has nothing to add
                rows = (near > _FOOT * near.max()).nonzero()[:, 0] + first
                start, end = min(int(rows[0]), apex - skip * 2 // 3), max(int(rows[-1]), apex + skip * 2 // 3)
            found.append((start, apex, end, kind, height))
        every = Proposals.of(found)
        # Apexes of one expression have found the same interval. The kinds are moved apart, so that they never meet.
        apart = every.is_macro * 4 * len(motion)
        return every.where(suppress(every.start + apart, every.end + apart, every.score, _MERGING_IOU))
