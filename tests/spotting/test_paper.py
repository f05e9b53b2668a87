from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter1d

import torchmes
from torchmes.motion.compensation import compensate
from torchmes.motion.mdmo import mdmo
from torchmes.motion.states import State, StateRules, frame_states
from torchmes.settings import load_settings
from torchmes.signal.ragged import Ragged
from torchmes.spotting.paper.curves import Curves
from torchmes.spotting.paper.selection import select
from torchmes.spotting.paper.settings import PaperRules
from torchmes.spotting.paper.waves import combine_waves, find_waves

from tests.spotting import plain_paper
from tests.support import CLIP


def random_curves(rng, length, k):
    """Noise, with the skip-k magnitudes of pulses and steps that several regions share."""
    time, moved = np.arange(-k, length), rng.normal(0, 0.03, (10, length + k))
    for _ in range(length // (5 * k) + 1):
        shape = (time - rng.uniform(0, length) + rng.normal(0, 1, (10, 1))) / rng.uniform(0.3 * k, 1.5 * k)
        bump = np.exp(-(shape**2)) if rng.random() < 0.7 else np.tanh(shape) / 2
        moved += bump * rng.uniform(0.2, 2, (10, 1)) * (rng.random((10, 1)) < rng.uniform(0.1, 0.9))
    return gaussian_filter1d(np.abs(moved[:, k:] - moved[:, :-k]) + 0.01, rng.uniform(0.02, 0.25) * k)


def vectorised(videos, k, rates, limits, rules, device="cpu"):
    layout = Ragged.of([video.shape[1] for video in videos], device)
    rate_hz = torch.tensor(rates, dtype=torch.float64, device=device)[layout.owner]
    curves = Curves(torch.tensor(np.hstack(videos), device=device), rate_hz > 0, rate_hz, layout, k)
    waves = find_waves(curves, rules.peak_deviations)
    kept = select(combine_waves(waves, curves) if 2 in rules.steps else waves, curves, limits, rules)
    rows = [layout.owner[kept.start], *(layout.position[part] for part in kept[:3]), kept.ddeg.round(decimals=5)]
    regions = [one.nonzero()[:, 0].tolist() for one in kept.regions]
    return sorted(zip(*(row.tolist() for row in rows), regions, strict=True))


def compare(seed, k, kind, rules, device="cpu"):
    rng, limits, rates = np.random.default_rng(seed), getattr(rules, kind), [30, 25, 29.97]
    videos = [random_curves(rng, int(length), k) for length in rng.integers(k + 1, 400, 3)]
    expected = [
        (video, *one[:3], round(one.ddeg, 5), sorted(one.regions))
        for video, (curves, fps) in enumerate(zip(videos, rates, strict=True))
        for one in plain_paper.spot(curves.tolist(), k, fps, limits, rules)
    ]
    assert vectorised(videos, k, rates, limits, rules, device) == sorted(expected)
    return len(expected)


@given(
    st.integers(0, 10**6),
    st.sampled_from([3, 7, 18]),
    st.sampled_from(["micro", "macro"]),
    st.sets(st.integers(2, 6)),
    st.sampled_from(["expression", "region"]),
    st.sampled_from([0.3, 1.1, 3]),  # at 1, the higher of two peaks ties with the threshold
)
def test_steps_equal_the_plain_rules(seed, k, kind, steps, level, p):
    compare(seed, k, kind, PaperRules(steps=(1, *steps), level=level, peak_deviations=p))


@pytest.mark.parametrize(("kind", "k"), [("micro", 7), ("macro", 18)])
def test_all_six_steps_leave_events(device, kind, k):
    rules = PaperRules(peak_deviations=0.5, macro=replace(PaperRules().macro, min_ddeg=5))
    assert sum(compare(seed, k, kind, rules, device) for seed in range(6)) > 5


def test_an_ideal_m_runs_from_onset_to_offset():
    moved = np.interp(np.arange(200), (100, 107, 114), (0, 1, 0))
    curves = np.tile(0.01 + 0.001 * (np.arange(200) % 2), (2, 1))
    curves[0, 7:] += np.abs(moved[7:] - moved[:-7])
    (event,) = vectorised([curves], 7, [30], PaperRules().micro, PaperRules(steps=(1, 2, 5, 6)))
    assert event[1:4] == (100, 107, 114)


def as_patches(flow):
    """Complex `(..., P)` vectors as `(..., 2, 1, P)`."""
    return torch.tensor(np.stack((flow.real, flow.imag), -2)).float()[..., None, :]


@given(st.integers(0, 10**6))
def test_mdmo_equals_its_definition(seed):
    rng = np.random.default_rng(seed)
    flow, counted = rng.normal(size=50) + 1j * rng.normal(size=50) + rng.normal(), rng.random(50) < 0.8
    vectors, counts = mdmo(as_patches(flow), torch.tensor(counted)[None], binning="both")
    for binning, half_width in enumerate((45, 22.5)):
        bins = [
            flow[counted & (np.abs(np.angle(flow / np.exp(1j * np.radians(45 * b)), deg=True)) < half_width)]
            for b in range(8)
        ]
        assert counts[binning].tolist() == [len(members) for members in bins]
        assert complex(*vectors[binning].tolist()) == pytest.approx(max(bins, key=len).mean(), abs=1e-5)


@pytest.mark.parametrize("binning", ["intersecting", "disjoint"])
def test_states_and_compensation_equal_the_plain_rules(device, binning):
    rng, rules, frames = np.random.default_rng(0), StateRules(binning=binning), 300
    spokes = (np.arange(9) % 3 - 1 + 1j * (np.arange(9) // 3 - 1))[:, None]
    shift, turn, zoom, noise = rng.normal(size=(4, frames, 1, 1)) * (rng.random((4, frames, 1, 1)) < 0.5)
    flow = (
        shift * np.exp(6j * rng.random(shift.shape))
        + (1j * turn + zoom) * spokes
        + (noise + 0.05) * (rng.normal(size=(frames, 9, 64, 2)) @ (1, 1j))
    )
    blocks, counts = mdmo(as_patches(flow), binning=binning)
    regions, own, means = (torch.tensor(rng.normal(0, 0.04, (frames, size, 2))).float() for size in (18, 13, 13))

    states = frame_states(counts.to(device), blocks.to(device), regions.to(device), rules).cpu()
    names = [
        plain_paper.state(*frame, rules)
        for frame in zip(counts.tolist(), blocks.tolist(), regions.tolist(), strict=True)
    ]
    assert [State(code).name for code in states.tolist()] == names and len(set(names)) == 5

    ours = torch.view_as_complex(compensate(regions[:, :13], regions[:, 15], own, means, states, 0.07))
    regions, own, means = (torch.view_as_complex(part).tolist() for part in (regions, own, means))
    expected = [
        [
            plain_paper.compensated(names[t], r < 6, regions[t][r], regions[t][15], own[t][r], means[t][r], 0.07)
            for r in range(13)
        ]
        for t in range(frames)
    ]
    np.testing.assert_allclose(ours, expected, atol=1e-6)


@pytest.mark.parametrize(
    ("preset", "fps", "lags"),
    [
        ("casme-sq", 30, (7, 18)),
        ("samm-lv", 200, (37, 130)),
        ("casme-ii", 200, (34,)),
        ("paper", 60, (14, 36)),
        ("paper", 12, (3, 7)),
    ],
)
def test_presets_have_the_papers_lags(preset, fps, lags):
    assert load_settings(preset).extraction.lags(fps) == lags


def test_samm_preset_changes_only_what_the_paper_does():
    samm, casme = load_settings("samm-lv").paper, load_settings("casme-sq").paper
    assert (casme.micro.max_region_ddeg, casme.micro.max_ddeg, casme.macro.min_ddeg) == (23, 45, 15)
    assert samm.micro == replace(casme.micro, override_pd=0.002, max_region_ddeg=51, max_ddeg=250)
    assert samm.macro == replace(casme.macro, override_pd=0.003, min_ddeg=9)


def test_the_paper_finds_a_scripted_micro_expression_in_video(clip, renderer, store, device):
    """When the head sways, the frame states flatten the M's second wave, so there only the rise is found."""
    options = {"preset": "paper", "settings": {"paper.steps": [1, 2, 5, 6], "paper.peak_deviations": 0.5}}
    still = torchmes.spot(renderer.frames(replace(CLIP, sway=0)), fps=30, device=device, **options)
    swaying = torchmes.spot(clip, store=store, device=device, **options)
    for events, offset in ((still, 33), (swaying, 27)):
        brows = [event for event in events if event.kind == "micro" and "brow" in event.regions]
        assert any(abs(event.onset - 21) <= 3 and abs(event.offset - offset) <= 4 for event in brows), events.table
