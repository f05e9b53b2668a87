import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from torchmes.face.regions import STEADY_POINTS, TEMPLATE
from torchmes.motion import reduce, reduce_kernel
from torchmes.motion.displacement import velocity
from torchmes.motion.head import fit_head, head_flow
from torchmes.motion.light import even_light

from tests.devices.chunks import POINTS


@pytest.mark.parametrize("shape", [(128, 128), (37, 50)])
def test_light_kernel_equals_plain_torch(shape):
    crops = torch.randint(256, (4, 1, *shape), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    crops[1], crops[2, :, :20], crops[3] = 0, 255, crops[3] // 40
    torch.testing.assert_close(even_light(crops), even_light(crops, kernels=False), atol=1e-5, rtol=0)


def test_dimmer_light_gives_the_same_picture():
    crops = torch.randint(50, 120, (1, 1, 128, 128), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(even_light(crops), even_light(2 * crops + 1), atol=1e-5, rtol=0)


@pytest.mark.parametrize("seed", range(6))
def test_reduce_kernel_equals_plain_torch(seed):
    torch.manual_seed(seed)
    flow = F.interpolate(torch.randn(5, 2, 9, 9), 128, mode="bicubic") * 3.0 ** (seed - 3)
    first, second = torch.rand(2, 5, 1, 128, 128)
    points = torch.tensor(POINTS) + 2 * torch.randn(5, len(POINTS), 3)
    points[1] += 40  # partly outside the crop
    in_view = torch.rand(points.shape[:2]) > 0.2
    flow[2], in_view[3] = 0, False
    fields = reduce_kernel.reduce_flow(flow, first, second, points, in_view)
    expected = reduce.reduce_flow(flow, first, second, points, in_view)
    assert torch.equal(fields.pop("block_counts"), expected.pop("block_counts"))
    torch.testing.assert_close(fields, expected, atol=2e-5, rtol=1e-3)


def test_reduce_kernel_bins_level_upright_and_diagonal_flow_as_plain_torch_does():
    directions = torch.cartesian_prod(*[torch.tensor([-1.0, 0, 1])] * 2)
    flow = directions[:, :, None, None].expand(-1, -1, 128, 128)
    points = torch.tensor(POINTS).expand(9, -1, -1)
    inputs = flow, flow[:, :1], flow[:, :1], points, points[..., 0] > 0
    assert torch.equal(reduce_kernel.reduce_flow(*inputs)["block_counts"], reduce.reduce_flow(*inputs)["block_counts"])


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
