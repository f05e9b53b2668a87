"""MDMD: main directional maximal difference (He et al. 2020). The M-pattern paper's Table 1 calls it MDMO."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor

from torchmes.baselines.pixels import face_crops, flows, in_main_direction, pairs, top_mean
from torchmes.face.regions import CROP_PX
from torchmes.learning.model import Model, Proposals
from torchmes.motion.record import Motion
from torchmes.signal.ragged import Ragged
from torchmes.spotting.video import Video

# The paper's values for CAS(ME)2. Pairs are for micro and macro.
_BLOCKS = 6  # along a side
_BIN_EDGES = (45, 135, 225, 315)  # in degrees
_CROP_PX = {"rlof": 227, "tvl1": CROP_PX}
_SKIPS_S = 12 / 30, 39 / 30
_LENGTHS_S = (6.5 / 30, 16.5 / 30), (16.5 / 30, np.inf)


class RLOF:
    """OpenCV's robust local optical flow, with its defaults. It takes colour pictures only."""

    def prepare(self, frames: Tensor) -> list[Tensor]:
        return [frames[:, 0, :, :, None].repeat(1, 1, 1, 3)]

    def between(self, first: Sequence[Tensor], second: Sequence[Tensor]) -> Tensor:
        both = zip(first[0].cpu().numpy(), second[0].cpu().numpy(), strict=True)
        found = [cv2.optflow.calcOpticalFlowDenseRLOF(a, b, np.zeros((*a.shape[:2], 2), "f")) for a, b in both]
        return torch.from_numpy(np.stack(found)).permute(0, 3, 1, 2).nan_to_num()


def difference(to_middle: Tensor, to_end: Tensor) -> Tensor:
    """`(B,)`: by how much the flow `to_middle` exceeds the flow `to_end`. Both are `(B, 2, H, W)`, from one frame."""
    side = to_middle.shape[-1] // _BLOCKS
    middle, end = (
        flow.unfold(2, side, side).unfold(3, side, side).flatten(4).flatten(2, 3).movedim(1, -1)
        for flow in (to_middle, to_end)
    )
    excess = middle.norm(dim=-1) - end.norm(dim=-1)
    blocks = top_mean(excess[..., None], excess, in_main_direction(middle, _BIN_EDGES), 1 / 3)[..., 0]
    return blocks.topk(_BLOCKS**2 // 3).values.mean(1)


class MDMD(Model):
    """An event is a run of frames that differ more from the frame a skip before than the frame a skip after does.

    Args:
        flow: The paper's `rlof`, or the far quicker `tvl1`.
        peak_share: The paper's p: the threshold's place between a video's mean and its maximum.
    """

    reads_pixels = True

    def __init__(self, flow: str = "rlof", peak_share: float = 0.01) -> None:
        super().__init__(threshold=0)
        if flow not in _CROP_PX:
            raise ValueError(f"flow is not one of {', '.join(_CROP_PX)}")
        self.flow, self.peak_share = flow, peak_share

    def inputs(self, video: Video) -> Tensor:
        """`(T, 2)`: the difference for each kind's skip; NaN where a frame lacks its neighbours."""

        def compute() -> Tensor:
            crops = face_crops(video, _CROP_PX[self.flow])
            method = RLOF() if self.flow == "rlof" else None
            result = torch.full((len(crops), 2), torch.nan)
            for kind, skip in enumerate(map(video.rows, _SKIPS_S)):
                first, last = pairs(video.motion, 2 * skip)
                both = (flows(video, crops, first, second, method) for second in (first + skip, last))
                for (_, middle, to_middle), (_, _, to_end) in zip(*both, strict=True):
                    result[middle, kind] = difference(to_middle, to_end).cpu()
            return result

        return video.stored(("mdmd", self.flow), compute)

    def proposals(self, motion: Motion, inputs: Tensor) -> Proposals:
        found = []
        for kind, (values, skip_s, lengths_s) in enumerate(zip(inputs.T, _SKIPS_S, _LENGTHS_S, strict=True)):
            reach = round(skip_s * motion.rate_hz) - 1
            contrast = (values - (values.roll(reach) + values.roll(-reach)) / 2).clamp_min(0)
            mean, contrast = contrast.nanmean(), contrast.nan_to_num()
            height = (contrast - mean) / (contrast.max() - mean)
            runs = Ragged.of_runs(height > self.peak_share)
            for start, end in zip(runs.starts.tolist(), runs.ends.tolist(), strict=True):
                length_s = (end - start + 1) / motion.rate_hz
                if height[start] > self.peak_share and lengths_s[0] < length_s <= lengths_s[1]:
                    top, apex = height[start : end + 1].max(0)
                    found.append((start, start + int(apex), end, kind, float(top)))
        return Proposals.of(found)
