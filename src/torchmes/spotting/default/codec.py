"""The error that strong compression builds up between keyframes."""

import torch
from torch import Tensor

from torchmes.face.regions import MOVING
from torchmes.motion.batch import Batch

_REFRESH_FACTOR = 3  # by which mismatch jumps; a movement of the face takes several rows to get there
_BUILD_UP_LAGS = 8  # about 2 s, the usual distance between keyframes in streamed video


def codec_error(batch: Batch) -> Tensor:
    """`(T,)`: how far the codec may have dragged the skin by each row, in pupil distances.

    A starved codec moves the last picture's blocks about in place of coding new ones, until a keyframe puts all of
    them back at a stroke. That jump is as large as the error was. It is found in the pictures and not in the packets,
    so it also shows in a copy that was encoded again, or saved as frames.
    """
    layout, lag, paired = batch.layout, batch.lags[0], batch.paired[:, 0]
    before, last_across, beyond = (layout.shifted(by) for by in (-1, lag - 1, lag))
    # Exactly the pairs that reach across a keyframe match badly, all over the face.
    mismatch = batch.joined(lambda motion: motion.mismatch[:, 0]).median(1).values
    jumps_up = mismatch > _REFRESH_FACTOR * mismatch[before]
    falls_back = mismatch[last_across] > _REFRESH_FACTOR * mismatch[beyond]
    is_keyframe = jumps_up & falls_back & paired[before] & paired[beyond]

    flow = batch.joined(lambda motion: motion.local[:, 0, MOVING])
    jump = (flow - flow[before]).square().sum(2).mean(1).sqrt() * is_keyframe
    reaches = range(-lag, _BUILD_UP_LAGS * lag)
    rows = is_keyframe.nonzero()
    affected = (rows - torch.tensor(reaches, device=batch.device)).clamp(layout.first[rows], layout.last[rows])
    return torch.zeros_like(jump).scatter_reduce_(
        0, affected.flatten(), jump[rows].expand_as(affected).flatten(), "amax"
    )
