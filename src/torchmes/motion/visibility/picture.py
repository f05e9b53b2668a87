"""Whether the picture is live, and bright and clean enough to show skin moving."""

import torch
from torch import Tensor

from torchmes.io.timeline import LONGEST_HELD_GAP_S
from torchmes.motion.batch import Batch
from torchmes.motion.brightness import summed_levels
from torchmes.motion.record import Seen
from torchmes.motion.visibility.rows import bridged, duration_s, mostly, optional_field, share_of_stretch, stretches_of
from torchmes.signal.quantiles import kth_of_rows

# A repeated picture is seldom decoded exactly alike: the encoder goes on refining it, and codes it anew at a keyframe.
_REFINED_LEVELS = 0.06  # of `Motion.novelty`; H.264 refines by up to 0.04
_REPEATED_LEVELS = 0.002  # then it settles at 0. A motionless, live face at 100 kbit/s changes by about 0.2.
_STALL_SHARE = 0.02  # or, before it has settled, it drops at once to this share of what it was
_KEYFRAME_S = 0.2  # the longest flutter around a keyframe
_PLAINLY_FROZEN_S = 1.0  # an encoder short of bits may repeat a live face for less
_JUMP_LEVELS, _JUMP_FACTOR = 1.0, 3  # a stalled stream catches up in one row, which changes far more than the next

_DARKEST_LEVEL = 28  # of 255, where video's black is 16. A plain smile is missed or mistimed at 26, and found at 31.
_INNER_HALVES_PX = (slice(2, 8), slice(4, 12)), (slice(8, 14), slice(4, 12))  # in a thumbnail, down and across
_HALF_PIXELS = 6 * 8
_LIGHT_WINDOW_S = 1.0  # outlasts a blink, a flash or a quick turn
# Grain is the mismatch of a row's calmer regions, which only noise raises: under 0.01 in fair light.
_CALM_RANK = 5  # of 18 regions
_LARGEST_GRAIN = 0.12  # a broad smile is still found at 0.08
_PLAIN_GRAIN = 0.02  # quick talk and grimaces stay below it
_GRAIN_FACTOR = 6  # limits are set per video, so a part with this much more grain than the rest has false events
_CLEAN_SHARE, _GRAIN_SAMPLES = 0.1, 100  # "the rest" is this quantile, of so many rows


def frozen(batch: Batch) -> Tensor:
    """`(T,)` bool: the rows of a `batch` that repeat one picture, for longer than dropped or doubled frames would."""
    videos = batch.layout
    novelty = optional_field(batch, "novelty")
    novelty = novelty.nan_to_num(torch.nan, posinf=torch.nan)  # unknown, so neither still nor a jump
    still = novelty < _REFINED_LEVELS
    runs = stretches_of(batch, still)
    held = still & runs.spread(duration_s(batch, runs) > LONGEST_HELD_GAP_S)
    if not held.any():
        return held
    held = bridged(batch, held, _KEYFRAME_S)
    stretches = stretches_of(batch, held)

    # Two rows tell how lively the picture was before, as one may be a keyframe.
    lively = novelty[videos.moved(stretches.starts, -1)].minimum(novelty[videos.moved(stretches.starts, -2)])
    repeat_limit = (_STALL_SHARE * lively).nan_to_num().clamp_min(_REPEATED_LEVELS)
    repeats = share_of_stretch(stretches, novelty < stretches.spread(repeat_limit)) > 0.5

    just_after, then = novelty[videos.moved(stretches.ends, 1)], novelty[videos.moved(stretches.ends, 2)]
    ends_in_jump = (just_after > _JUMP_LEVELS) & (just_after > _JUMP_FACTOR * then)
    least_s = torch.where(ends_in_jump, _PLAINLY_FROZEN_S / 2, _PLAINLY_FROZEN_S)
    return held & stretches.spread(repeats & (duration_s(batch, stretches) >= least_s))


def too_dark_or_noisy(batch: Batch, frozen: Tensor) -> Tensor:
    """`(T,)` bool, judged over about a second.

    Both are asked, as an encoder may wipe out a dark picture's noise, and the skin's texture with it.

    Args:
        batch: The videos.
        frozen: `(T,)`: rows that have no noise only because they repeat.
    """
    has_face = batch.field("seen") == Seen.FACE
    upper, lower = summed_levels(batch, _INNER_HALVES_PX) / _HALF_PIXELS
    dark = upper.maximum(lower) < _DARKEST_LEVEL  # a black mask or dark glasses are no darkness

    measured = batch.paired[:, 0] & ~frozen
    grain = kth_of_rows(batch.short_mismatch, _CALM_RANK)
    samples, _ = batch.layout.sample(measured, _GRAIN_SAMPLES)
    clean_grain = grain[samples].quantile(_CLEAN_SHARE, dim=1)
    limit = (_GRAIN_FACTOR * clean_grain).clamp(_PLAIN_GRAIN, _LARGEST_GRAIN)
    noisy = grain > batch.layout.spread(limit)
    poor = mostly(batch, dark, has_face, _LIGHT_WINDOW_S) | mostly(batch, noisy, measured, _LIGHT_WINDOW_S)
    return bridged(batch, poor, _LIGHT_WINDOW_S)
