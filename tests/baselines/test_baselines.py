"""Each baseline's own parts, on signals whose answer is known. test_compare.py runs them on video."""

from dataclasses import replace

import cv2
import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.svm import SVC

import torchmes
from torchmes.baselines.abpn import ABPN
from torchmes.baselines.auw_gcn import adjacency
from torchmes.baselines.mdmd import MDMD, RLOF, difference
from torchmes.baselines.of_fd import OFFD
from torchmes.baselines.of_fd_flow import CURVES, _Window, windows
from torchmes.baselines.patches import LANDMARKS
from torchmes.baselines.pixels import face_crops, in_main_direction, pairs
from torchmes.baselines.s_pattern import linear_svm
from torchmes.baselines.softnet import SOFTNet
from torchmes.baselines.sp_fd import SPFD
from torchmes.baselines.strain_maps import optical_strain
from torchmes.baselines.tsmsnet import TSMSNet
from torchmes.flow.methods import flow_between
from torchmes.io.recording import Recording
from torchmes.learning import Example
from torchmes.signal.emd import modes
from torchmes.spotting.video import Video

from tests.support import CLIP

ROWS = 480


@pytest.fixture(scope="module")
def video(clip, store):
    return Video(torchmes.extract(clip, store=store), Recording("clip", clip))


@pytest.fixture(scope="module")
def motion(video):
    """Only its rows and its one track matter."""
    longer = {name: torch.cat([values] * 4) for name, values in video.motion.tensors().items()}
    return replace(video.motion, **longer | {"frame": torch.arange(ROWS)})


def pulse(start, end):
    return torch.sin(torch.pi * ((torch.arange(ROWS) - start) / (end - start)).clamp(0, 1)) ** 2


def listed(found):
    return sorted(zip(found.start.tolist(), found.end.tolist(), found.is_macro.tolist(), strict=True))


def test_emd_parts_two_tones_and_a_trend():
    time = np.arange(300)
    fast, slow = np.sin(time * 0.9), 2 * np.sin(time * 0.11)
    found = modes(fast + slow + time / 50)
    assert found.sum(0) == pytest.approx(fast + slow + time / 50)
    assert np.corrcoef(found[0], fast)[0, 1] > 0.95 and np.corrcoef(found[1], slow)[0, 1] > 0.95
    assert len(modes(time / 50)) == 1


def test_svm_equals_scikit_learn():
    points = torch.randn(200, 3, generator=torch.Generator().manual_seed(0))
    points[:60] += torch.tensor((2, -1, 0.5))
    oracle = SVC(kernel="linear", class_weight={True: 1, False: 60 / 140}).fit(points, np.arange(200) < 60)
    assert linear_svm(points[:60], points[60:]) == pytest.approx(np.r_[oracle.coef_[0], oracle.intercept_], abs=0.01)


def test_the_first_direction_bin_wraps_round():
    angles = torch.tensor([20.0, -20, 100, 0, 120]).deg2rad()
    inside = in_main_direction(torch.stack((angles.cos(), angles.sin()), 1), (30, 150, 210, 330))
    assert inside.tolist() == [True, True, False, True, False]


def test_strain_ignores_shift_and_turn():
    y, x = torch.meshgrid(torch.arange(9.0), torch.arange(9.0), indexing="ij")
    flows = torch.stack((torch.stack((3 - 0.1 * y, 0.1 * x)), torch.stack((0.2 * x, 0 * y))))
    assert optical_strain(flows).mean((1, 2, 3)) == pytest.approx([0, 0.2], abs=1e-6)


def test_no_pair_or_window_spans_a_lost_face(motion):
    track = torch.tensor([0] * 250 + [-1] * 10 + [1] * 220)
    broken = replace(motion, track=track)
    assert pairs(broken, 20)[0].tolist() == [*range(230), *range(260, 460)]
    assert windows(broken) == [(range(200), 0), (range(100, 250), 1), (range(260, 460), 0), (range(360, 480), 1)]


def test_mdmd_measures_what_has_returned():
    out = torch.zeros(1, 2, 36, 36)
    out[:, 1, :12] = 2  # a third of the blocks
    assert difference(out, 0 * out).item() == pytest.approx(2) and difference(out, out).item() == 0


