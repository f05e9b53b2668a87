"""Numbering the people in a video by how their faces look. This is a likeness of thumbnails, not face recognition."""

import torch
from torch import Tensor

from torchmes.motion.appearance import appearance, unlikeness
from torchmes.motion.batch import Batch
from torchmes.motion.visibility.rows import field_at
from torchmes.signal.ragged import Ragged

_SAME_PERSON = (
    0.22  # unlikeness of the closest looks. Nine in ten shots of one person are closer; 1% of other people's.
)
_LOOKS_PER_SHOT = 8  # enough to meet a like pose and expression
_REMEMBERED_LOOKS = 1024  # which bounds the work per shot
_UPPER_ROWS = 6  # of an appearance's 14: down to below the eyes


def person_numbers(batch: Batch, cut: Tensor, seen: Tensor) -> Tensor:
    """`(T,)`: who is shown, from 1 in each video. The number can change only at a cut.

    Args:
        batch: The videos.
        cut: `(T,)`: the first row of each shot, but for a video's first.
        seen: `(T, 2)`: the halves that can be analysed. Only those are compared.
    """
    shots = Ragged.of_runs(cut.cumsum(0), batch.layout.owner)
    video = batch.layout.owner[shots.starts]
    whole_rows, whole_count = shots.sample(seen.all(1), _LOOKS_PER_SHOT)
    partial_rows, count = shots.sample(seen.any(1), _LOOKS_PER_SHOT)
    rows = whole_rows.where(whole_count[:, None] > 0, partial_rows)
    judged = count > batch.lags[0]  # a shorter shot has no events, and its mesh may not have settled

    numbers = torch.zeros_like(video)
    shots_per_video = video[judged].bincount(minlength=len(batch.layout))
    (compared,) = (judged & (shots_per_video[video] > 1)).nonzero(as_tuple=True)
    thumbnails = field_at(batch, lambda motion: motion.thumbnail, rows[compared].flatten())
    looks = appearance(thumbnails).unflatten(0, (len(compared), _LOOKS_PER_SHOT))
    is_lower = torch.arange(looks.shape[2], device=batch.device) >= _UPPER_ROWS
    shown = seen[rows[compared]][..., is_lower.long(), None]
    for own in torch.arange(len(compared), device=batch.device).split(shots_per_video[shots_per_video > 1].tolist()):
        numbers[compared[own]] = _numbered(looks[own], shown[own])

    # A shot that was not compared takes the number of the last one that was.
    is_first = shots.starts == batch.layout.first[shots.starts]
    last_numbered = (torch.arange(len(shots), device=batch.device) * ((numbers > 0) | is_first)).cummax(0).values
    return numbers[last_numbered].clamp_min(1)[shots.owner]


def _numbered(looks: Tensor, shown: Tensor) -> Tensor:
    """`(S,)` numbers for one video's shots, from `(S, N, H, W)` appearances and which of their rows are `shown`."""
    numbers = [1]
    for shot in range(1, len(looks)):
        earlier = slice(max(0, shot - _REMEMBERED_LOOKS // _LOOKS_PER_SHOT), shot)
        in_both = shown[earlier, :, None] & shown[shot]
        apart = unlikeness(looks[earlier, :, None] * in_both, looks[shot] * in_both).amin((1, 2))
        closest = earlier.start + int(apart.argmin())
        numbers.append(numbers[closest] if apart.min() < _SAME_PERSON else max(numbers) + 1)
    return torch.tensor(numbers, device=looks.device)
