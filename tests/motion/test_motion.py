from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch._subclasses.fake_tensor import FakeTensorMode

from torchmes.bench.pairs import scenes
from torchmes.extraction.chunk import Chunk
from torchmes.extraction.measure import Measurer
from torchmes.face.regions import PX_PER_PD, STEADY_POINTS, TEMPLATE, region_centres
from torchmes.flow import TUNED, plain, solver
from torchmes.motion.displacement import velocity
from torchmes.motion.head import fit_head, head_flow
from torchmes.motion.reduce import even_light, reduce_flow
from torchmes.motion.settings import Extraction

POINTS = np.float32(np.r_[region_centres(TEMPLATE), TEMPLATE[STEADY_POINTS]] * PX_PER_PD + (63.5, 37.4, 0))


def drifting_rows(count=16):
    """A texture that slides a pixel to the right every four rows."""
    scene = scenes(1, size=140)
    crops = torch.cat(
        [
            torch.nn.functional.interpolate(scene, scale_factor=4 / 3, mode="bilinear")[..., :512, 40 - row : 552 - row]
            for row in range(count)
        ]
    )
    copied = ("frame", "time_s", "seen", "track", "faces", "box", "landmarks", "cover", "skin", "novelty")
    rows = {name: np.zeros(count, np.int32) for name in copied}
    crops = (torch.nn.functional.avg_pool2d(crops, 4)[:, 0] * 255).byte().numpy()
    return rows | {
        "crops": crops,
        "points": np.tile(POINTS, (count, 1, 1)),
        "in_view": np.ones((count, len(POINTS)), bool),
    }


def chunk(rows, part=slice(None)):
    return Chunk({name: values[part] for name, values in rows.items()}, 0, (3, 8), 30, 30, 16)


def test_a_slide_is_head_motion_and_not_local(device):
    (fields,) = Measurer(Extraction(), device)([chunk(drifting_rows())])
    assert fields["paired"].sum(0).tolist() == [13, 8]
    for name, vector in (("region_mdmo", (0, 3)), ("block_mdmo", (1, 4)), ("head", (0,))):
        assert (fields[name][10, 1][vector] * PX_PER_PD).tolist() == pytest.approx([2, 0], abs=0.1)
    assert fields["local"].abs().max() * PX_PER_PD < 0.15


def test_chunk_borders_batches_and_neighbours_do_not_matter(device):
    rows, measurer = drifting_rows(), Measurer(Extraction(), device)
    (whole,) = measurer([chunk(rows)])
    measurer.pairs_per_batch = 5
    first = chunk(rows, slice(9))
    _, second, first = measurer([chunk(rows, slice(None, None, 2)), chunk(rows, slice(9, None)).after(first), first])
    for name in ("paired", "local", "head", "change", "thumbnail"):
        torch.testing.assert_close(torch.cat((first[name], second[name])), whole[name], atol=1e-5, rtol=0)


def test_out_of_memory_is_met_by_smaller_batches(monkeypatch):
    chunks, measurer = [chunk(drifting_rows(10))] * 2, Measurer(Extraction(), torch.device("cpu"))
    expected, between = measurer(chunks), type(measurer._flow).between

    def small_device(self, first, second):
        if len(first[0]) > 4:
            raise torch.OutOfMemoryError
        return between(self, first, second)

    monkeypatch.setattr(type(measurer._flow), "between", small_device)
    torch.testing.assert_close(measurer(chunks)[1]["local"], expected[1]["local"], atol=1e-5, rtol=0)
    assert measurer.pairs_per_batch <= 4


def test_the_device_path_mixes_no_devices_and_never_waits_for_the_host():
    """Fake tensors refuse both."""
    brief = replace(TUNED, levels=tuple(replace(level, warps=1, iterations=1) for level in TUNED.levels))
    with FakeTensorMode():
        images = even_light(torch.empty(4, 1, 128, 128, dtype=torch.uint8, device="meta"))
        levels, points = solver.pyramid(images, brief), torch.empty(4, len(POINTS), 3, device="meta")
        flow = solver.solve(levels, levels, brief, kernels=False)
        reduced = reduce_flow(plain.warp(flow, flow), images, images, points, points[..., 0] > 0)
    assert {values.device.type for values in reduced.values()} == {"meta"}


@given(st.integers(0, 10**6))
def test_head_fit_ignores_an_expression(seed):
    rng, points = np.random.default_rng(seed), torch.tensor(TEMPLATE[STEADY_POINTS]).float()[None]
    spin, shift, zoom = torch.tensor(rng.normal(0, 0.03, 3)).float(), rng.normal(0, 0.05, 2), rng.normal(0, 0.02)
    rigid = (torch.linalg.cross(spin.expand_as(points), points) + zoom * points)[..., :2] + torch.tensor(shift).float()
    expression = (points[..., 1:2] > 0.75) * torch.tensor([0.02, -0.04])
    fitted = head_flow(points, fit_head(points, rigid + expression, torch.ones_like(points[..., 0])))
    assert (fitted - rigid).abs().max() < 5e-4


@given(st.integers(0, 10**6), st.sampled_from([(7, 18), (6, 13), (3, 7)]))
def test_displacement_is_recovered_from_both_lags(seed, lags):
    rng, time = np.random.default_rng(seed), np.arange(150)
    moved = torch.tensor(
        sum(rng.normal() * np.exp(-(((time - rng.uniform(30, 120)) / rng.uniform(3, 20)) ** 2)) for _ in range(3))
    )
    flows = torch.stack([moved - moved.roll(lag) for lag in lags], dim=1)[..., None]
    weights = torch.tensor((time[:, None] >= lags) & (rng.random((150, 2)) < 0.95)).double()
    recovered = velocity(flows, weights, lags)[:, 0].cumsum(0)
    assert ((recovered - moved) - (recovered - moved).mean()).abs().max() < 0.06 * moved.abs().max()
