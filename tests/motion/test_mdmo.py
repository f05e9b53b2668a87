"""`functional.mdmo`, against a loop that follows the paper's words."""

import math

import pytest
import torch

from torchmes.functional import mdmo


def by_the_book(vectors, width_degrees):
    bins = [[] for _ in range(8)]
    for dx, dy in vectors:
        for place, members in enumerate(bins):
            if (math.degrees(math.atan2(dy, dx)) - 45 * place + width_degrees / 2) % 360 < width_degrees:
                members.append((dx, dy))
    fullest = max(bins, key=len) or [(0, 0)]
    return [sum(part) / len(fullest) for part in zip(*fullest, strict=True)], list(map(len, bins))


@pytest.fixture
def flow(device):
    return torch.randn(2, 3, 2, 6, 7, generator=torch.Generator().manual_seed(0)).to(device)


@pytest.mark.parametrize(("binning", "width_degrees"), [("intersecting", 90), ("disjoint", 45)])
def test_each_region_of_each_picture_is_what_its_own_vectors_give(flow, binning, width_degrees):
    masks = (torch.rand(4, 6, 7, generator=torch.Generator().manual_seed(1)) > 0.5).to(flow.device)
    masks[0], masks[1] = True, False
    vectors, counts = mdmo(flow[:, :, None], masks, binning=binning)
    assert vectors.shape == (2, 3, 4, 2) and counts.shape == (2, 3, 4, 8) and counts.dtype == torch.int64
    for a, b, region in torch.cartesian_prod(*map(torch.arange, (2, 3, 4))).tolist():
        mean, sizes = by_the_book(flow[a, b][:, masks[region]].T.tolist(), width_degrees)
        assert counts[a, b, region].tolist() == sizes
        assert vectors[a, b, region].tolist() == pytest.approx(mean, abs=1e-6)


def test_both_binnings_at_once_and_any_number_of_batch_axes(flow):
    both = mdmo(flow, binning="both")
    for place, binning in enumerate(("intersecting", "disjoint")):
        torch.testing.assert_close([part[1, 2, place] for part in both], list(mdmo(flow[1, 2], binning=binning)))
    assert mdmo(flow[:0]).vectors.shape == (0, 3, 2)


def test_what_a_mask_hides_may_be_anything(flow):
    mask = flow[..., 0, :, :] > -0.5
    torch.testing.assert_close(mdmo(flow.where(mask[..., None, :, :], torch.nan), mask), mdmo(flow, mask))


def test_half_floats_are_summed_as_float32_and_doubles_stay(flow):
    torch.testing.assert_close(mdmo(flow.half()), mdmo(flow.half().float()))
    assert mdmo(flow.double()).vectors.dtype == torch.float64


def test_gradients_reach_the_vectors_of_the_main_direction():
    flow = torch.tensor([[[1.0, 3.0, -5.0]], [[0.1, 0.1, 0.1]]], requires_grad=True)
    mdmo(flow).vectors[0].backward()
    assert flow.grad.tolist() == [[[0.5, 0.5, 0]], [[0, 0, 0]]]


@pytest.mark.parametrize(
    ("flow", "options", "message"),
    [
        (torch.zeros(4, 5, 2), {}, r"\(\.\.\., 2, H, W\), got torch.float32 \(4, 5, 2\)"),
        (torch.zeros(2, 5), {}, r"\(\.\.\., 2, H, W\)"),
        (torch.zeros(2, 4, 5, dtype=torch.int32), {}, "float flow"),
        (torch.zeros(2, 4, 5), {"mask": torch.ones(4, 5)}, r"bool mask of shape \(\.\.\., 4, 5\)"),
        (torch.zeros(2, 4, 5), {"mask": torch.ones(5, 4) > 0}, r"got torch.bool \(5, 4\)"),
        (torch.zeros(3, 2, 4, 5), {"mask": torch.ones(7, 4, 5) > 0}, r"broadcasts with \(3, 4, 5\)"),
        (torch.zeros(2, 4, 5), {"binning": "wide"}, "intersecting, disjoint or both, got 'wide'"),
    ],
)
def test_wrong_arguments_are_told_what_was_expected(flow, options, message):
    with pytest.raises(ValueError, match=message):
        mdmo(flow, **options)