def test_mdmd_keeps_runs_of_each_kinds_length(motion):
    short, long = pulse(100, 114), pulse(300, 350)
    found = MDMD().proposals(motion, torch.stack((short + pulse(200, 204), long + short), 1))
    assert listed(found) == [(102, 112, False), (307, 343, True)]


def test_rlof_finds_a_shift(video):
    crop = face_crops(video)[:1, None]
    flow = flow_between(RLOF(), crop, crop.roll(2, -1))
    assert flow[0, :, 30:100, 30:100].flatten(1).median(1).values == pytest.approx([2, 0], abs=0.1)


def test_sp_fd_needs_a_way_out_and_back(motion):
    flow = torch.zeros(ROWS, 12, 2)
    flow[:, 0, 1], flow[:, 8, 0] = 0.02 * pulse(50, 62), 0.04 * pulse(150, 200)
    flow[300:, 3, 0] = 0.05
    found = SPFD().proposals(motion, flow)
    assert np.array(listed(found.where(found.score > 0.4))) == pytest.approx(
        np.array([(51, 61, 0), (155, 195, 1)]), abs=2
    )


def test_of_fd_rules(motion):
    """Faint movement and slow drift are no events, two patches give one, and a deep valley gives two."""
    curves = torch.zeros(ROWS, CURVES)
    curves[:, 0] = 4 * pulse(30, 44) + 1.2 * pulse(70, 90) + 8 * pulse(320, 360) + 8 * pulse(348, 388)
    curves[:, 1], curves[:, 2], curves[:, 3] = 5 * pulse(170, 230), 4 * pulse(175, 235), torch.arange(ROWS) / 40
    curves += 0.1 * torch.rand(ROWS, CURVES, generator=torch.Generator().manual_seed(0))  # gives EMD extrema to sift
    found = listed(OFFD().proposals(motion, curves[:, None].expand(-1, 2, -1)))
    assert np.array(found) == pytest.approx(np.array([(32, 42, 0), (181, 224, 1), (326, 353, 1), (355, 382, 1)]), abs=2)
    assert [is_macro for *_, is_macro in found] == [False, True, True, True]


def test_only_the_aligned_crop_follows_the_head(video, renderer):
    grey = cv2.cvtColor(next(iter(renderer.frames(CLIP))), cv2.COLOR_RGB2GRAY)
    errors = {}
    for align in (True, False):
        window = _Window(grey, video.motion.landmarks[0, :, :2].numpy(), align)
        for shift in range(2, 16, 2):
            errors[align] = window.sizes(cv2.warpAffine(grey, np.float32([[1, 0, shift], [0, 1, 0]]), grey.shape)).max()
    assert errors[True] < 1 and errors[False] > 3


def test_adjacency_joins_patches_whose_units_come_together():
    brow, corner, lip = (LANDMARKS.index(point) for point in (20, 48, 57))
    edges = adjacency(["4+L12", "AU17"])
    assert edges[brow, corner] > 0 and edges[brow, lip] == 0 and edges.allclose(edges.T)
    assert adjacency([]).equal(torch.eye(12))


def test_abpn_learns_a_plain_movement(motion):
    torch.manual_seed(0)
    spans = [(30, 42), (120, 132), (200, 212), (290, 302), (400, 412)]
    flow = 0.01 * torch.randn(ROWS, 12, 2)
    flow[1:, :6, 1] += sum(pulse(*span) for span in spans).diff()[:, None]
    examples = [Example(motion, flow, pd.DataFrame(spans, columns=["onset", "offset"]).assign(kind="micro"))]
    model = ABPN()
    model.adapt(examples)
    samples, optimizer = model.samples(examples), torch.optim.AdamW(model.parameters(), 0.01)
    for _ in range(40):
        optimizer.zero_grad()
        model.loss(torch.utils.data.default_collate([samples[0], samples[1]])).backward()
        optimizer.step()
    found = model.eval().proposals(motion, flow)
    assert listed(found.where(found.score > 0.5)) == [(*span, False) for span in spans]


@pytest.mark.parametrize("kind", [SOFTNet, TSMSNet])
def test_a_batch_that_lacks_a_stream_reaches_every_weight(kind):
    model = kind()
    model.loss({"inputs": torch.rand(1, 3, 42, 42), "stream": torch.zeros(1), "label": torch.ones(1)}).backward()
    assert all(weights.grad.isfinite().all() for weights in model.parameters())
    assert all(values.isfinite().all() for values in model.buffers())
