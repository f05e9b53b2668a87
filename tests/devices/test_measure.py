"""The device half of extraction, on every device."""

from dataclasses import replace

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode

from torchmes.extraction.measure import Measurer
from torchmes.face.regions import PX_PER_PD
from torchmes.flow import TUNED, plain, solver
from torchmes.motion.light import even_light
from torchmes.motion.reduce import reduce_flow
from torchmes.motion.settings import Extraction

from tests.devices.chunks import POINTS, chunk, drifting_rows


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


@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_a_gpu_gives_the_same_fields_as_the_cpu_and_the_same_each_time(device):
    chunks = [chunk(drifting_rows())]
    (expected,) = Measurer(Extraction(), torch.device("cpu"))(chunks)
    (fields,), (again,) = (Measurer(Extraction(), device)(chunks) for _ in range(2))
    torch.testing.assert_close(again, fields, atol=0, rtol=0)
    for name in ("paired", "local", "lids", "head", "mismatch", "change", "thumbnail"):
        torch.testing.assert_close(fields[name], expected[name], atol=1e-4, rtol=0)
