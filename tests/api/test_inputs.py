"""Frames, landmarks, flow and regions of the user's own."""

import inspect
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch

import torchmes
from torchmes.errors import InputError, SettingsError
from torchmes.face.regions import REGION_NAMES, REGIONS
from torchmes.flow import tvl1
from torchmes.io.sources import open_source

from tests.support import CLIP, ROOT

SHORT = 45  # frames, which hold the brow raise


@pytest.fixture(scope="module")
def frames(clip):
    return np.stack([frame.picture.rgb() for frame in open_source(clip).frames()])


@pytest.fixture(scope="module")
def motion(frames):
    return torchmes.extract(frames[:SHORT], fps=30)


def assert_same(motion, other):
    assert motion.frame_count == other.frame_count
    torch.testing.assert_close(motion.tensors(), other.tensors(), equal_nan=True, atol=1e-5, rtol=0)


def test_an_array_gives_the_events_of_its_video(frames, tmp_path):
    events = torchmes.spot(frames, fps=30, name="clip", store=tmp_path / "store")
    assert torchmes.score(events, CLIP.labels("clip", 30))["all"]["f1"] == 1
    assert not (tmp_path / "store").exists()


def one_buffer(frames):
    """As a camera's driver gives them."""
    buffer = np.empty_like(frames[0])
    for frame in frames:
        buffer[:] = frame
        yield buffer


@pytest.mark.parametrize("form", [lambda frames: torch.from_numpy(frames).permute(0, 3, 1, 2), one_buffer, list])
def test_every_form_gives_the_same_motion(frames, motion, form):
    assert_same(torchmes.extract(form(frames[:SHORT]), fps=30), motion)


def test_videos_in_memory_are_named_by_their_keys_and_can_be_plotted(frames):
    motions = torchmes.extract_many({"b": frames[:24], "a": frames[:20]}, fps=30)
    assert {name: len(one) for name, one in motions.items()} == {"a": 20, "b": 24}
    assert "image/jpeg" in torchmes.Plots(motions["a"], frames[:20]).regions()


def test_paths_may_come_from_a_generator_or_a_column(clip, store):
    expected = torchmes.spot(clip, store=store)
    assert len(expected) == 2
    assert torchmes.spot(clip.parent.glob("*.mp4"), store=store) == expected
    assert torchmes.spot(pd.Series([str(clip)]), store=store) == expected


def test_landmarks_as_an_array_equal_their_file(frames, motion, tmp_path):
    points = motion.landmarks[..., :2].clone()
    points[40:] = torch.nan
    np.save(tmp_path / "points.npy", points.numpy())
    given = torchmes.extract(frames[:SHORT], fps=30, landmarks=points)
    assert_same(given, torchmes.extract(frames[:SHORT], fps=30, landmarks=tmp_path / "points.npy"))
    assert given.seen.tolist() == [0] * 40 + [1] * 5


def test_a_flow_function_is_the_one_that_is_measured(frames, motion, clip, tmp_path):
    doubled = torchmes.extract(frames[:SHORT], fps=30, flow=lambda a, b: 2 * tvl1(a, b))
    assert doubled.settings.flow == "own"
    torch.testing.assert_close(doubled.region_mdmo, 2 * motion.region_mdmo, atol=1e-4, rtol=0)
    still = torchmes.spot(clip, flow=lambda a, b: torch.zeros(len(a), 2, *a.shape[2:]), store=tmp_path)
    assert "micro" not in set(still.table.kind) and not list(tmp_path.iterdir())


def test_regions_can_be_added_and_moved(frames, motion, tmp_path):
    brow, chin = REGION_NAMES.index("left_brow_inner"), REGION_NAMES.index("chin")
    own = torchmes.extract(frames[:SHORT], fps=30, regions={"mine": REGIONS[brow].points, "chin": REGIONS[brow].points})
    torchmes.save_motion(own, tmp_path / "motion")
    own = torchmes.load_motion(tmp_path / "motion")
    assert own.own_regions == ("mine",) and motion.local[:, :, brow].abs().max() > 0.01
    for measured in (own.own_local[:, :, 0], own.local[:, :, chin]):
        torch.testing.assert_close(measured, motion.local[:, :, brow], atol=1e-5, rtol=0)
    assert torchmes.features.named_features(own)["own_mdmo"].shape == (SHORT, 2, 2, 1, 2)


BLACK = np.zeros((20, 64, 64, 3), np.uint8)


@pytest.mark.parametrize(
    ("source", "options", "expected"),
    [
        (BLACK.transpose(0, 3, 1, 2), {}, "(T, H, W, 3)"),
        (torch.from_numpy(BLACK), {}, "(T, 3, H, W)"),
        (BLACK[..., 0], {}, "(T, H, W, 3)"),
        (BLACK / 255, {}, "uint8"),
        ([1, 2, 3], {}, "(T, H, W, 3)"),
        (7, {}, "(T, H, W, 3)"),
        (BLACK, {"fps": None}, "fps="),
        (BLACK, {"fps": -1}, "above 0"),
        (BLACK, {"landmarks": np.zeros((20, 5, 2))}, "(T, 68, 2)"),
        (BLACK, {"landmarks": np.zeros((19, 68, 2))}, "(20, 68, 2)"),
        (BLACK, {"regions": [151]}, "{'forehead': [151]}"),
        (BLACK, {"regions": {"far": [468]}}, "0 to 467"),
        (BLACK, {"flow": "own"}, "flow=f"),
        (BLACK, {"spotter": print}, "RuleSpotter"),
    ],
    ids=range(14),
)
def test_a_wrong_shape_or_type_is_told_the_expected_one(source, options, expected):
    with pytest.raises((InputError, SettingsError), match=re.escape(expected)):
        torchmes.spot(source, **{"fps": 30} | options)


@pytest.mark.parametrize("flow", [lambda a, b: a, lambda a, b: None, lambda a, b: torch.cat((a, b), 1) * torch.nan])
def test_wrong_flow_is_told_the_expected_shape(frames, flow):
    with pytest.raises(SettingsError, match=re.escape("(B, 2, H, W)")):
        torchmes.extract(frames[:20], fps=30, flow=flow)


@pytest.mark.parametrize("function", [torchmes.spot, torchmes.extract, torchmes.extract_many, torchmes.score])
def test_every_keyword_is_spelled_out_and_documented(function):
    page = Path(ROOT / "docs/api.md").read_text()
    for name, parameter in inspect.signature(function).parameters.items():
        assert parameter.kind is not parameter.VAR_KEYWORD
        assert re.search(rf"\b{name}[:,]", function.__doc__) and name in page
