"""Temporal alignment of one transition per sequence to a template (Sections 2.4 and 3.3)."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.intensity.head import normalised, superimposed
from torchmes.intensity.padding import batches, padded
from torchmes.intensity.record import Intensity, check_alike

_STEPS_PER_VALUE = 10  # warping keeps little for each step, so a batch may hold this many for each value of its budget


@dataclass(frozen=True, eq=False)
class Aligned:
    """S sequences of T frames each, from neutral to the full expression."""

    points: Tensor
    """`(d, N, T, S)` in radii, all in one head pose."""
    rows: Tensor
    """`(S, T)`: the row of its sequence that each frame is."""
    responses: Tensor
    """`(S, T)`: the intensity of those frames."""
    template: Tensor
    """`(T,)`: the rise that they were aligned to."""
    flipped: Tensor
    """`(S,)`: whether the fall was taken, backwards."""

    @property
    def errors(self) -> Tensor:
        """`(S,)`: each sequence's summed squared distance from the template."""
        return (self.responses - self.template).square().sum(1)

    @property
    def mse(self) -> float:
        """Eq. 7, which sums over frames and averages over sequences."""
        return float(self.errors.mean())


def smoothed_trapezoid(transition_frames: int) -> Tensor:
    """A raised-cosine rise over `transition_frames`, a plateau a third longer, and the fall. The paper has 30."""
    rise = 0.5 - 0.5 * torch.linspace(0, torch.pi, transition_frames).cos()
    plateau = torch.ones(transition_frames * 4 // 3)
    return torch.cat((rise, plateau, rise.flip(0)))


def warp(curves: Tensor, lengths: Tensor, templates: Tensor) -> tuple[Tensor, Tensor]:
    """Dynamic time warping of each curve onto its template.

    Args:
        curves: `(S, T)`, padded.
        lengths: `(S,)`: the frames of each.
        templates: `(S, J)`

    Returns:
        `(S, J)` twice: the first and the last frame of the curve that are matched to each frame of the template.
    """
    curves = curves.double().nan_to_num()
    # The cost of entering the template's next frame at each frame of the curve. A path starts at the first of both.
    entering = F.pad(torch.full_like(curves[:, 1:], torch.inf), (1, 0))
    came_diagonally = torch.zeros_like(curves, dtype=torch.bool)
    steps = []
    for level in templates.T:
        # With running sums, the steps along one template frame are a running minimum, and need no loop over time.
        cost = (curves - level[:, None]).square_()
        running = cost.cumsum(1)
        least, entered_at = (entering - running + cost).cummin(1)
        steps.append((entered_at.int(), came_diagonally))
        total = least + running
        from_frame_before = F.pad(total[:, :-1], (1, 0), value=torch.inf)
        entering = total.minimum(from_frame_before)
        came_diagonally = from_frame_before <= total

    firsts, lasts = [], []
    last = lengths[:, None] - 1
    for entered_at, came_diagonally in reversed(steps):
        first = entered_at.gather(1, last).long()
        firsts.append(first)
        lasts.append(last)
        last = first - came_diagonally.gather(1, first).long()
    return torch.cat(firsts[::-1], 1), torch.cat(lasts[::-1], 1)


def align(found: Sequence[Intensity], *, transition_frames: int = 30, by: Sequence[Tensor] | None = None) -> Aligned:
    """Warp each sequence onto a template, and keep its rise or its reversed fall, whichever fits better.

    Args:
        found: From `estimate`, all with the same points.
        transition_frames: The length of an aligned sequence.
        by: A `(V,)` curve for each sequence to warp by, in place of its response.
    """
    check_alike(found, "alignment")
    curves = [one.response for one in found] if by is None else by
    device = curves[0].device
    trapezoid = smoothed_trapezoid(transition_frames).to(device)
    template = trapezoid[:transition_frames]
    # The second axis of these holds the rise, and then the fall.
    is_lacking = torch.tensor([(one.shape == "fall", one.shape == "rise") for one in found], device=device)
    both_frames = _transition_frames(curves, trapezoid, is_lacking, transition_frames)
    both_responses = torch.stack([curve[frames] for curve, frames in zip(curves, both_frames, strict=True)])
    errors = (both_responses - template).square().sum(2)

    better = errors.masked_fill(is_lacking, torch.inf).argmin(1)
    each = torch.arange(len(found), device=device)
    frames = both_frames[each, better]
    points = torch.stack([one.points[own] for one, own in zip(found, frames, strict=True)])
    rows = torch.stack([one.rows[own] for one, own in zip(found, frames, strict=True)])
    return Aligned(in_one_pose(points).permute(3, 2, 1, 0), rows, both_responses[each, better], template, better.bool())


def in_one_pose(points: Tensor) -> Tensor:
    """The `(S, T, N, d)` `points`, each sequence moved as a whole so that its first frame lies on the very first."""
    sequences, frames, size = points.shape[:3]
    reference = normalised(points[:1, 0].mT, points.new_ones(1, size)).expand(sequences, -1, -1)
    # A sequence is fitted as one cloud of all its frames' points, of which only the first frame's have weight.
    clouds = points.flatten(1, 2).mT[..., None]
    later_frames = (0, (frames - 1) * size)
    weights = F.pad(points.new_ones(sequences, size), later_frames)[..., None]
    moved = superimposed(clouds, F.pad(reference, later_frames), weights)
    return moved[..., 0].mT.reshape(points.shape)


def _transition_frames(curves: Sequence[Tensor], trapezoid: Tensor, is_lacking: Tensor, count: int) -> Tensor:
    """`(S, 2, count)`: the frames of each curve that match the trapezoid's rise, and its fall backwards."""
    device = trapezoid.device
    templates = trapezoid.repeat(len(curves), 1)
    templates[is_lacking[:, 0], :count] = 1
    templates[is_lacking[:, 1], -count:] = 1
    frames = torch.empty(len(curves), 2, count, dtype=torch.long, device=device)
    values_per_frame = len(trapezoid) // _STEPS_PER_VALUE + 1
    for places in batches([(len(curve), values_per_frame) for curve in curves], device):
        batch = [curves[place] for place in places]
        lengths = torch.tensor([len(curve) for curve in batch], device=device)
        first, last = warp(padded(batch), lengths, templates[places])
        middle = (first + last) // 2
        frames[places] = torch.stack((middle[:, :count], middle[:, -count:].flip(1)), 1)
    return frames
