"""Finding the transitions into and out of the expression (Section 2.2). Responses are `(S, N, T)`."""

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.intensity.padding import at_rows, extended, packing, unit_range
from torchmes.intensity.pca import centred, leading_vector
from torchmes.intensity.settings import Shape

_LEAST_ACTIVE = 3
_CANDIDATES = 16
_REPEAT_GAIN = 1.5  # several boxes must explain this many times what the best single one does
_KERNEL_SIGMAS, _LEAST_SIGMA = 3, 0.5


def active_responses(responses: Tensor, real: Tensor, share: float) -> Tensor:
    """The points that move far and smoothly. Among all points, the median would be a still one's noise."""
    count = min(max(round(share * responses.shape[1]), _LEAST_ACTIVE), responses.shape[1])
    mean = (real / real.sum(1, keepdim=True).clamp_min(1))[..., None]
    variance = (responses - responses @ mean).square_() @ mean
    roughness = responses.diff().square_().sum(2, keepdim=True).sqrt_()
    return responses.take_along_dim((variance / (roughness + 1e-9)).topk(count, dim=1).indices, 1)


def median_derivative(responses: Tensor, sigma: Tensor) -> Tensor:
    """Eq. 2, `(S, T)`, with the derivative of a Gaussian of `(S,)` frames as the kernel."""
    sigma = sigma.clamp_min(_LEAST_SIGMA)[:, None]
    reach, length = int((_KERNEL_SIGMAS * sigma.max()).ceil()), responses.shape[2]
    taps = torch.arange(1, reach + 1, device=sigma.device)
    kernel = taps * (-0.5 * (taps / sigma).square()).exp() * (taps <= (_KERNEL_SIGMAS * sigma).ceil())
    kernel = kernel / (2 * kernel * taps).sum(1, keepdim=True)
    wide, slopes = extended(responses, reach), torch.zeros_like(responses)
    for tap in range(1, reach + 1):
        step = wide.narrow(2, reach + tap, length) - wide.narrow(2, reach - tap, length)
        slopes.addcmul_(step, kernel[:, tap - 1, None, None])
    return slopes.abs_().median(1).values


def best_transitions(responses: Tensor, derivative: Tensor, real: Tensor, shape: Shape) -> tuple[Tensor, Tensor]:
    """The `(S,)` rise and fall, among the derivative's peaks, whose box explains most of the responses.

    A half-box has its rise at -1 or its fall at the length. The two highest peaks, which the paper takes, may be a
    blink's, or lie in one slow transition.
    """
    length = real.sum(1, keepdim=True)
    # A peak needs a frame on each side; at the ends, a tracker is often still settling.
    around = F.pad(derivative.where(real, torch.inf), (1, 1), value=torch.inf)
    peaks = real & (derivative > around[:, :-2]) & (derivative >= around[:, 2:])
    heights, places = (derivative * peaks).topk(min(_CANDIDATES, real.shape[1]), dim=1)
    edges = torch.cat((-torch.ones_like(length), places.where(heights > 0, length).sort().values, length), 1)
    rise, fall, end = edges[:, :, None], edges[:, None], length[..., None]

    before = F.pad(F.normalize(centred(responses, real), dim=2).cumsum(2), (1, 0))
    first, stop = (at_rows(before, row.clamp_min(0).minimum(length)) for row in (edges + 1, edges))
    inside = fall - rise - 1
    # The squared correlation of each response with each box, summed over the responses.
    explained = (stop[:, :, None] - first[..., None]).square_().sum(1) / (inside * (end - inside)).clamp_min(1)
    starts, ends = rise >= 0, fall < end
    allowed = {"auto": starts, "box": starts & ends, "rise": starts & ~ends, "fall": ~starts & ends}[shape]
    best = explained.where(allowed & (inside > 0), -1).flatten(1).max(1, keepdim=True)
    found = best.values > 0
    return (
        edges.gather(1, best.indices // edges.shape[1]).where(found, -1)[:, 0],
        edges.gather(1, best.indices % edges.shape[1]).where(found, length)[:, 0],
    )


def with_repeats(responses: Tensor, single: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
    """`(S, T)` boxes wherever the responses are jointly far from their start, and if those beat the `single` box.

    When an expression comes three times, one box is nearer to a still point's noise than to the points that move.
    """
    paths = F.normalize(centred(responses, real), dim=2)
    joint = (leading_vector(paths @ paths.mT)[:, None] @ paths)[:, 0]
    high = unit_range(at_rows(joint, packing(real)[0])) > 0.5
    several = (high != high[:, :1]).float()
    boxes = F.normalize(centred(torch.stack((several, single), 1), real), dim=2)
    explained = (boxes @ paths.mT).square().sum(2)
    # Noise also crosses its own middle many times, but the points do not agree on when.
    return several, explained[:, 0] > (_REPEAT_GAIN * explained[:, 1]).clamp_min(0.4 * paths.shape[1])


def transitions_of(approximation: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
    """The frames just outside the first stretch in which an approximation is above half."""
    above = F.pad((approximation > 0.5) & real, (0, 1))
    over = ~above & (above.cumsum(1) > 0)
    return above.byte().argmax(1) - 1, over.byte().argmax(1).where(above.any(1), real.sum(1))


def box(rise: Tensor, fall: Tensor, length: int) -> Tensor:
    """Eq. 1.

    >>> box(torch.tensor([0]), torch.tensor([3]), 5)
    tensor([[0., 1., 1., 0., 0.]])
    """
    places = torch.arange(length, device=rise.device)
    return ((places > rise[:, None]) & (places < fall[:, None])).float()
