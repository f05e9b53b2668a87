"""How far a jolt of the head, moving light or a blink may push an action's trace at a row."""

from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from torchmes.motion.batch import Batch
from torchmes.motion.brightness import summed_levels
from torchmes.signal.quantiles import running_quantile
from torchmes.spotting.default.actions import Zone
from torchmes.spotting.default.codec import codec_error
from torchmes.spotting.default.seen_rows import SeenRows

# Each gain is the error that its cause was seen to leave on faces at rest, scripted and real.
_PER_HEAD_ERROR = 0.5
_PER_CODEC_ERROR = 1.5
_PER_LIGHT_PD = 0.015
_PER_SWING_PD = 0.01
_PER_BLINK = 0.15
_BLINK_ECHO = 0.6  # of a blink's own error
_FULL_BLINK_PD = 0.025  # flow sees no more than this of some blinks, as behind glasses
_NEARBY_LAGS = 6  # each way; about 1.4 s
_SIDES_PX = (slice(2, 14, 2), slice(2, 8)), (slice(2, 14, 2), slice(8, 14))  # in a thumbnail, down and across


class Disturbance(NamedTuple):
    """`(T,)` each, in pupil distances."""

    general: Tensor
    """What may push every action alike."""
    blink: Tensor
    """How far the lids close. It pushes each action by that one's `blink_gains`."""


class Disturbances:
    """What disturbs a batch. Both halves of the face share it.

    Args:
        batch: The videos.
        eyes_down: `(T,)`: the downward flow of the eyes, at the short lag.
    """

    def __init__(self, batch: Batch, eyes_down: Tensor) -> None:
        self._batch = batch
        self._eyes_down = eyes_down

    def within(self, rows: SeenRows) -> Disturbance:
        """The disturbance of the half of the face that is seen in these `rows`."""
        stretches, lag = rows.stretches, self._batch.lags[0]

        def change(values: Tensor) -> Tensor:
            return values - stretches.later(values, -lag)

        # A head that moves all the time shows in the noise nearby. Only a jolt goes beyond that.
        nearby_error = running_quantile(stretches, rows.head_error[:, None], _NEARBY_LAGS * lag, 0.5)[:, 0]
        per_pair = _PER_HEAD_ERROR * (rows.head_error - nearby_error).clamp_min(0)
        per_pair += _PER_CODEC_ERROR * self._codec_error
        # Shading that moves across the face looks like skin that does.
        per_pair += _PER_LIGHT_PD * change(self._slant_of_light).abs()
        # A quick roll or zoom is taken out by the crop, but blurs the picture.
        log_side, angle = self._crop
        per_pair += _PER_SWING_PD * torch.hypot(change(log_side), change(angle).sin())

        closing = self._eyes_down * rows.paired[:, 0]
        opening = -stretches.later(closing, lag)
        closed = closing.minimum(opening).clamp(0, _FULL_BLINK_PD)
        # Flow sees the lids open less well than it sees them close, and that error comes back a lag later.
        closed = closed.maximum(_BLINK_ECHO * stretches.later(closed, -lag))
        return Disturbance(per_pair.maximum(stretches.later(per_pair, lag)), closed)

    @cached_property
    def _codec_error(self) -> Tensor:
        return codec_error(self._batch)

    @cached_property
    def _slant_of_light(self) -> Tensor:
        left, right = summed_levels(self._batch, _SIDES_PX) + 1
        return (left / right).log()

    @cached_property
    def _crop(self) -> tuple[Tensor, Tensor]:
        _, _, side, angle = self._batch.field("box").nan_to_num(1).T.contiguous()
        return side.log(), angle


def blink_gains(zone: Zone) -> Tensor:
    """`(A,)`: the share of a blink that may show in each action of a `zone`.

    Closing lids pull the brows down and the cheeks up, by more in one blink than in the next.
    """
    like_a_blink = torch.tensor([name.endswith(("brow lower", "cheek raise", "lid tighten")) for name in zone.names])
    return _PER_BLINK * like_a_blink
