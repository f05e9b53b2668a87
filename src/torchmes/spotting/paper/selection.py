"""Steps 3 to 6: which candidates are expressions."""

from typing import NamedTuple

import torch
from torch import Tensor

from torchmes.signal.intervals import covered, overlap_groups, touches
from torchmes.signal.ragged import group_reduce
from torchmes.spotting.paper.curves import Curves
from torchmes.spotting.paper.settings import KindRules, PaperRules
from torchmes.spotting.paper.waves import Waves

_SAME_MOVEMENT_IOU = 0.5  # our reading of step 3: regions whose intervals overlap by more make one movement
_BASELINE_S = 3  # Eq. 5 compares a wave with the seconds before it


class Intervals(NamedTuple):
    """`(N,)` each. Times are rows of a batch."""

    start: Tensor
    apex: Tensor
    end: Tensor
    ddeg: Tensor
    """The deformation degree of Eq. 5, summed over the regions."""
    height: Tensor
    """Of the tallest wave, in pupil distances."""
    regions: Tensor
    """`(N, regions)` bool: those that take part."""

    def where(self, keep: Tensor) -> "Intervals":
        """Those that the mask `keep` picks."""
        places = keep.nonzero()[:, 0]
        return Intervals(*(part.index_select(0, places) for part in self))


def deformation_degree(candidates: Waves, curves: Curves) -> Tensor:
    """`(N,)`: Eq. 5, the height of each of `candidates` over the mean of its curve in the seconds before it.

    At a video's first row, the mean of that video's part of `curves` stands in.
    """
    curve, row = curves.curve(candidates.start), curves.row(candidates.start)
    baseline_rows = (_BASELINE_S * curves.rate_hz[row]).round().long()
    rows_before = baseline_rows.minimum(curves.layout.position[row])
    mean_before = curves.mean_between(candidates.start - rows_before, candidates.start - 1)
    mean_of_video = curves.means[curve, curves.layout.owner[row]]
    baseline = torch.where(rows_before > 0, mean_before, mean_of_video).double()
    return candidates.height / baseline.clamp_min(1e-9)


def select(candidates: Waves, curves: Curves, limits: KindRules, rules: PaperRules) -> Intervals:
    """The expressions among step 2's candidates.

    Args:
        candidates: Of all curves.
        curves: The regions', and last the nose tip's.
        limits: Those of the kind that is sought.
        rules: They name which of steps 3 to 6 run.
    """
    nose = len(curves.values) - 1
    curve = curves.curve(candidates.peak)
    everything = Intervals(
        start=curves.row(candidates.start),
        apex=curves.row(candidates.peak),
        end=curves.row(candidates.end),
        ddeg=deformation_degree(candidates, curves),
        height=candidates.height,
        regions=curve[:, None] == torch.arange(nose, device=curve.device),
    )
    intervals = everything.where(curve != nose)
    if 3 in rules.steps:
        intervals = intervals.where(_subtle_and_local(intervals, limits, by_movement=rules.level == "expression"))
    if 4 in rules.steps:
        head_moves = everything.where(curve == nose)
        moving = covered(head_moves.start, head_moves.end, curves.layout.total)
        intervals = intervals.where(~touches(intervals.start, intervals.end, moving))
    if 5 in rules.steps:
        intervals = _merged(intervals, limits.merge_iou)
    if 6 in rules.steps:
        duration_s = (intervals.end - intervals.start) / curves.rate_hz[intervals.start]
        intervals = intervals.where(_within(duration_s, limits.longer_than_s, limits.at_most_s))
    return intervals


def _within(values: Tensor, above: float | None, at_most: float | None) -> Tensor:
    is_above = values > (-torch.inf if above is None else above)
    return is_above & (values <= (torch.inf if at_most is None else at_most))


def _regions_of(group: Tensor, count: int, regions: Tensor) -> Tensor:
    """`(count, regions)` bool: those of all intervals in each group."""
    tallies = regions.new_zeros((count, regions.shape[1]), dtype=torch.int32)
    return tallies.index_add_(0, group, regions.int()) > 0


def _subtle_and_local(intervals: Intervals, limits: KindRules, *, by_movement: bool) -> Tensor:
    """Step 3. No two intervals have an IoU above 1, which leaves each region on its own."""
    movement, count = overlap_groups(intervals.start, intervals.end, _SAME_MOVEMENT_IOU if by_movement else 1)
    total_ddeg = group_reduce(intervals.ddeg, movement, count, "sum")
    largest_ddeg = group_reduce(intervals.ddeg, movement, count, "amax")
    region_count = _regions_of(movement, count, intervals.regions).sum(1)
    keep = _within(total_ddeg, limits.min_ddeg, limits.max_ddeg)
    keep &= _within(largest_ddeg, None, limits.max_region_ddeg)
    keep &= _within(region_count, None, limits.max_regions)
    return keep[movement]


def _merged(intervals: Intervals, above_iou: float) -> Intervals:
    """Step 5. Eq. 6 is the mean of the starts and of the ends, which holds for any number of intervals."""
    group, count = overlap_groups(intervals.start, intervals.end, above_iou)
    sizes = group.bincount(minlength=count)

    def rounded_mean(rows: Tensor) -> Tensor:
        return (2 * group_reduce(rows, group, count, "sum") + sizes) // (2 * sizes)

    return Intervals(
        start=rounded_mean(intervals.start),
        apex=rounded_mean(intervals.apex),
        end=rounded_mean(intervals.end),
        ddeg=group_reduce(intervals.ddeg, group, count, "sum"),
        height=group_reduce(intervals.height, group, count, "amax"),
        regions=_regions_of(group, count, intervals.regions),
    )
