"""Temporal alignment of one transition per sequence to a template (Sections 2.4 and 3.3)."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.intensity.head import normalised, superimposed
from torchmes.intensity.padding import batches, padded
from torchmes.intensity.record import Intensity, check_alike


@dataclass(frozen=True, eq=False)
class Aligned:
    """S sequences of T frames each, from neutral to the full expression."""

    points: Tensor
    """`(d, N, T, S)` in radii, all in one head pose."""
    rows: Tensor
    """`(S, T)`: the row of its sequence that each frame is."""
    responses: Tensor
    """`(S, T)`"""
    template: Tensor
    """`(T,)`"""
    flipped: Tensor
    """`(S,)`: whether the fall was taken, backwards."""

    @property
    def errors(self) -> Tensor:
        return (self.responses - self.template).square().sum(1)

    @property
    def mse(self) -> float:
        """Eq. 7, which sums over frames and averages over sequences."""
        return float(self.errors.mean())


def smoothed_trapezoid(transition_frames: int) -> Tensor:
    """A raised-cosine rise, a plateau a third longer, and the fall: 100 frames for the paper's 30."""
    rise = 0.5 - 0.5 * torch.linspace(0, torch.pi, transition_frames).cos()
    return torch.cat((rise, torch.ones(transition_frames * 4 // 3), rise.flip(0)))


def warp(curves: Tensor, lengths: Tensor, templates: Tensor) -> tuple[Tensor, Tensor]:
    """Dynamic time warping of `(S, T)` curves: the first and last frame matched to each of `(S, J)` template frames."""
    curves, entries = curves.double().nan_to_num(), []
    arriving = F.pad(torch.full_like(curves[:, 1:], torch.inf), (1, 0))
    diagonal = torch.zeros_like(curves, dtype=torch.bool)
    for level in templates.T:
        # With running sums, the steps along one template frame are a running minimum, and need no loop over time.
        cost = (curves - level[:, None]).square_()
        along = cost.cumsum(1)
        least, entry = (arriving - along + cost).cummin(1)
        entries.append((entry.int(), diagonal))
        total = least + along
        earlier = F.pad(total[:, :-1], (1, 0), value=torch.inf)
        arriving, diagonal = total.minimum(earlier), earlier <= total
    last, spans = lengths[:, None] - 1, []
    for entry, diagonal in reversed(entries):
        first = entry.gather(1, last).long()
        spans.append((first, last))
        last = first - diagonal.gather(1, first).long()
    firsts, lasts = zip(*reversed(spans), strict=True)
    return torch.cat(firsts, 1), torch.cat(lasts, 1)


def align(found: Sequence[Intensity], *, transition_frames: int = 30, by: Sequence[Tensor] | None = None) -> Aligned:
    """Warp each sequence by its response, or `by` other `(V,)` curves, and keep the transition that fits better."""
    check_alike(found, "alignment")
    curves = [one.response for one in found] if by is None else by
    device, count = curves[0].device, transition_frames
    template = smoothed_trapezoid(count).to(device)
    lacking = torch.tensor([(one.shape == "fall", one.shape == "rise") for one in found], device=device)
    templates = template.repeat(len(found), 1)
    templates[lacking[:, 0], :count] = templates[lacking[:, 1], -count:] = 1
    halves = torch.empty(len(found), 2, count, dtype=torch.long, device=device)
    for places in batches([(len(curve), len(template) // 10 + 1) for curve in curves], device):
        lengths = torch.tensor([len(curves[place]) for place in places], device=device)
        first, last = warp(padded([curves[place] for place in places]), lengths, templates[places])
        middle = (first + last) // 2
        halves[places] = torch.stack((middle[:, :count], middle[:, -count:].flip(1)), 1)
    responses = torch.stack([curve[frames] for curve, frames in zip(curves, halves, strict=True)])
    better = (responses - template[:count]).square().sum(2).masked_fill(lacking, torch.inf).argmin(1)
    frames, responses = (values[torch.arange(len(found), device=device), better] for values in (halves, responses))
    points = torch.stack([one.points[own] for one, own in zip(found, frames, strict=True)])
    rows = torch.stack([one.rows[own] for one, own in zip(found, frames, strict=True)])
    return Aligned(in_one_pose(points).permute(3, 2, 1, 0), rows, responses, template[:count], better.bool())


def in_one_pose(points: Tensor) -> Tensor:
    """`(S, T, N, d)`, each sequence moved as a whole so that its first frame lies on that of the first sequence."""
    count, frames, size = points.shape[:3]
    reference = normalised(points[:1, 0].mT, points.new_ones(1, size)).expand(count, -1, -1)
    # As one cloud of all its frames' points, of which only the first frame's have weight.
    spare = (0, (frames - 1) * size)
    weights = F.pad(points.new_ones(count, size), spare)[..., None]
    return superimposed(points.flatten(1, 2).mT[..., None], F.pad(reference, spare), weights)[..., 0].mT.reshape(
        points.shape
    )
