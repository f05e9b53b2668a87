"""Steps 1 and 2: from curves to waves, and from waves to candidate intervals."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.signal.ragged import Ragged, group_reduce
from torchmes.spotting.paper.curves import Curves


class Waves(NamedTuple):
    """Points on `Curves`, in order. Step 2's candidates have the same form."""

    start: Tensor
    peak: Tensor
    end: Tensor
    height: Tensor

    def where(self, keep: Tensor) -> "Waves":
        return Waves(*(part[keep] for part in self))


class MPatterns(NamedTuple):
    """`(N,)` each, by curve and then by time. Times are places along the curves' last axis."""

    curve: Tensor
    """Which curve, counting through all leading axes as `flatten` does."""
    start: Tensor
    peak: Tensor
    """Of the first wave."""
    end: Tensor
    height: Tensor
    """Of the taller wave."""


def m_patterns(
    curves: Tensor,
    lag: int,
    *,
    deviations: float = 3.0,
    lengths: Sequence[int] | Ragged | None = None,
    valid: Tensor | None = None,
    combine: bool = True,
) -> MPatterns:
    """The paper's steps 1 and 2: waves that stand out in a curve, and the intervals that they make.

    A movement out and back gives two close waves, an M. Its interval is that of the movement, which lies in the first
    wave. A lone wave gives the interval from its start to its peak.

    Args:
        curves: `(..., T)`: smoothed magnitudes of flow between frames `lag` apart.
        lag: The paper's k, in samples.
        deviations: The paper's p: by how many standard deviations a peak must top the mean of its curve's peaks.
        lengths: Of several videos that lie end to end along the last axis.
        valid: `(T,)` bool, False where no peak may lie.
        combine: False stops after step 1, and gives each wave whole.

    >>> curve = torch.tensor([0.0, 0.1] * 20 + [0, 2, 4, 2, 0, 2, 4, 2, 0] + [0.1, 0] * 20)
    >>> found = m_patterns(curve, lag=4)
    >>> found.start.tolist(), found.peak.tolist(), found.end.tolist()
    ([40], [42], [44])
    """
    layout = Ragged.along(curves, lengths)
    if valid is None:
        valid = torch.ones(layout.total, dtype=torch.bool, device=curves.device)
    if valid.shape != (layout.total,) or lag < 1:
        raise ValueError(f"expected valid of shape ({layout.total},) and lag >= 1, got {tuple(valid.shape)} and {lag}")
    any_rate_hz = curves.new_ones(layout.total)  # these steps count in samples
    flat = Curves(curves.reshape(-1, layout.total), valid, any_rate_hz, layout, lag)
    waves = find_waves(flat, deviations)
    start, peak, end, height = combine_waves(waves, flat) if combine else waves
    return MPatterns(flat.curve(peak), flat.row(start), flat.row(peak), flat.row(end), height)


def waves_of(curves: Curves, deviations: float, combine: bool) -> Waves:
    """`m_patterns` of a batch's `curves`, as points on them. `deviations` and `combine` are as there."""
    curve, *rows, height = m_patterns(
        curves.values, curves.lag, deviations=deviations, lengths=curves.layout, valid=curves.paired, combine=combine
    )
    start, peak, end = (curve * curves.layout.total + row for row in rows)
    return Waves(start, peak, end, height)


def find_waves(curves: Curves, deviations: float) -> Waves:
    """Step 1. A wave runs from its peak down to a trough, or to the curve's mean, which counts as flat."""
    values, layout = curves.values, curves.layout
    rising = F.pad(values[:, 1:] > values[:, :-1], (1, 0))
    rising[:, layout.starts] = False
    last = F.pad(rising[:, 1:], (0, 1))
    last[:, layout.ends] = True
    peaks = (rising & ~last & curves.paired).flatten().nonzero()[:, 0]

    heights, sequence = values.flatten()[peaks].double(), curves.sequence(peaks)
    count = len(values) * len(layout)
    above = heights - group_reduce(heights, sequence, count, "mean")[sequence]
    peaks = peaks[above > deviations * group_reduce(above.square(), sequence, count, "mean").sqrt()[sequence]]  # Eq. 1

    flat = values <= curves.means.to(values).repeat_interleave(layout.lengths, dim=1, output_size=layout.total)
    firsts, lasts = ((stop | flat).flatten().nonzero()[:, 0] for stop in (~rising, last))
    start, end = firsts[torch.searchsorted(firsts, peaks) - 1], lasts[torch.searchsorted(lasts, peaks, right=True)]
    return Waves(start, peaks, end, values.flatten()[peaks])


def combine_waves(waves: Waves, curves: Curves) -> Waves:
    """Step 2. A candidate's peak is that of its first wave, and its height the larger of the two."""
    if not len(waves.start):
        return waves
    k, (start, peak, end, height) = curves.lag, waves
    sequence, index = curves.sequence(peak), torch.arange(len(peak), device=peak.device)
    gap_after = F.pad(torch.where(sequence[1:] == sequence[:-1], start[1:] - end[:-1], k + 1), (0, 1), value=k + 1)
    gap_before = gap_after.roll(1)
    close = 2 * gap_after < k  # Eq. 2
    # A wave that ends one M cannot start the next, so in a run of close waves every second one leads.
    run_start = torch.where(close.roll(1), 0, index).cummax(0).values
    leads = close & ((index - run_start) % 2 == 0)
    single = (gap_before > k) & (gap_after > k)  # Eq. 4

    length, rise = end - start, peak - start
    mirrored = torch.minimum(
        start + 2 * rise, peak - curves.row(peak) + curves.layout.ends[sequence % len(curves.layout)]
    )
    pair_end = torch.where(
        length <= k, end, torch.where((length <= 2 * k) & (rise <= k), mirrored, peak.roll(-1))
    )  # Eq. 3
    tallest = torch.where(leads, height.maximum(height.roll(-1)), height)
    return Waves(start, peak, torch.where(leads, pair_end, peak), tallest).where(leads | single)
