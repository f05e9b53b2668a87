"""Numbering the people in a video by how their faces look. This is no face recognition."""

import torch
from torch import Tensor

from torchmes.face.regions import LOWER, UPPER
from torchmes.motion.appearance import appearance, rows_of_halves, unlikeness
from torchmes.motion.batch import Batch
from torchmes.motion.visibility.rows import field_at, optional_field
from torchmes.signal.ragged import Ragged

# Two shots are as far apart as their closest looks are unlike, plus a term for the skin's tint. The figures are from 46
# shots of 19 people in the real test clips and the portraits.
_SAME_PERSON = 0.32  # nine in ten pairs of one person's shots are closer, and no pair of two people's
_PER_TINT = 2  # one person's tint varies by 0.03 in one light, and two people's differ by about 0.2
_MOST_BY_TINT = 0.25  # so that a change of light alone makes no new person
_WITHOUT_TINT = 0.1  # between one person's usual term and two people's
_GREY_TINT = 0.03  # skin in colour has 0.15 or more
_LOOKS_PER_SHOT = 8  # enough to meet a like pose and expression
_REMEMBERED_SHOTS = 64  # which bounds the work per shot


def person_numbers(batch: Batch, cut: Tensor, seen: Tensor) -> Tensor:
    """`(T,)`: who is shown, from 1 in each video. The number can change only at a cut.

    Args:
        batch: The videos.
        cut: `(T,)`: the first row of each shot, but for a video's first.
        seen: `(T, 2)`: the halves that can be analysed. Only those are compared.
    """
    shots = Ragged.of_runs(cut.cumsum(0), batch.layout.owner)
    if len(shots) == len(batch.layout):
        return torch.ones_like(batch.layout.owner)
    video = batch.layout.owner[shots.starts]
    whole_rows, whole_count = shots.sample(seen[:, UPPER] & seen[:, LOWER], _LOOKS_PER_SHOT)
    partial_rows, count = shots.sample(seen[:, UPPER] | seen[:, LOWER], _LOOKS_PER_SHOT)
    rows = whole_rows.where(whole_count[:, None] > 0, partial_rows)
    judged = count > batch.lags[0]  # a shorter shot has no events, and its mesh may not have settled

    numbers = torch.zeros_like(video)
    shots_per_video = video[judged].bincount(minlength=len(batch.layout))
    compared = (judged & (shots_per_video[video] > 1)).nonzero()[:, 0]
    thumbnails = field_at(batch, lambda motion: motion.thumbnail, rows[compared].flatten())
    looks = appearance(thumbnails).unflatten(0, (len(compared), _LOOKS_PER_SHOT))
    shown = rows_of_halves(seen[rows[compared]])
    skin = optional_field(batch, "skin")[rows[compared]]
    is_bare = whole_count[compared] > 0
    tints = _tints(skin.where(is_bare[:, None, None], torch.nan))
    compared_per_video = shots_per_video[shots_per_video > 1].tolist()
    for own in torch.arange(len(compared), device=batch.device).split(compared_per_video):
        numbers[compared[own]] = _numbered(looks[own], shown[own], tints[own])

    # A shot that was not compared takes the number of the last one that was.
    is_first = shots.starts == batch.layout.first[shots.starts]
    places = torch.arange(len(shots), device=batch.device)
    last_numbered = places.where((numbers > 0) | is_first, 0).cummax(0).values
    return shots.spread(numbers[last_numbered].clamp_min(1))


def _tints(skin: Tensor) -> Tensor:
    """`(S, 3)`: each shot's skin colour whatever its brightness, from `(S, N, 3)` RGB. NaN if unknown, or grey."""
    levels = (skin.mean(1) + 1).log()
    tints = levels - levels.mean(1, keepdim=True)
    return tints.where(tints.norm(dim=1, keepdim=True) > _GREY_TINT, torch.nan)


def _numbered(looks: Tensor, shown: Tensor, tints: Tensor) -> Tensor:
    """`(S,)`: each of one video's S shots takes the number of the closest earlier shot, or else a new one.

    Args:
        looks: `(S, N, H, W)` appearances.
        shown: `(S, N, H, 1)`: which of their rows count.
        tints: `(S, 3)`.
    """
    numbers = [1]
    people = 1
    for shot in range(1, len(looks)):
        # Latest first, so that a shot with nothing to compare keeps the number before it.
        earlier = torch.arange(shot - 1, max(-1, shot - 1 - _REMEMBERED_SHOTS), -1, device=looks.device)
        in_both = shown[earlier, :, None] & shown[shot]
        by_looks = unlikeness(looks[earlier, :, None] * in_both, looks[shot] * in_both).amin((1, 2))
        tint_change = (tints[earlier] - tints[shot]).norm(dim=1)
        by_tint = (_PER_TINT * tint_change).clamp_max(_MOST_BY_TINT).nan_to_num(_WITHOUT_TINT)
        apart, closest = (by_looks + by_tint).min(0)
        is_new = bool(apart > _SAME_PERSON)
        people += is_new
        numbers.append(people if is_new else numbers[int(earlier[closest])])
    return torch.tensor(numbers, device=looks.device)
