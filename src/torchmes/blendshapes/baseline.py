"""The face at rest: from a neutral recording, or estimated from the log itself."""

from dataclasses import dataclass

import torch
from torch import Tensor

# These were chosen on real logs of a Quest Pro and of Live Link Face, and on generated noise.
_BLOCK_S = 1.0
_WINDOW_BLOCKS, _STEP_BLOCKS = 61, 5  # rest is estimated from the minute around, anew every five seconds
_REST_QUANTILE = 0.25  # expressions raise a channel, so a low quantile is its rest even if it is mostly busy
_CALM_QUANTILE, _BUSY_QUANTILE = 0.15, 0.85  # of the blocks, by how much a channel varies in them
_ALIKE_FACTOR = 3  # a channel whose busy blocks vary less than this many times its calm ones holds only noise
_JITTERING_CHANNELS = 20  # a running tracker varies in at least this many channels in every block
_LEAST_RUNNING_SHARE = 0.25  # of the blocks; a log with fewer that jitter was generated without noise

_STILL = 1e-6  # a smaller SD is rounding
_CHUNK_BLOCKS = 256  # keeps the copies of a long log small


@dataclass(frozen=True, eq=False)
class Baseline:
    """Each channel's rest, block by block of about a second."""

    levels: Tensor
    """`(blocks, 70)`: the weights at rest. A neutral recording gives one block for the whole log."""
    block: int
    """Samples in a block."""
    sd: Tensor
    """`(70,)`: the SD at rest. Without a neutral recording it is `noise`."""
    noise: Tensor
    """`(70,)`: the SD within a calm second of the log."""

    def block_of(self, samples: Tensor) -> Tensor:
        """The row of `levels` that holds for each of `samples`."""
        return (samples // self.block).clamp_max(len(self.levels) - 1)


def lower_quantile(values: Tensor, share: float) -> Tensor:
    """The value along the last axis of `values` that has this `share` of them below it, rounding down."""
    return values.kthvalue(1 + int(share * (values.shape[-1] - 1))).values


def find_baseline(values: Tensor, rate_hz: float, neutral: Tensor | None = None) -> Baseline:
    """A log's rest and noise.

    Args:
        values: `(T, 70)` weights.
        rate_hz: Their samples per second.
        neutral: `(N, 70)` weights at rest. Without them, the level follows the lower quartile of each minute.
    """
    block = min(round(_BLOCK_S * rate_hz), len(values))
    whole_blocks = len(values) // block
    blocks = values[: whole_blocks * block].unflatten(0, (whole_blocks, block))
    noise = _noise(blocks)
    if neutral is not None:
        return Baseline(neutral.mean(0, keepdim=True).to(values), block, neutral.std(0).to(values), noise)

    window = min(_WINDOW_BLOCKS, whole_blocks)
    levels = lower_quantile(blocks.mean(1).unfold(0, window, _STEP_BLOCKS), _REST_QUANTILE)
    window_start = torch.arange(whole_blocks, device=values.device) - window // 2
    nearest_window = (window_start // _STEP_BLOCKS).clamp(0, len(levels) - 1)
    return Baseline(levels[nearest_window], block, noise, noise)


def _noise(blocks: Tensor) -> Tensor:
    """`(70,)` from `(blocks, samples, 70)`."""
    variances = [(part - part.mean(1, keepdim=True)).square_().mean(1) for part in blocks.split(_CHUNK_BLOCKS)]
    sds = torch.cat(variances).sqrt()
    # A frozen tracker is not a calm face.
    running = sds[(sds > _STILL).sum(1) >= _JITTERING_CHANNELS]
    if len(running) > _LEAST_RUNNING_SHARE * len(sds):
        sds = running
    calm = lower_quantile(sds.T, _CALM_QUANTILE)
    usual = lower_quantile(sds.T, 0.5)
    busy = lower_quantile(sds.T, _BUSY_QUANTILE)
    # Where all seconds are alike, all are noise, and the calmest would understate noise that wanders slowly.
    return torch.where(busy < _ALIKE_FACTOR * calm, usual, calm)
