"""Steps 1 and 2: from curves to waves, and from waves to candidate intervals."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.signal.ragged import group_reduce
from torchmes.spotting.paper.curves import Curves


class Waves(NamedTuple):
    """Points on `Curves`, in order. Step 2's candidates have the same form."""

    start: Tensor
    peak: Tensor
    end: Tensor
    height: Tensor

    def where(self, keep: Tensor) -> "Waves":
        return Waves(*(part[keep] for part in self))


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
