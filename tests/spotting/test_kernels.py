"""Each CPU kernel against the plain torch function that defines it. They are all here, so they compile once."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import torchmes
from torchmes.face.regions import POINT_NAMES
from torchmes.motion.batch import map_batches
from torchmes.motion.brightness import summed_levels
from torchmes.motion.displacement import displacements
from torchmes.motion.record import Seen
from torchmes.motion.shape import shapes_of
from torchmes.motion.states import State, StateRules
from torchmes.signal import dispatch
from torchmes.signal.means import RunningMean
from torchmes.signal.quantiles import kth_of_rows, running_quantile
from torchmes.signal.ragged import Ragged
from torchmes.signal.savgol import savgol
from torchmes.spotting.default.flows import point_flows
from torchmes.spotting.default.ramps import read_ramp
from torchmes.spotting.paper.settings import PaperRules
from torchmes.spotting.run import spot_motions
from torchmes.spotting.spotter import ByDefaultRules, ByPaperRules

from tests.spotting.synthetic import BROW_RAISE, JAW_DROP, SMILE, along, course, motion_of, stages_of

LAYOUT = Ragged.of([1, 2, 31, 33, 150])


@pytest.fixture
def both(monkeypatch):
    """What a function gives in plain torch, and with kernels."""

    def results(compute):
        for least_rows in (10**9, 0):
            monkeypatch.setattr(dispatch, "LEAST_ROWS", least_rows)
            yield compute()

    return results


@pytest.fixture
def agree(both):
    return lambda compute, atol=1e-6, rtol=1e-4: torch.testing.assert_close(*both(compute), atol=atol, rtol=rtol)


def normal(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


def rough_motion(length, seed):
    """With expressions, speech, head turns, failing flow, points out of view, all frame states and a gap."""
    moved = along(SMILE, 0.06 * course(length, 20, 90, 10)) + along(BROW_RAISE, 0.015 * course(length, 50, 62))
    moved += along(JAW_DROP, 0.015 * (1 - torch.arange(length).cos()) * course(length, 150, 230, 2))
    motion = motion_of(moved, yaw=0.01 * normal(length).cumsum(0), leak=0.05 * SMILE, video=str(seed), seed=seed)
    rng = np.random.default_rng(seed)

    def random(like):
        return torch.tensor(rng.random(like.shape), dtype=torch.float32)

    has_face = (torch.arange(length) - 115).abs() > 5
    paired = motion.paired & torch.stack([has_face & has_face.roll(lag) for lag in motion.lags], dim=1)
    counts = random(motion.block_counts) ** 3 * 300 * random(motion.block_counts[..., :1, :1]) ** 3
    return replace(
        motion,
        seen=torch.where(has_face, Seen.FACE, Seen.NO_FACE).byte(),
        paired=paired,
        landmarks=(motion.landmarks + random(motion.landmarks)).where(has_face[:, None, None], torch.nan),
        centres=motion.centres + 3 * random(motion.centres),
        in_view=random(motion.in_view) > 0.002,
        thumbnail=(motion.thumbnail + 127 * random(motion.thumbnail)).byte(),
        mismatch=motion.mismatch + 0.3 * random(motion.mismatch) ** 300 * paired[..., None],
        region_mdmo=motion.region_mdmo + 0.1 * (random(motion.region_mdmo) - 0.5) ** 3 * 4,
        block_mdmo=0.04 * (random(motion.block_mdmo) - 0.5),
        block_counts=(motion.block_counts * (random(counts[..., :1, :1]) < 0.7) + counts).short(),
    )


@pytest.fixture(scope="module")
def motions():
    return rough_motion(300, 1), replace(rough_motion(131, 2), lids=None), rough_motion(19, 3)


def test_kernels_are_for_large_batches_on_the_cpu_whose_rows_fit():
    cpu = torch.device("cpu")
    assert dispatch.use_kernel(cpu, 10**5, 32) and not dispatch.use_kernel(cpu, 10**5, 33)
    assert not dispatch.use_kernel(cpu, 1800) and not dispatch.use_kernel(torch.device("cuda"), 10**5)


def test_a_corpus_is_split_evenly_so_that_every_batch_gets_kernels():
    corpus = [motion_of(torch.zeros(2592, len(POINT_NAMES), 2))] * 53
    sizes = map_batches(len, corpus)
    assert sum(sizes) == 53 * 2592 and dispatch.LEAST_ROWS <= min(sizes) <= max(sizes) < 50_000


@pytest.mark.parametrize("columns", [1, 2, 26, 40])
def test_order_statistics_are_exact(agree, columns):
    values = normal(LAYOUT.total, columns).round(decimals=1)
    for reach, share in ((1, 0.5), (7, 0.5), (14, 0.6), (30, 0.6), (42, 0.5), (222, 0.1)):
        agree(lambda: running_quantile(LAYOUT, values, reach, share), 0, 0)  # noqa: B023
    agree(lambda: LAYOUT.median(values, values[:, 0] > -1), 0, 0)
    agree(lambda: [kth_of_rows(values, rank) for rank in range(1, columns + 1, 3)], 0, 0)


@pytest.mark.parametrize("columns", [1, 15, 40])
def test_means_products_and_smoothing(agree, columns):
    values = normal(LAYOUT.total, columns)
    first, last = torch.combinations(torch.arange(0, LAYOUT.total, 3), with_replacement=True).T
    agree(lambda: (RunningMean(values)(first, last), RunningMean(values)(first, last, first % columns)))
    matrices = normal(len(LAYOUT), columns, 35)
    agree(lambda: LAYOUT.products(values, matrices, add_to=LAYOUT.products(values, matrices)), 1e-5)
    agree(lambda: [savgol(values.T, window, 3, [67, 150]) for window in (4, 7, 18, 67)], 1e-5)


@pytest.mark.parametrize("lags", [(3,), (7, 18), (12, 32), (37, 130)])
def test_displacements(agree, lags):
    weights = (LAYOUT.position[:, None] >= torch.tensor(lags)) * normal(LAYOUT.total, len(lags)).clamp(0, 1)
    flows = [0.01 * normal(LAYOUT.total, len(lags), columns, seed=columns) for columns in (18, 2)]
    agree(lambda: displacements(flows, weights, lags, LAYOUT), 2e-6 * lags[-1], 0)


def test_what_is_read_from_the_videos(agree, motions):
    agree(lambda: shapes_of(stages_of(*motions).batch), 5e-6)
    agree(lambda: point_flows(stages_of(*motions).batch, list(range(len(POINT_NAMES)))))
    agree(lambda: summed_levels(stages_of(*motions).batch, [(slice(16), slice(16)), (slice(2, 9, 2), slice(5))]), 0, 0)


@pytest.mark.parametrize(("binning", "order_share"), [("intersecting", 0.8), ("disjoint", 0.5)])
def test_the_papers_stages(both, motions, binning, order_share):
    rules = StateRules(binning, order_share=order_share, disorder_blocks=2, rotation_blocks=4)

    def compute():
        paper = stages_of(*motions).paper
        settings = PaperRules(states=rules, peak_deviations=0.5)
        curves = paper.curves(0, replace(settings.micro, override_pd=0.03), settings)
        return paper.classified(0, rules).states, curves.values, paper.waves(curves, settings, combine=False)

    plain, by_kernels = both(compute)
    torch.testing.assert_close(by_kernels, plain)
    assert len(plain[0].unique()) == len(State) and len(plain[2].peak) > 100


@pytest.mark.parametrize("zone", ["brows", "mouth"])
def test_the_default_spotters_stages(agree, motions, zone):
    def spotter():
        return getattr(stages_of(*motions).default, zone)

    def curves():
        one = spotter()
        rows = torch.arange(len(one.busy))
        doubt = one.traces.mean_squared_doubt(rows, rows).clamp_min(0).sqrt()
        limits = one.scales.rows, one.scales.values, one.scales.bulges(rows), one.scales.usual_limit
        return one.traces.actions, one.traces.turn, doubt, one.posture.offsets, one.posture.levels, one.busy, limits

    def peaks():
        scale = spotter().scales
        least = scale.usual_limit.index_fill(0, torch.tensor([3, 4]), torch.inf)
        return scale.pulses(least), scale.moves(least, 1), scale.moves(least, -1)

    def ramps():
        traces = spotter().traces
        rest, top, blur = torch.tensor([[0, 45, 105, 70, 299, 30], [40, 56, 70, 56, 290, 30], [3, 0, 9, 1, 0, 0]])
        blends = normal(len(rest), traces.actions.shape[1]).clamp_min(0)
        return [read_ramp(traces, action, rest, top, blur) for action in (torch.arange(len(rest)), blends)]

    agree(curves, 2e-5)
    agree(peaks, 2e-5)
    agree(ramps, 0.05, 0)
    scales = spotter().scales
    assert len(scales.pulses(scales.usual_limit - 1).place) > scales.layout.total  # more than the kernel expects


@pytest.mark.parametrize("spotter", [ByDefaultRules(), ByPaperRules(PaperRules(peak_deviations=1.5))])
def test_real_clips_give_the_same_events(both, data, store, spotter):
    names = "real/talk_then_poses", "real/crying_laughing", "awkward/pictures/covered_from_120"
    clips = [torchmes.extract(data / f"{name}.mp4", store=store) for name in names]
    plain, by_kernels = both(lambda: spot_motions(clips, spotter))
    pd.testing.assert_frame_equal(by_kernels.table, plain.table, atol=2e-4, rtol=0.01)
    assert len(plain) > 10 and by_kernels.speech.equals(plain.speech) and by_kernels.unusable.equals(plain.unusable)
