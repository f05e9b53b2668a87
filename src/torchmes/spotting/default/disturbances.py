"""How far a moving head, moving light or a blink may push each action's trace at a row."""

import torch
from torch import Tensor

from torchmes.face.regions import BROWS, CHEEKS
from torchmes.motion.batch import Batch
from torchmes.signal.ragged import Ragged
from torchmes.spotting.default.actions import PATTERNS

_PER_HEAD_ERROR = 1.5
_PER_LIGHT_PD = 0.015
_PER_SWING_PD = 0.02
_PER_BLINK, _BROWS_PER_BLINK = 0.2, 0.06
_FULL_BLINK_PD = 0.025  # flow sees no more than this of some blinks, as behind glasses


def disturbance(batch: Batch, stretches: Ragged, excess_head_error: Tensor, lids: Tensor) -> Tensor:
    """`(T, actions)`, from the `(T,)` head error above the usual and downward flow of the eyes, at the short lag."""
    earlier, later = stretches.shifted(-batch.lags[0]), stretches.shifted(batch.lags[0])
    # Shading that moves across the face looks like skin that does.
    halves = batch.joined(lambda motion: motion.thumbnail[:, 2:14:2, 2:14]).unflatten(2, (2, 6)).sum((1, 3)) + 1
    slant = (halves[:, 0] / halves[:, 1]).log()
    per_pair = _PER_HEAD_ERROR * excess_head_error + _PER_LIGHT_PD * (slant - slant[earlier]).abs()

    # A quick roll or zoom is taken out by the crop, but blurs the picture.
    side, angle = batch.joined(lambda motion: motion.box[:, 2:]).nan_to_num(1).unbind(1)
    per_pair += _PER_SWING_PD * torch.hypot((side / side[earlier]).log(), (angle - angle[earlier]).sin())

    # Closing lids pull the brows down and the cheeks up, by more in one blink than in the next.
    closed, patterns = lids.minimum(-lids[later]).clamp(0, _FULL_BLINK_PD), PATTERNS.to(lids)
    like_a_blink = (patterns[:, BROWS, 1] > 0).any(1) | (patterns[:, CHEEKS, 1] <= -1).any(1)
    per_blink = _PER_BLINK * like_a_blink + _BROWS_PER_BLINK * patterns[:, BROWS].flatten(1).any(1)
    return torch.addr(per_pair.maximum(per_pair[later])[:, None], closed, per_blink)
