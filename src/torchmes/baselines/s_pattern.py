"""S-pattern: local temporal patterns of grey levels, told apart by an SVM (Li, Soladie and Seguier 2023)."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.baselines.patches import LANDMARKS, NOSE, patches
from torchmes.baselines.pixels import crop_landmarks, face_crops
from torchmes.events import KINDS
from torchmes.learning.model import Example, Model, Proposals
from torchmes.motion.record import Motion
from torchmes.signal.peaks import moving_mean, peaks
from torchmes.spotting.video import Video

# The first horizon and the two components are the paper's; the rest is our reconstruction.
_HORIZONS_S = 0.3, 0.9  # how far ahead a pattern looks, for micro and macro
_STEPS, _COMPONENTS = 9, 2
_PCA_SPAN_S = 1.0  # of the rows that share their components
_MOVED_PATCHES, _NEGATIVES_PER_POSITIVE = 2, 8  # what the SVM is fitted on
_MOST_PATCHES = 9  # that an expression moves at once
_MARGIN_SCALE, _LEAST_SCORE = 3, 0.25  # a sigmoid would give all large margins the same score


def _distances(video: Video, crops: Tensor) -> Tensor:
    """`(T, kinds, 12, 9)`: from each row to nine rows over the horizon, in the first components of a patch."""
    result, points = torch.zeros(len(crops), len(KINDS), len(LANDMARKS), _STEPS), crop_landmarks(video.motion)
    for kind, horizon in enumerate(map(video.rows, _HORIZONS_S)):
        ahead = torch.linspace(horizon / _STEPS, horizon, _STEPS).round().long()
        for rows in torch.arange(len(crops)).split(video.rows(_PCA_SPAN_S)):
            clip = crops[int(rows[0]) : int(rows[-1]) + horizon + 1, None].float()
            grey = patches(clip, points[rows[0], LANDMARKS].expand(len(clip), -1, -1))[..., 0].transpose(0, 1)
            grey = grey - grey.mean(1, keepdim=True)
            variances, axes = torch.linalg.eigh(grey @ grey.mT)
            path = axes[..., -_COMPONENTS:] * variances[:, None, -_COMPONENTS:].clamp_min(0).sqrt()
            own = rows - rows[0]
            later = (own[:, None] + ahead).clamp_max(len(clip) - 1)
            result[rows, kind] = (path[:, later] - path[:, own, None]).norm(dim=-1).transpose(0, 1)
    return result


class SPattern(Model):
    """An event starts where a few patches' grey levels leave their place along an S-shaped curve."""

    reads_pixels = True
    weights: Tensor
    """`(kinds, 11)`: a linear SVM each, with its bias last."""
    lengths_s: Tensor
    """`(kinds,)`: the training labels' median length, which every event gets."""

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("weights", torch.zeros(len(KINDS), _STEPS + 2))
        self.register_buffer("lengths_s", torch.zeros(len(KINDS)))

    def inputs(self, video: Video) -> Tensor:
        """`(T, kinds, 12, 10)`: distances over their largest, then the logarithm of that against the patch's usual."""
        distances = video.stored(("s-pattern",), lambda: _distances(video, face_crops(video)))
        largest = distances.amax(-1, keepdim=True).clamp_min(1)
        usual = largest[video.motion.track >= 0].median(0).values
        return torch.cat((distances / largest, (largest / usual).log()), -1)

    def adapt(self, examples: Sequence[Example]) -> None:
        for place, kind in enumerate(KINDS):
            onsets, others, lengths_s = [], [], []
            for example in examples:
                patterns = example.inputs[:, place]
                quiet = (example.motion.track >= 0) & ~example.unknown
                horizon = round(_HORIZONS_S[place] * example.motion.rate_hz)
                for start, _, end in example.rows(kind).tolist():
                    near = patterns[max(start - horizon // 6, 0) : start + horizon // 6 + 1]
                    onsets.append(near[:, near[..., -1].mean(0).topk(_MOVED_PATCHES).indices].flatten(0, 1))
                    quiet[max(start - horizon // 3, 0) : start + horizon // 3 + 1] = False
                    lengths_s.append((end - start) / example.motion.rate_hz)
                others.append(patterns[quiet].flatten(0, 1))
            if onsets:
                positive, negative = torch.cat(onsets), torch.cat(others)
                negative = negative[torch.randperm(len(negative))[: _NEGATIVES_PER_POSITIVE * len(positive)]]
                self.weights[place] = linear_svm(positive, negative)
                self.lengths_s[place] = np.median(lengths_s).item()

    def proposals(self, motion: Motion, inputs: Tensor) -> Proposals:
        found = []
        for kind, (weights, length_s) in enumerate(zip(self.weights.cpu(), self.lengths_s.tolist(), strict=True)):
            length = round(length_s * motion.rate_hz)
            margins = moving_mean(inputs[:, kind] @ weights[:-1] + weights[-1], max(length // 12, 1))
            # What shows all over the face, or on the nose as much as anywhere, is the head's movement.
            local = ((margins > 0).sum(1) <= _MOST_PATCHES) & (margins[:, NOSE].amax(1) < margins.amax(1))
            score = (F.softsign(margins.amax(1) / _MARGIN_SCALE) + 1) / 2 * local
            for start in peaks(score, length, _LEAST_SCORE).tolist():
                found.append((start, start + length // 2, start + length, kind, float(score[start])))
        return Proposals.of(found)


def linear_svm(positive: Tensor, negative: Tensor) -> Tensor:
    """The weights and then the bias of a margin that is above 0 for the `positive` samples, and not the `negative`."""
    svm = cv2.ml.SVM.create()
    svm.setKernel(cv2.ml.SVM_LINEAR)
    # Classes weigh the same, or the cheapest answer for a rare and faint onset is that there never is one.
    svm.setClassWeights(np.array([1, len(positive) / len(negative)]))
    svm.setTermCriteria((cv2.TERM_CRITERIA_MAX_ITER | cv2.TERM_CRITERIA_EPS, 1_000_000, 1e-3))
    classes = np.repeat(np.int32([0, 1]), (len(positive), len(negative)))  # type: ignore[arg-type]
    svm.train(torch.cat((positive, negative)).numpy(), cv2.ml.ROW_SAMPLE, classes)
    return torch.tensor(np.r_[svm.getSupportVectors()[0], -svm.getDecisionFunction(0)[0]]).float()
