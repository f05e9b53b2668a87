"""SP-FD: spatio-temporal fusion with a specific pattern (Zhang et al. 2020)."""

import torch
from torch import Tensor

from torchmes.baselines.patches import patch_flow
from torchmes.learning.model import Model, Proposals
from torchmes.motion.record import Motion
from torchmes.signal.peaks import peaks, suppress
from torchmes.signal.ragged import Ragged
from torchmes.signal.savgol import savgol
from torchmes.spotting.video import Video

# The paper gives no values and has no public code, so these are ours.
_REACHES_S = (0.2, 0.3, 0.45, 0.7, 1.0, 1.5)  # from an apex to the rest on each side
_OPPOSITE_COSINE = 0.7  # the way back is within 45 degrees of the way out
_LEAST_PD, _HALF_SCORE_PD = 0.002, 0.015  # the smallest peak, and the one that scores 0.5
_FOOT = 0.1  # of a peak's height
_LONGEST_MICRO_S = 0.5
_CLASHING_IOU = 0.1


class SPFD(Model):
    """An event is a patch that moves away from where it was, and comes back."""

    reads_pixels = True

    def inputs(self, video: Video) -> Tensor:
        """`(T, 12, 2)`: flow from the first frame of the face's track."""
        rows = (video.motion.track >= 0).nonzero()[:, 0]
        return patch_flow(video, "fixed reference", Ragged.of_runs(video.motion.track).first[rows], rows, 1)

    def proposals(self, motion: Motion, inputs: Tensor) -> Proposals:
        found, tracks = [], Ragged.of_runs(motion.track)
        for reach in (round(reach_s * motion.rate_hz) for reach_s in _REACHES_S):
            if (window := max(reach | 1, 3)) > len(inputs):
                break
            smooth = savgol(inputs.movedim(0, -1), window, 2).movedim(-1, 0)
            out = smooth - smooth[tracks.shifted(-reach)]
            back = smooth - smooth[tracks.shifted(reach)]
            returns = torch.cosine_similarity(out, back, dim=-1) > _OPPOSITE_COSINE
            heights = out.norm(dim=-1).minimum(back.norm(dim=-1)) * returns
            height, patch = heights.max(1)
            for apex in peaks(height, reach, _LEAST_PD).tolist():
                first = max(apex - reach, 0)
                along = smooth[first : apex + reach + 1, patch[apex]] @ (out + back)[apex, patch[apex]]
                start = apex - _to_foot(along[: apex - first + 1].flip(0))
                end = apex + _to_foot(along[apex - first :])
                score = float(height[apex] / (height[apex] + _HALF_SCORE_PD))
                found.append((start, apex, end, (end - start) / motion.rate_hz > _LONGEST_MICRO_S, score))
        every = Proposals.of(found)
        return every.where(suppress(every.start, every.end, every.score, _CLASHING_IOU))


def _to_foot(slope: Tensor) -> int:
    """Rows from the top, which comes first, to the foot."""
    return int((slope - slope.min() <= _FOOT * (slope[0] - slope.min())).byte().argmax())
