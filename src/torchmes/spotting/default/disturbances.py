"""How far a jolt of the head, moving light or a blink may push each action's trace at a row."""

import torch
from torch import Tensor

from torchmes.motion.batch import Batch
from torchmes.signal.ragged import Ragged
from torchmes.spotting.default.actions import Zone
from torchmes.spotting.default.codec import codec_error

# Each gain is the error that its cause was seen to leave on faces at rest, scripted and real.
_PER_HEAD_ERROR = 0.5
_PER_CODEC_ERROR = 1.5
_PER_LIGHT_PD = 0.015
_PER_SWING_PD = 0.01
_PER_BLINK = 0.15
_BLINK_ECHO = 0.6  # of a blink's own error
_FULL_BLINK_PD = 0.025  # flow sees no more than this of some blinks, as behind glasses
_NEARBY_LAGS = 6  # each way; about 1.4 s


def disturbance(batch: Batch, zone: Zone, stretches: Ragged, head_error: Tensor, lids: Tensor) -> Tensor:
    """`(T, A)`, in pupil distances.

    Args:
        batch: The videos.
        zone: Whose actions are disturbed.
        stretches: The runs of rows that belong together.
        head_error: `(T,)`, at the short lag.
        lids: `(T,)`: the downward flow of the eyes, at the short lag.
    """
    lag = batch.lags[0]
    earlier, later = stretches.shifted(-lag), stretches.shifted(lag)
    # A head that moves all the time shows in the noise nearby. Only a jolt goes beyond that.
    nearby_error = stretches.running_quantile(head_error[:, None], _NEARBY_LAGS * lag, 0.5)[:, 0]
    per_pair = _PER_HEAD_ERROR * (head_error - nearby_error).clamp_min(0)

    per_pair += _PER_CODEC_ERROR * codec_error(batch)

    # Shading that moves across the face looks like skin that does.
    face = batch.joined(lambda motion: motion.thumbnail[:, 2:14:2, 2:14])
    left, right = (side.sum((1, 2)) + 1 for side in face.chunk(2, dim=2))
    slant = (left / right).log()
    per_pair += _PER_LIGHT_PD * (slant - slant[earlier]).abs()

    # A quick roll or zoom is taken out by the crop, but blurs the picture.
    side, angle = batch.joined(lambda motion: motion.box[:, 2:]).nan_to_num(1).unbind(1)
    per_pair += _PER_SWING_PD * torch.hypot((side / side[earlier]).log(), (angle - angle[earlier]).sin())

    closed = lids.minimum(-lids[later]).clamp(0, _FULL_BLINK_PD)
    # Flow sees the lids open less well than it sees them close, and that error comes back a lag later.
    closed = closed.maximum(_BLINK_ECHO * closed[earlier])
    return torch.addr(per_pair.maximum(per_pair[later])[:, None], closed, _per_blink(zone).to(closed))


def _per_blink(zone: Zone) -> Tensor:
    """`(A,)`. Closing lids pull the brows down and the cheeks up, by more in one blink than in the next."""
    like_a_blink = torch.tensor([name.endswith(("brow lower", "cheek raise", "lid tighten")) for name in zone.names])
    return _PER_BLINK * like_a_blink
