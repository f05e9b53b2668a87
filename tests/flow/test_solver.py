from itertools import product

import pytest
import torch

from torchmes.bench.pairs import endpoint_error, moved_pairs, portrait, scenes
from torchmes.errors import WeightsError
from torchmes.flow import REFERENCE, TUNED, raft, tvl1
from torchmes.flow.methods import OpenCVTVL1, flow_between, flow_method
from torchmes.flow.solver import pyramid


def opencv(a, b):
    pytest.importorskip("cv2.optflow")
    return flow_between(OpenCVTVL1(), a, b)


@pytest.mark.parametrize("crop", [(128, 128), (45, 77)])
def test_reference_reproduces_opencv(device, crop):
    a, b = (images[..., : crop[0], : crop[1]] for images in moved_pairs(scenes(2, seed=3), largest_px=3)[:2])
    assert endpoint_error(tvl1(a.to(device), b.to(device), schedule=REFERENCE), opencv(a, b)) < 0.01


@pytest.mark.parametrize(
    ("images", "largest_px", "allowed"), [(portrait, 0.7, 1.1), (portrait, 3, 1.1), (scenes, 5, 1.25)]
)
def test_tuned_is_as_accurate_as_opencv(device, images, largest_px, allowed):
    a, b, truth = moved_pairs(images(3), largest_px=largest_px, seed=7)
    assert endpoint_error(tvl1(a.to(device), b.to(device)), truth) <= allowed * endpoint_error(opencv(a, b), truth)


def test_tuned_is_as_accurate_as_opencv_on_other_faces(data):
    from matplotlib.image import imread

    faces = [
        torch.tensor(imread(path)[380:1000, 365:985]).float().mean(-1)
        for path in sorted(data.glob("portraits/*_neutral.jpg"))
    ]
    a, b, truth = moved_pairs(
        torch.nn.functional.interpolate(torch.stack(faces)[:, None] / 255, 384, mode="area"), largest_px=2
    )
    assert endpoint_error(tvl1(a, b), truth) <= 1.1 * endpoint_error(opencv(a, b), truth)


@pytest.mark.parametrize("shape", [(2, 2), (17, 31), (64, 50), (65, 130), (128, 128)])
def test_kernel_equals_plain_torch(device, shape):
    a, b = (x[..., : shape[0], : shape[1]].to(device) for x in moved_pairs(scenes(2, size=130), largest_px=2)[:2])
    assert (tvl1(a, b) - tvl1(a, b, kernels=False)).abs().mean() < 1e-3


def test_reference_kernel_equals_plain_torch():
    a, b, _ = moved_pairs(scenes(2, size=30), largest_px=1)
    assert (tvl1(a, b, schedule=REFERENCE) - tvl1(a, b, schedule=REFERENCE, kernels=False)).abs().mean() < 5e-3


def test_every_shift_is_recovered_with_the_stated_sign(device):
    for seed, (dx, dy) in enumerate(product(range(-3, 4), repeat=2)):
        scene = scenes(1, size=24, seed=seed).to(device)
        flow = tvl1(scene[..., 4 + dy : 68 + dy, 4 + dx : 68 + dx], scene[..., 4:68, 4:68])
        assert flow[0].flatten(1).median(1).values.tolist() == pytest.approx([dx, dy], abs=0.05)


def test_gradients_equal_finite_differences():
    images = torch.stack(moved_pairs(scenes(1, size=32, seed=2), largest_px=1)[:2]) / 255

    def mean_shift(images):
        flow = tvl1(*images)
        return flow[0, 0, 8:24, 8:24].double().mean() - flow[0, 1, 4:16, 4:16].double().mean()

    needing = images.clone().requires_grad_()
    (gradient,) = torch.autograd.grad(mean_shift(needing), needing)
    # Nudging an image along its own slope shifts it, which changes flow by far more than float32's rounding.
    slopes = torch.gradient(images, dim=(-1, -2))
    for image, slope in product(range(2), slopes):
        nudge = 0.01 * slope * (torch.arange(2) == image).view(2, 1, 1, 1, 1)
        measured = (mean_shift(images + nudge) - mean_shift(images - nudge)).item() / 2
        assert abs(measured) > 3e-3
        assert (gradient * nudge).sum().item() == pytest.approx(measured, rel=0.05)


