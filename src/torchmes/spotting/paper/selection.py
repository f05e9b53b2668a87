"""Steps 3 to 6: which candidates are expressions."""

from typing import NamedTuple

import torch
from torch import Tensor

from torchmes.signal.intervals import covered, overlap_groups, touches
from torchmes.signal.ragged import group_reduce
from torchmes.spotting.paper.curves import Curves
from torchmes.spotting.paper.settings import KindRules, PaperRules
from torchmes.spotting.paper.waves import Waves

_SAME_MOVEMENT_IOU = 0.5
_BASELINE_S = 3


class Intervals(NamedTuple):
    """Rows of a batch."""

    start: Tensor
    apex: Tensor
    end: Tensor
    ddeg: Tensor
    height: Tensor
    regions: Tensor
    """`(N, regions)` bool."""

    def where(self, keep: Tensor) -> "Intervals":
        return Intervals(*(part[keep] for part in self))


def deformation_degree(candidates: Waves, curves: Curves) -> Tensor:
    """Eq. 5. At a video's first row, the mean of the whole curve stands in for the seconds before."""
    curve, row = curves.curve(candidates.start), curves.row(candidates.start)
    count = torch.minimum((_BASELINE_S * curves.rate_hz[row]).round().long(), curves.layout.position[row])
    before = (curves.running_sum[curve, row] - curves.running_sum[curve, row - count]) / count
    average = torch.where(count > 0, before, curves.means[curve, curves.layout.owner[row]])
    return candidates.height / average.clamp_min(1e-9)


def select(candidates: Waves, curves: Curves, limits: KindRules, rules: PaperRules) -> Intervals:
    """Run those of steps 3 to 6 that `rules` names."""
    nose = len(curves.values) - 1
    curve = curves.curve(candidates.peak)
    start, apex, end = (curves.row(points) for points in candidates[:3])
    regions = curve[:, None] == torch.arange(nose, device=curve.device)
    everything = Intervals(start, apex, end, deformation_degree(candidates, curves), candidates.height, regions)
    intervals, head_moves = everything.where(curve != nose), everything.where(curve == nose)
    if 3 in rules.steps:
        intervals = intervals.where(_subtle_and_local(intervals, limits, by_movement=rules.level == "expression"))
    if 4 in rules.steps:
        moving = covered(head_moves.start, head_moves.end, curves.layout.total)
        intervals = intervals.where(~touches(intervals.start, intervals.end, moving))
    if 5 in rules.steps:
        intervals = _merged(intervals, limits.merge_iou)
    if 6 in rules.steps:
        duration_s = (intervals.end - intervals.start) / curves.rate_hz[intervals.start]
        intervals = intervals.where(_within(duration_s, limits.longer_than_s, limits.at_most_s))
    return intervals


def _within(values: Tensor, above: float | None, at_most: float | None) -> Tensor:
    return (values > (-torch.inf if above is None else above)) & (values <= (torch.inf if at_most is None else at_most))


def _regions_of(groups: Tensor, count: int, regions: Tensor) -> Tensor:
    return regions.new_zeros((count, regions.shape[1]), dtype=torch.int32).index_add_(0, groups, regions.int()) > 0


def _subtle_and_local(intervals: Intervals, limits: KindRules, *, by_movement: bool) -> Tensor:
    """Step 3. No two intervals have an IoU above 1, which leaves each region on its own."""
    movement, count = overlap_groups(intervals.start, intervals.end, _SAME_MOVEMENT_IOU if by_movement else 1)
    keep = (
        _within(group_reduce(intervals.ddeg, movement, count, "sum"), limits.min_ddeg, limits.max_ddeg)
        & _within(group_reduce(intervals.ddeg, movement, count, "amax"), None, limits.max_region_ddeg)
        & _within(_regions_of(movement, count, intervals.regions).sum(1), None, limits.max_regions)
    )
    return keep[movement]


def _merged(intervals: Intervals, above_iou: float) -> Intervals:
    """Step 5. Eq. 6 is the mean of the starts and of the ends, which holds for any number of intervals."""
    group, count = overlap_groups(intervals.start, intervals.end, above_iou)
    sizes = group.bincount(minlength=count)
    start, apex, end = ((2 * group_reduce(rows, group, count, "sum") + sizes) // (2 * sizes) for rows in intervals[:3])
    ddeg, height = (
        group_reduce(intervals.ddeg, group, count, "sum"),
        group_reduce(intervals.height, group, count, "amax"),
    )
    return Intervals(start, apex, end, ddeg, height, _regions_of(group, count, intervals.regions))
