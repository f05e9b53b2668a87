"""The face at rest: from a neutral recording, or estimated from the log itself."""

from dataclasses import dataclass

import torch
from torch import Tensor

_BLOCK_S = 1.0
_ALIKE_FACTOR = 3
_JITTERING_CHANNELS = 20
_WINDOW_BLOCKS, _STEP_BLOCKS = 61, 5


@dataclass(frozen=True, eq=False)
class Baseline:
    levels: Tensor
    """`(blocks, 70)`"""
    block: int
    """Samples in a block."""
    sd: Tensor
    """`(70,)`"""
    noise: Tensor
    """`(70,)`: the SD within a calm second of the log."""

    def block_of(self, samples: Tensor) -> Tensor:
        return (samples // self.block).clamp_max(len(self.levels) - 1)


def lower_quantile(values: Tensor, share: float) -> Tensor:
    """Along the last axis."""
    return values.kthvalue(1 + int(share * (values.shape[-1] - 1))).values


def find_baseline(values: Tensor, rate_hz: float, neutral: Tensor | None = None) -> Baseline:
    """From `(T, 70)` values. Without `(N, 70)` neutral ones, the level follows the lower quartile of each minute.

    Expressions raise a channel, so a low quantile is its rest even if it is busy for most of the time.
    """
    block = min(round(_BLOCK_S * rate_hz), len(values))
    blocks = values[: len(values) // block * block].unflatten(0, (-1, block))
    means = blocks.mean(1)
    spread = torch.cat([(part - part.mean(1, keepdim=True)).square_().mean(1) for part in blocks.split(256)]).sqrt()
    # A frozen tracker is not a calm face: a running one jitters in many channels. A generated log may never do.
    moving = spread[(spread > 1e-6).sum(1) >= _JITTERING_CHANNELS]
    calm, usual, busy = (
        lower_quantile((moving if len(moving) > len(spread) / 4 else spread).T, share) for share in (0.15, 0.5, 0.85)
    )
    # Where all seconds are alike, all are noise, and the calmest would understate noise that wanders slowly.
    noise = torch.where(busy < _ALIKE_FACTOR * calm, usual, calm)
    if neutral is not None:
        return Baseline(neutral.mean(0, keepdim=True).to(values), block, neutral.std(0).to(values), noise)
    window = min(_WINDOW_BLOCKS, len(means))
    levels = lower_quantile(means.unfold(0, window, _STEP_BLOCKS), 0.25)
    centred = (torch.arange(len(means), device=values.device) - window // 2) // _STEP_BLOCKS
    return Baseline(levels[centred.clamp(0, len(levels) - 1)], block, noise, noise)
