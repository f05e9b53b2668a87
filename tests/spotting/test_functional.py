"""The paper's stages as users call them, from `torchmes.functional`."""

import numpy as np
import pytest
import torch
from scipy.signal import savgol_filter

from torchmes.functional import State, StateRules, frame_states, m_patterns, savgol

from tests.spotting import plain_paper
from tests.spotting.test_paper import random_curves


def plain_m_patterns(curve, lag, deviations, combine):
    waves = plain_paper.step1(curve.tolist(), deviations)
    return plain_paper.step2(waves, lag, len(curve)) if combine else waves


def rows_of(found):
    return list(zip(*(column.tolist() for column in found), strict=True))


@pytest.mark.parametrize("combine", [True, False])
@pytest.mark.parametrize("lag", [3, 7, 18])
def test_m_patterns_equal_the_plain_rules_for_each_curve_and_video(device, lag, combine):
    rng = np.random.default_rng(lag)
    videos = [random_curves(rng, length, lag) for length in (300, 150)]
    curves = torch.tensor(np.hstack(videos), device=device).view(2, 5, -1)
    found = m_patterns(curves, lag, deviations=0.4, lengths=[300, 150], combine=combine)
    expected = [
        (curve, first + wave.start, first + wave.peak, first + wave.end, wave.height)
        for curve in range(10)
        for first, video in zip((0, 300), videos, strict=True)
        for wave in plain_m_patterns(video[curve], lag, 0.4, combine)
    ]
    assert rows_of(found) == expected and len(expected) > 10 and found.peak.device == curves.device


def test_m_patterns_have_no_peak_where_it_is_not_valid_or_all_is_flat():
    curve = torch.tensor([0.0, 0.1] * 20 + [0, 2, 4, 2, 0] + [0.1, 0] * 20, requires_grad=True)
    assert m_patterns(curve, 4).peak.tolist() == [42]
    assert 42 not in m_patterns(curve, 4, valid=torch.arange(85) != 42).peak
    assert rows_of(m_patterns(torch.ones(3, 50), 4)) == []


@pytest.mark.parametrize(
    ("curves", "options", "message"),
    [
        (torch.ones(9).long(), {}, r"expected floats of shape \(\.\.\., T\), got torch.int64"),
        (torch.ones(9), {"lag": 0}, "expected a lag of 1 or more, got 0"),
        (torch.ones(9), {"lengths": [4, 4]}, "add up to 9, got 8"),
        (torch.ones(9), {"lengths": [9, 0]}, "at least one sample"),
        (torch.ones(2, 0), {}, "at least one sample"),
        (torch.ones(9), {"valid": torch.ones(8).bool()}, r"valid as bools of shape \(9,\)"),
        (torch.tensor([0, 1, torch.nan, 0]), {}, "expected finite curves"),
    ],
)
def test_m_patterns_say_what_they_expect(curves, options, message):
    with pytest.raises(ValueError, match=message):
        m_patterns(curves, **{"lag": 3} | options)


def test_savgol_keeps_batch_axes_and_passes_gradients(device):
    values = torch.randn(2, 3, 40, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    smooth = savgol(values.to(device), 7, 2, lengths=[25, 15])
    expected = np.concatenate([savgol_filter(part.numpy(), 7, 2) for part in values.split([25, 15], -1)], -1)
    np.testing.assert_allclose(smooth.cpu(), expected, atol=1e-10)
    assert smooth.device.type == device.type
    assert torch.autograd.gradcheck(lambda curve: savgol(curve, 4, 2), values[0, 0, :9].clone().requires_grad_())


@pytest.mark.parametrize(("window", "order", "lengths"), [(11, 2, None), (3, 3, None), (5, -1, None), (5, 2, [6, 4])])
def test_savgol_refuses_a_window_that_does_not_fit(window, order, lengths):
    with pytest.raises(ValueError, match=f"expected order < window <= .*, got order {order} and window {window}"):
        savgol(torch.ones(10), window, order, lengths)


def test_frame_states_keep_batch_axes(device):
    counts, blocks, regions = torch.zeros(5, 9, 8).long(), torch.zeros(5, 9, 2), torch.zeros(5, 18, 2)
    counts[[0, 4], :, :2] = 64
    counts[1] = 16
    counts[2:4] = 64 * torch.eye(8).long()[torch.arange(9) % 8]
    across, down = torch.arange(9) % 3 - 1, torch.arange(9) // 3 - 1
    blocks[2], blocks[3] = torch.stack((-down, across), 1), torch.stack((across, down), 1)
    regions[4, 13:15, 1] = 0.05
    counts, blocks, regions = (part.to(device).expand(2, 3, -1, -1, -1) for part in (counts, blocks, regions))

    expected = [State.ORDER, State.DISORDER, State.ROTATION, State.ADJUSTMENT, State.BLINK]
    assert frame_states(counts, blocks, regions).tolist() == [[expected] * 3] * 2
    assert frame_states(counts[0, 0, 4], blocks[0, 0, 4], regions[0, 0, 4]).item() == State.BLINK
    assert frame_states(counts, blocks)[0, 0, 4] == State.ORDER
    assert frame_states(counts, blocks, regions, StateRules(blink_pd=0.06))[0, 0, 4] == State.ORDER


def test_frame_states_say_which_shape_they_expect():
    with pytest.raises(ValueError, match=r"expected blocks of shape \(4, 9, 2\), got \(3, 9, 2\)"):
        frame_states(torch.zeros(4, 9, 8), torch.zeros(3, 9, 2))
    with pytest.raises(ValueError, match=r"expected counts of shape \(4, 9, 8\), got \(4, 8, 9\)"):
        frame_states(torch.zeros(4, 8, 9), torch.zeros(4, 9, 2))
