"""Where the picture goes on from another place, time or person."""

import torch
from torch import Tensor

from torchmes.motion.appearance import appearance, rows_of_halves, unlikeness
from torchmes.motion.batch import Batch
from torchmes.motion.visibility.rows import field_at

# The figures are from splices of the real test clips and of the portraits, against those clips uncut.
_LEAST_ERROR_PD = 0.008  # of `Motion.head_error`. Across a cut to someone else it is 0.02 or more.
_ERROR_FLOOR_PD = 0.001  # a still face's, which keeps ratios finite
_ERROR_STEP = 4  # how many times the error grows: 5 to 25 at a cut to someone else, and up to 3 in a jerk of the head
_NEW_LOOKS = 0.1  # unlikeness to the row before. A keyframe or a switched lamp stays under 0.07.
_PLAIN_ERROR_STEP, _SLIGHTLY_NEW_LOOKS = 8, 0.03  # a like face in a like place changes little, but cannot move so
_OTHER_LOOKS = 0.3  # where there is no flow to ask. Someone else reaches 0.35 or more.
_WORTH_A_LOOK = 0.1  # of `Motion.change`


def cuts(batch: Batch, covered: Tensor) -> Tensor:
    """`(T,)` bool: the first row of each new track, and after each cut within a track.

    At a cut the face looks different at a stroke, and no head motion explains the flow across it. An expression, a
    blink, a turn or a shake may do either, but not both.

    Args:
        batch: The videos.
        covered: `(T, 2)`: a cover that comes, moves or goes at a stroke is no cut.
    """
    videos, lag = batch.layout, batch.lags[0]
    before = videos.shifted(-1)
    track = batch.joined(lambda motion: motion.track)
    has_face, same_track = track >= 0, track == track[before]

    # The pairs that span a cut are the `lag` that end on it and after it.
    paired, error = batch.paired[:, 0], batch.joined(lambda motion: motion.head_error[:, 0]) + _ERROR_FLOOR_PD
    last_across, first_clear = videos.shifted(lag - 1), videos.shifted(lag)
    rise, fall = error / error[before], error[last_across] / error[first_clear]
    has_rise = paired & paired[before]
    has_fall = paired[last_across] & paired[first_clear] & (first_clear > last_across)
    step = (rise.where(has_rise, fall) * fall.where(has_fall, rise)).sqrt()
    has_flow = has_rise | has_fall
    flow_breaks = has_flow & (step > _ERROR_STEP) & (error.maximum(error[last_across]) > _LEAST_ERROR_PD)

    changes = batch.joined(lambda motion: motion.change) > _WORTH_A_LOOK
    same_cover = (covered == covered[before]).all(1)
    (rows,) = (has_face & same_track & same_cover & (flow_breaks | (changes & ~has_flow))).nonzero(as_tuple=True)
    bare = rows_of_halves(~covered[rows])
    looks = appearance(field_at(batch, lambda motion: motion.thumbnail, rows)) * bare
    looks_before = appearance(field_at(batch, lambda motion: motion.thumbnail, before[rows])) * bare
    least_with_flow = torch.where(step[rows] > _PLAIN_ERROR_STEP, _SLIGHTLY_NEW_LOOKS, _NEW_LOOKS)
    least_unlikeness = least_with_flow.where(flow_breaks[rows], _OTHER_LOOKS)
    cut_rows = rows[unlikeness(looks, looks_before) > least_unlikeness]
    return (has_face & ~same_track).index_fill(0, cut_rows, True)
