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
    videos = batch.layout
    track = batch.field("track")
    has_face = track >= 0
    same_track = track == videos.later(track, -1)
    new_tracks = has_face & ~same_track

    error = batch.field("head_error")[:, 0] + _ERROR_FLOOR_PD
    errs = error.maximum(videos.later(error, batch.lags[0] - 1)) > _LEAST_ERROR_PD
    changes = batch.field("change") > _WORTH_A_LOOK
    rows = (has_face & same_track & (errs | changes)).nonzero()[:, 0]

    step, has_flow = _error_step(batch, error, rows)
    flow_breaks = has_flow & (step > _ERROR_STEP) & errs[rows]
    same_cover = (covered[rows] == covered[videos.moved(rows, -1)]).all(1)
    suspect = same_cover & (flow_breaks | (changes[rows] & ~has_flow))
    least_with_flow = torch.where(step > _PLAIN_ERROR_STEP, _SLIGHTLY_NEW_LOOKS, _NEW_LOOKS)
    least_unlikeness = least_with_flow.where(flow_breaks, _OTHER_LOOKS)[suspect]
    rows = rows[suspect]
    if not len(rows):
        return new_tracks
    looks_new = _unlikeness_to_row_before(batch, rows, covered[rows]) > least_unlikeness
    return new_tracks.index_fill(0, rows[looks_new], True)


def _error_step(batch: Batch, error: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
    """How many times larger the `(T,)` head error is in the pairs across each of `rows`, and whether flow can tell."""
    videos, lag, paired = batch.layout, batch.lags[0], batch.paired[:, 0]
    # The pairs that span a cut are the `lag` that end on it and after it.
    before = videos.moved(rows, -1)
    last_across = videos.moved(rows, lag - 1)
    first_clear = videos.moved(rows, lag)
    rise = error[rows] / error[before]
    fall = error[last_across] / error[first_clear]
    has_rise = paired[rows] & paired[before]
    has_fall = paired[last_across] & paired[first_clear] & (first_clear > last_across)
    geometric_mean = (rise.where(has_rise, fall) * fall.where(has_fall, rise)).sqrt()
    return geometric_mean, has_rise | has_fall


def _unlikeness_to_row_before(batch: Batch, rows: Tensor, covered: Tensor) -> Tensor:
    """`(N,)`, in the halves that are not `(N, 2)` `covered`."""
    bare = rows_of_halves(~covered)
    looks = appearance(field_at(batch, lambda motion: motion.thumbnail, rows))
    looks_before = appearance(field_at(batch, lambda motion: motion.thumbnail, batch.layout.moved(rows, -1)))
    return unlikeness(looks * bare, looks_before * bare)
