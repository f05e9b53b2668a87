"""Spotting as a vote: each row says whether it lies in an event, of which kind, and how far that reaches."""

import math
from collections.abc import Iterator, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.utils.data import Dataset

from torchmes.events import KINDS
from torchmes.learning.channels import GRID_HZ, GROUPS, USUAL_REACH, channels
from torchmes.learning.halves import labelled_halves
from torchmes.learning.model import Example, Model, Proposals, Sample
from torchmes.learning.windows import ShiftedWindows
from torchmes.motion.record import Motion
from torchmes.signal.intervals import iou, overlapping_pairs
from torchmes.signal.peaks import suppress
from torchmes.spotting.found import SAME_IOU
from torchmes.spotting.video import Video

# These were chosen on scripted video.
_UNTRAINED_THRESHOLD = 0.35
_LEAST_VOTE = 0.05  # a row that is less sure of lying in an event proposes none
_LONGEST_REACH = 5.0  # as a logarithm: about 30 s
_CLASHING_IOU = 0.15  # of two intervals in one half that overlap more, only the better stays
_KIND_WEIGHT, _EXTENT_WEIGHT = 0.5, 2  # in the loss, beside 1 for whether there is an event
_HEAVIEST_ROW = 2  # the weight of a very short event's rows, against 1 for one of the usual length


class IntervalModel(Model):
    """Subclass this with a `forward` from `(B, self.channels, T)` to `(B, self.outputs, T)`, for any T.

    `features` names groups of `channels.GROUPS`. Targets, the loss and reading events off the output are given.
    The upper and the lower face pass through it apart, as two items of a batch, so their events may overlap.
    """

    outputs = 4
    """The logits of an event and of its being macro, and the reaches to its start and its end."""

    def __init__(self, features: Sequence[str] = tuple(GROUPS)) -> None:
        super().__init__(threshold=_UNTRAINED_THRESHOLD)
        if not features or not set(features) <= set(GROUPS):
            raise ValueError(f"features must be some of {', '.join(GROUPS)}")
        self.features = tuple(features)
        self.channels = sum(GROUPS[name].channels for name in features) + 1  # the last says whether the half is seen

    def inputs(self, video: Video) -> Tensor:
        return channels(video.stages, self.features)

    def samples(self, examples: Sequence[Example]) -> Dataset[Sample]:
        return ShiftedWindows([half for example in examples for half in _with_targets(example)])

    def loss(self, batch: Sample) -> Tensor:
        output = self(batch["inputs"].mT).mT.float()  # (B, T, outputs)
        usable = batch["inputs"][..., -1] * ~batch["unknown"]
        inside = batch["weight"] > 0
        row_weights = usable * batch["weight"].sqrt().where(inside, 1)
        event_loss = F.binary_cross_entropy_with_logits(output[..., 0], inside.float(), row_weights)

        kind_loss = F.binary_cross_entropy_with_logits(output[..., 1], batch["is_macro"], reduction="none")
        reaches, wanted = _reaches(output), batch["reaches"].clamp_min(0.5)
        union, intersection = reaches.maximum(wanted).sum(-1), reaches.minimum(wanted).sum(-1)
        extent_loss = (union / intersection).log()
        within_events = (_KIND_WEIGHT * kind_loss + _EXTENT_WEIGHT * extent_loss) * batch["weight"] * usable
        return event_loss + within_events.mean()

    def proposals(self, motion: Motion, inputs: Tensor) -> Proposals:
        by_half = _on_grid(motion, inputs).permute(1, 2, 0)  # (halves, channels, T)
        outputs = self(by_half.to(self.thresholds.device)).mT.float().cpu()
        both = Proposals.joined([_voted(output, motion.rate_hz) for output in outputs])
        # What starts and ends together in the two halves is one event.
        return both.where(suppress(both.start, both.end, both.score, SAME_IOU))


def _voted(output: Tensor, rate_hz: float) -> Proposals:
    """The intervals that the rows of one half's `output` `(T, outputs)` agree on, in rows of a video at `rate_hz`."""
    rows = (output[:, 0].sigmoid() > _LEAST_VOTE).nonzero()[:, 0]
    vote, macro = output[rows, :2].sigmoid().T
    ends = rows[:, None] + (_reaches(output[rows]) - 0.5).clamp_min(0) * torch.tensor((-1, 1))
    start, end = ends.round().long().T.contiguous()

    # Each row's interval gets support from every row whose own overlaps it, itself included.
    one, other = overlapping_pairs(start, end)
    itself = torch.arange(len(rows))
    backed, backer = torch.cat((one, other, itself)), torch.cat((other, one, itself))
    support = vote[backer] * iou(start[backed], end[backed], start[backer], end[backer]).float()
    total = torch.zeros(len(rows)).index_add_(0, backed, support)
    opinions = torch.cat((ends, macro[:, None]), 1)[backer] * support[:, None]
    agreed = torch.zeros(len(rows), 3).index_add_(0, backed, opinions) / total[:, None]

    length = agreed[:, 1] - agreed[:, 0] + 1
    score = (total / length).clamp_max(1)  # the share of an interval's rows that vote for it
    start, end = (agreed[:, :2] * rate_hz / GRID_HZ).round().long().T.contiguous()
    found = Proposals(start, (start + end) // 2, end, agreed[:, 2] > 0.5, score)
    return found.where(suppress(start, end, score, _CLASHING_IOU))


def _reaches(output: Tensor) -> Tensor:
    """`(..., 2)`: the rows to the event's start and to its end."""
    return USUAL_REACH * output[..., 2:].clamp(-_LONGEST_REACH, _LONGEST_REACH).exp()


def _on_grid(motion: Motion, inputs: Tensor) -> Tensor:
    """The nearest row of `inputs` for each step of `GRID_HZ`."""
    rows = torch.arange(0, len(inputs) - 0.5, motion.rate_hz / GRID_HZ, dtype=torch.float64)
    return inputs[rows.round().long().clamp_max(len(inputs) - 1)]


def _with_targets(example: Example) -> Iterator[Sample]:
    """A sample for each half of the face. Where only the other half is known to move, this one's target is unknown."""
    grid = _on_grid(example.motion, example.inputs)
    # A micro-expression inside a macro one keeps its rows, so it comes later.
    labelled = [(kind, example.rows(kind), labelled_halves(example, kind)) for kind in reversed(KINDS)]
    for half, inputs in enumerate(grid.unbind(1)):
        length = len(inputs)
        weight = torch.zeros(length)
        is_macro = torch.zeros(length)
        reaches = torch.zeros(length, 2)
        unknown = _on_grid(example.motion, example.unknown)
        for kind, label_rows, halves in labelled:
            spans = (label_rows * GRID_HZ / example.motion.rate_hz).round().long().tolist()
            for (start, _, end), moves in zip(spans, halves[:, half].tolist(), strict=True):
                rows = torch.arange(start, max(start, min(end + 1, length)))
                unknown[rows] |= math.isnan(moves)
                if moves == 1:
                    # Each event weighs the same, whatever its length.
                    weight[rows] = min(2 * USUAL_REACH / (end - start + 1), _HEAVIEST_ROW)
                    is_macro[rows] = float(kind == "macro")
                    reaches[rows] = torch.stack((rows - start, end - rows), 1) + 0.5
        unknown &= weight == 0
        yield {"inputs": inputs, "weight": weight, "is_macro": is_macro, "reaches": reaches, "unknown": unknown}
