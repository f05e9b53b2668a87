"""The error that strong compression builds up between keyframes."""

import torch
from torch import Tensor

from torchmes.face.regions import MOVING, REGIONS
from torchmes.motion.batch import Batch
from torchmes.motion.visibility.rows import field_at
from torchmes.signal.quantiles import kth_of_rows

_REFRESH_FACTOR = 3  # by which mismatch jumps; a movement of the face takes several rows to get there
_BUILD_UP_LAGS = 8  # about 2 s, the usual distance between keyframes in streamed video


def codec_error(batch: Batch) -> Tensor:
    """`(T,)`: how far the codec may have dragged the skin by each row of a `batch`, in pupil distances.

    A starved codec moves the last picture's blocks about in place of coding new ones, until a keyframe puts all of
    them back at a stroke. That jump is as large as the error was. It is found in the pictures and not in the packets,
    so it also shows in a copy that was encoded again, or saved as frames.
    """
    lag = batch.lags[0]
    error = torch.zeros(len(batch), device=batch.device)
    keyframes = _keyframes(batch)
    if not len(keyframes):
        return error
    flow = field_at(batch, lambda motion: motion.local[:, 0], torch.stack((keyframes - 1, keyframes)))
    before, across = flow[:, :, MOVING]
    jump = (across - before).square().sum(2).mean(1).sqrt()
    reaches = torch.arange(1 - _BUILD_UP_LAGS * lag, lag + 1, device=batch.device)
    affected = batch.layout.moved(keyframes[:, None], reaches)
    return error.scatter_reduce_(0, affected.flatten(), jump.repeat_interleave(len(reaches)), "amax")


def _keyframes(batch: Batch) -> Tensor:
    """Their rows. Exactly the pairs that reach across a keyframe match badly, all over the face."""
    videos, lag, paired = batch.layout, batch.lags[0], batch.paired[:, 0]
    mismatch = kth_of_rows(batch.short_mismatch, len(REGIONS) // 2)
    jumps_up = mismatch > _REFRESH_FACTOR * videos.later(mismatch, -1)
    rows = jumps_up.nonzero()[:, 0]
    last_across = videos.moved(rows, lag - 1)
    beyond = videos.moved(rows, lag)
    falls_back = mismatch[last_across] > _REFRESH_FACTOR * mismatch[beyond]
    return rows[falls_back & paired[rows - 1] & paired[beyond]]
