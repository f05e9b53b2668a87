"""Steps 1 and 2: from curves to waves, and from waves to candidate intervals."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from torchmes.signal.dispatch import use_kernel
from torchmes.signal.ragged import Ragged, group_reduce
from torchmes.spotting.paper.curves import Curves


class Waves(NamedTuple):
    """Points on `Curves`, in order. Step 2's candidates have the same form."""

    start: Tensor
    peak: Tensor
    end: Tensor
    height: Tensor

    def where(self, keep: Tensor) -> "Waves":
        """Those that the mask or the indices `keep` pick."""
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

    Returns:
        All curves' intervals, on the device of `curves`.

    >>> curve = torch.tensor([0.0, 0.1] * 20 + [0, 2, 4, 2, 0, 2, 4, 2, 0] + [0.1, 0] * 20)
    >>> found = m_patterns(curve, lag=4)
    >>> found.start.tolist(), found.peak.tolist(), found.end.tolist()
    ([40], [42], [44])
    """
    layout = Ragged.along(curves, lengths)
    if valid is None:
        valid = torch.ones(layout.total, dtype=torch.bool, device=curves.device)
    if valid.shape != (layout.total,) or valid.dtype != torch.bool:
        raise ValueError(f"expected valid as bools of shape ({layout.total},), got {valid.dtype} {tuple(valid.shape)}")
    if lag < 1:
        raise ValueError(f"expected a lag of 1 or more, got {lag}")
    if not curves.numel() or not layout.lengths.min() > 0:
        raise ValueError(f"expected at least one sample in each curve and video, got the shape {tuple(curves.shape)}")
    if not curves.sum(dtype=torch.promote_types(curves.dtype, torch.float32)).isfinite():
        raise ValueError("expected finite curves; fill their gaps, and mark those as not valid")
    any_rate_hz = curves.new_ones(layout.total)  # these steps count in samples
    flat = Curves(curves.detach().reshape(-1, layout.total), valid, any_rate_hz, layout, lag)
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
    """Step 1: the waves of `curves` whose peaks top the mean of all peaks by so many standard `deviations`.

    A wave runs from its peak down to a trough, or to the curve's mean, which counts as flat.
    """
    values, layout = curves.values, curves.layout
    if use_kernel(values.device, layout.total) and values.dtype == torch.float32:
        from torchmes.spotting.paper.kernels import waves

        start, peak, end = waves.find_waves(curves, deviations)
        return Waves(start, peak, end, values.take(peak))
    has_risen = F.pad(values[:, 1:] > values[:, :-1], (1, 0))
    has_risen[:, layout.starts] = False
    stops_falling = F.pad(has_risen[:, 1:], (0, 1))
    stops_falling[:, layout.ends] = True
    all_peaks = _points(has_risen & ~stops_falling & curves.paired)
    peak = all_peaks[_stand_out(all_peaks, curves, deviations)]

    is_flat = values <= curves.means.index_select(1, layout.owner)
    possible_starts = _points(~has_risen | is_flat)
    possible_ends = _points(stops_falling | is_flat)
    start = possible_starts[torch.searchsorted(possible_starts, peak) - 1]
    end = possible_ends[torch.searchsorted(possible_ends, peak, right=True)]
    return Waves(start, peak, end, values.take(peak))


def _points(marked: Tensor) -> Tensor:
    return marked.flatten().nonzero()[:, 0]


def _stand_out(peaks: Tensor, curves: Curves, deviations: float) -> Tensor:
    """Eq. 1, within each curve of each video."""
    heights = curves.values.take(peaks).double()
    sequence = curves.sequence(peaks)
    count = len(curves.values) * len(curves.layout)
    above_mean = heights - group_reduce(heights, sequence, count, "mean")[sequence]
    deviation = group_reduce(above_mean.square(), sequence, count, "mean").sqrt()
    return above_mean > deviations * deviation[sequence]


def combine_waves(waves: Waves, curves: Curves) -> Waves:
    """Step 2: candidates from the `waves` of `curves`. Each has its first wave's peak, and the larger height."""
    if not len(waves.start):
        return waves
    k = curves.lag
    start, peak, end, height = waves
    sequence = curves.sequence(peak)
    far = k + 1  # stands for the gap after a curve's last wave
    gap_after = torch.where(sequence[1:] == sequence[:-1], start[1:] - end[:-1], far)
    gap_after = F.pad(gap_after, (0, 1), value=far)
    gap_before = gap_after.roll(1)
    is_close = 2 * gap_after < k  # Eq. 2
    is_single = (gap_before > k) & (gap_after > k)  # Eq. 4

    # A wave that ends one M cannot start the next, so in a run of close waves every second one leads.
    index = torch.arange(len(peak), device=peak.device)
    run_start = torch.where(is_close.roll(1), 0, index).cummax(0).values
    leads = is_close & ((index - run_start) % 2 == 0)
    candidate_end = torch.where(leads, _end_of_m(waves, curves), peak)
    tallest = torch.where(leads, height.maximum(height.roll(-1)), height)
    return Waves(start, peak, candidate_end, tallest).where(leads | is_single)


def _end_of_m(waves: Waves, curves: Curves) -> Tensor:
    """Eq. 3: where the movement ends, if each wave and the next make an M."""
    k = curves.lag
    length = waves.end - waves.start
    rise = waves.peak - waves.start
    row = curves.row(waves.peak)
    rows_left = curves.layout.last[row] - row
    mirrored_start = waves.peak + rise.minimum(rows_left)
    next_peak = waves.peak.roll(-1)
    of_long_wave = torch.where((length <= 2 * k) & (rise <= k), mirrored_start, next_peak)
    return torch.where(length <= k, waves.end, of_long_wave)