def test_flat_images_have_finite_gradients_and_none_is_kept_unasked():
    flat = torch.full((1, 1, 20, 20), 0.5, requires_grad=True)
    tvl1(flat.detach(), flat).sum().backward()
    assert flat.grad.isfinite().all()
    with torch.no_grad():
        assert not tvl1(flat, flat).requires_grad


def test_the_reference_schedule_refuses_to_pass_gradients():
    image = scenes(1, size=8).requires_grad_()
    with pytest.raises(ValueError, match=r"no usable gradients; use flow\.TUNED"):
        tvl1(image.detach(), image, schedule=REFERENCE)
    expected = tvl1(image.detach().roll(1, -1), image.detach(), schedule=REFERENCE)
    with torch.no_grad():
        assert torch.equal(tvl1(image.roll(1, -1), image, schedule=REFERENCE), expected)


@pytest.mark.parametrize("shape", [(33, 47), (128, 128), (200, 301)])
def test_pyramid_kernel_equals_plain_torch(shape):
    images = torch.rand(2, 1, *shape, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(pyramid(images, TUNED), pyramid(images, TUNED, kernels=False), atol=1e-3, rtol=0)


def test_values_that_are_not_numbers_spoil_their_own_pair_only(device):
    a, b = (images.to(device) / 255 for images in moved_pairs(scenes(3, size=40), largest_px=2)[:2])
    expected = tvl1(a, b)[2]
    a[0, 0, 5, 5], b[1, 0, 9, 9] = torch.nan, torch.inf
    assert torch.equal(tvl1(a, b)[2], expected)


def test_batch_and_dtype_do_not_matter():
    a, b, _ = moved_pairs(scenes(3, size=40), largest_px=2)
    torch.testing.assert_close(tvl1(a[1:2] / 255, b[1:2].double() / 255), tvl1(a, b)[1:2], atol=2e-3, rtol=0)
    assert tvl1(a[:0], b[:0]).shape == (0, 2, 40, 40)


def test_wrong_shapes_are_named():
    with pytest.raises(ValueError, match=r"\(1, 3, 8, 8\)"):
        tvl1(torch.zeros(1, 3, 8, 8), torch.zeros(1, 3, 8, 8))


def test_raft_equals_torchvision_on_the_same_random_weights(tmp_path):
    from safetensors.torch import save_file

    torch.manual_seed(0)
    model = pytest.importorskip("torchvision.models.optical_flow").raft_large().eval()
    save_file(model.state_dict(), tmp_path / "raft.safetensors")
    a, b, _ = moved_pairs(scenes(1), largest_px=2)
    ours = flow_between(
        flow_method("raft", device=torch.device("cpu"), raft_weights=tmp_path / "raft.safetensors"), a, b
    )
    with torch.no_grad():
        theirs = model(*((image / 127.5 - 1).repeat(1, 3, 1, 1) for image in (a, b)))[-1]
    torch.testing.assert_close(ours, theirs, atol=1e-3, rtol=1e-3)

    (tmp_path / "bad.pth").write_text("no weights")
    with pytest.raises(WeightsError, match=r"bad\.pth"):
        flow_method("raft", device=torch.device("cpu"), raft_weights=tmp_path / "bad.pth")


def test_raft_keeps_its_batches_within_the_limit_of_cudnn():
    def network(a, b):
        batches.append(len(a))
        return [(a - b)[:, :2]]

    batches, method = [], raft.Raft.__new__(raft.Raft)
    method.model = network
    numbered = torch.arange(300.0).view(-1, 1, 1, 1).expand(-1, 1, 2, 2)
    assert method.between([numbered], [0 * numbered])[:, 0, 0, 0].tolist() == list(range(300))
    assert batches == [255, 45] and 255 * (128 // 8) ** 2 < 2**16
