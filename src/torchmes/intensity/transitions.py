"""Finding the transitions into and out of the expression (Section 2.2).

A response is a point's position along the direction in which it moves most. Here `responses` are `(S, N, T)`, and
`real` is `(S, T)`. A box is a course that is 1 between a rise and a fall, and 0 elsewhere. A sequence that starts in
the expression has its rise at -1, and one that ends in it has its fall at its length.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.intensity.padding import at_rows, extended, packing, unit_range
from torchmes.intensity.pca import centred, first_component
from torchmes.intensity.settings import Shape

_LEAST_ACTIVE = 3  # the fewest points whose median ignores one that is wrong
_KERNEL_SIGMAS = 3  # the usual cut-off of a Gaussian
_LEAST_SIGMA = 0.5  # frames; a narrower kernel is a plain central difference anyway
# These three were chosen on scripted sequences.
_CANDIDATES = 16  # the derivative's highest peaks, among which the transitions are sought
_REPEAT_GAIN = 1.5  # several boxes must explain this many times what the best single one does
_LEAST_EXPLAINED = 0.4  # and at least this share of the responses' variance


def active_responses(responses: Tensor, real: Tensor, share: float) -> Tensor:
    """The `share` of the `responses` that move furthest and most smoothly over the `real` frames.

    Among all points, Eq. 2's median would be a still one's noise.
    """
    points = responses.shape[1]
    count = min(max(round(share * points), _LEAST_ACTIVE), points)
    averaging = (real / real.sum(1, keepdim=True).clamp_min(1))[..., None]
    variance = (responses - responses @ averaging).square_() @ averaging
    roughness = responses.diff().square_().sum(2, keepdim=True).sqrt_()
    liveliest = (variance / (roughness + 1e-9)).topk(count, dim=1).indices
    return responses.take_along_dim(liveliest, 1)


def median_derivative(responses: Tensor, sigma: Tensor) -> Tensor:
    """Eq. 2, `(S, T)`: the median speed of the `responses`, smoothed by a Gaussian of `sigma`, `(S,)`, frames."""
    sigma = sigma.clamp_min(_LEAST_SIGMA)[:, None]
    own_reach = (_KERNEL_SIGMAS * sigma).ceil()
    reach = int(own_reach.max())
    taps = torch.arange(1, reach + 1, device=sigma.device)
    gaussian = (-0.5 * (taps / sigma).square()).exp()
    kernel = taps * gaussian * (taps <= own_reach)  # one side; the other is its negative
    kernel = kernel / (2 * kernel * taps).sum(1, keepdim=True)

    length = responses.shape[2]
    wide = extended(responses, reach)
    slopes = torch.zeros_like(responses)
    for tap in range(1, reach + 1):
        step = wide.narrow(2, reach + tap, length) - wide.narrow(2, reach - tap, length)
        slopes.addcmul_(step, kernel[:, tap - 1, None, None])
    return slopes.abs_().median(1).values


def best_transitions(responses: Tensor, derivative: Tensor, real: Tensor, shape: Shape) -> tuple[Tensor, Tensor]:
    """The `(S,)` rise and fall, among the derivative's peaks, whose box explains most of the responses.

    The paper takes the two highest peaks. Those may be a blink's, or lie in one slow transition.

    Args:
        responses: The active ones.
        derivative: `(S, T)`, from `median_derivative`.
        real: `(S, T)` bool.
        shape: Which boxes may be chosen. `auto` allows a `box` and a lone `rise`.
    """
    length = real.sum(1, keepdim=True)
    edges = _candidate_edges(derivative, real)
    # All pairs of edges, as (S, rises, falls).
    rise, fall = edges[:, :, None], edges[:, None]
    inside = fall - rise - 1
    outside = length[..., None] - inside

    # A response's sum over a box is a difference of two running sums, and gives its correlation with that box.
    running = F.pad(_standardised(responses, real).cumsum(2), (1, 0))
    at_rise = at_rows(running, (edges + 1).minimum(length))
    at_fall = at_rows(running, edges.clamp_min(0))
    sums = at_fall[:, :, None] - at_rise[..., None]
    explained = sums.square_().sum(1) / (inside * outside).clamp_min(1)

    rises, falls = rise >= 0, fall < length[..., None]
    allowed = {"auto": rises, "box": rises & falls, "rise": rises & ~falls, "fall": ~rises & falls}[shape]
    best = explained.where(allowed & (inside > 0), -1).flatten(1).max(1, keepdim=True)
    is_found = best.values > 0
    best_rise = edges.gather(1, best.indices // edges.shape[1]).where(is_found, -1)
    best_fall = edges.gather(1, best.indices % edges.shape[1]).where(is_found, length)
    return best_rise[:, 0], best_fall[:, 0]


def with_repeats(responses: Tensor, single: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
    """A box for each time that an expression comes.

    When it comes three times, one box is nearer to a still point's noise than to the points that move.

    Args:
        responses: The active ones.
        single: `(S, T)`: the best single box.
        real: `(S, T)` bool.

    Returns:
        `(S, T)` boxes wherever the responses are jointly far from their start, and `(S,)` whether those beat `single`.
    """
    paths = _standardised(responses, real)
    rows, _ = packing(real)
    is_high = unit_range(at_rows(first_component(paths), rows)) > 0.5
    several = (is_high != is_high[:, :1]).float()

    courses = _standardised(torch.stack((several, single), 1), real)
    by_several, by_single = (courses @ paths.mT).square().sum(2).unbind(1)
    # Noise also crosses its own middle many times, but the points do not agree on when.
    needed = (_REPEAT_GAIN * by_single).clamp_min(_LEAST_EXPLAINED * paths.shape[1])
    return several, by_several > needed


def transitions_of(approximation: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
    """The `(S,)` rise and fall around the first stretch of `real` frames in which an `approximation` is above half."""
    is_above = F.pad((approximation > 0.5) & real, (0, 1))
    is_over = ~is_above & (is_above.cumsum(1) > 0)
    rise = is_above.byte().argmax(1) - 1
    fall = is_over.byte().argmax(1).where(is_above.any(1), real.sum(1))
    return rise, fall


def box(rise: Tensor, fall: Tensor, length: int) -> Tensor:
    """Eq. 1, `(S, length)`: 1 between each `rise` and its `fall`.

    >>> box(torch.tensor([0]), torch.tensor([3]), 5)
    tensor([[0., 1., 1., 0., 0.]])
    """
    places = torch.arange(length, device=rise.device)
    return ((places > rise[:, None]) & (places < fall[:, None])).float()


def _standardised(values: Tensor, real: Tensor) -> Tensor:
    """The product of two such courses is their correlation."""
    return F.normalize(centred(values, real), dim=2)


def _candidate_edges(derivative: Tensor, real: Tensor) -> Tensor:
    """`(S, K)` in order: -1, the highest peaks, and the length, which also stands in for peaks that are lacking."""
    length = real.sum(1, keepdim=True)
    # A peak needs a frame on each side; at the ends, a tracker is often still settling.
    around = F.pad(derivative.where(real, torch.inf), (1, 1), value=torch.inf)
    is_peak = real & (derivative > around[:, :-2]) & (derivative >= around[:, 2:])
    heights, places = (derivative * is_peak).topk(min(_CANDIDATES, real.shape[1]), dim=1)
    peaks = places.where(heights > 0, length).sort().values
    return torch.cat((-torch.ones_like(length), peaks, length), 1)
