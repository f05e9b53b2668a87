"""`torchmes.functional.pca_intensity`."""

import numpy as np
import pytest
import torch

from torchmes.errors import TorchmesError
from torchmes.functional import pca_intensity
from torchmes.intensity.scripted import scripted

MADE = scripted(6, frames=60)
LANDMARKS = torch.from_numpy(np.stack([one.points for one in MADE]))
TRUTHS = torch.from_numpy(np.stack([one.truth for one in MADE]))


def test_any_leading_axes_give_each_sequence_its_own_curve(device):
    curves = pca_intensity(LANDMARKS.view(2, 3, 60, 68, 3).to(device))
    assert curves.shape == (2, 3, 60) and curves.device.type == device.type
    for curve, landmarks, truth in zip(curves.flatten(0, 1).cpu(), LANDMARKS, TRUTHS, strict=True):
        assert np.corrcoef(curve, truth)[0, 1] > 0.97
        torch.testing.assert_close(curve, pca_intensity(landmarks), atol=2e-3, rtol=0)
    assert pca_intensity(LANDMARKS[:0]).shape == (0, 60)


def test_a_missing_frame_is_nan_in_its_own_curve_only(device):
    holed = LANDMARKS[:3].clone().to(device)
    holed[0, 7], holed[1, 20:25, 3], holed[2] = torch.nan, torch.nan, torch.nan
    before = holed.clone()
    missing = pca_intensity(holed).isnan()
    assert missing[0].nonzero().tolist() == [[7]] and not missing[1].any() and missing[2].all()
    torch.testing.assert_close(holed, before, equal_nan=True)


def test_an_approximation_turns_the_curve_its_way(device):
    curves = pca_intensity(LANDMARKS[:2].double().requires_grad_().to(device), approximation=1 - TRUTHS[:2])
    assert not curves.requires_grad and (curves.cpu() - (1 - TRUTHS[:2])).abs().mean() < 0.08


@pytest.mark.parametrize(
    ("landmarks", "options", "cause"),
    [
        (LANDMARKS[0, 0], {}, r"shape \(68, 3\), not \(frames"),
        (LANDMARKS.mT, {}, "2 or 3"),
        (MADE[0].points, {}, "not a tensor"),
        (LANDMARKS, {"approximation": TRUTHS[0]}, r"not \(6, 60\)"),
        (LANDMARKS, {"rate_hz": 0}, "above 0"),
    ],
)
def test_an_error_says_what_was_expected(landmarks, options, cause):
    with pytest.raises(TorchmesError, match=cause):
        pca_intensity(landmarks, **options)
