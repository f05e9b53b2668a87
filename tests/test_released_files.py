"""Motion files and checkpoints that version 0.1.0 wrote, from our renderer's videos of the demo's portrait."""

import pytest
import torch
from safetensors.torch import load_file

import torchmes
from torchmes.signal.intervals import iou

from tests.support import ROOT

FILES = ROOT / "tests/format_1"
CHECKPOINTS = ["learned.safetensors", "own_model.safetensors"]


@pytest.fixture(autouse=True)
def own_model_on_the_path(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")


def assert_found(events, expected):
    """Each span is one event, by the field's IoU of 0.5, and there is no other."""
    found = torch.tensor(events.table[["onset", "offset"]].to_numpy())
    assert len(found) == len(expected) and (iou(*found.T, *torch.tensor(expected).T) >= 0.5).all()


def test_a_motion_file_opens_whole_and_saves_again(tmp_path):
    motion = torchmes.load_motion(FILES / "motion.safetensors")
    torchmes.save_motion(motion, tmp_path / "again")
    for opened in (motion, torchmes.load_motion(tmp_path / "again")):
        torch.testing.assert_close(opened.tensors(), load_file(FILES / "motion.safetensors"), atol=0, rtol=0)


@pytest.mark.parametrize("checkpoint", [None, *CHECKPOINTS])
def test_a_motion_file_is_spotted(checkpoint):
    options = {"checkpoint": FILES / checkpoint} if checkpoint else {}
    events = torchmes.spot(torchmes.load_motion(FILES / "motion.safetensors"), **options)
    assert_found(events, [(21, 33), (54, 96)])
    assert list(events.table.action_units) == ["AU1 AU2", "AU12"]


@pytest.mark.parametrize("checkpoint", CHECKPOINTS)
def test_a_checkpoint_runs_on_todays_features(data, store, checkpoint):
    events = torchmes.spot(data / "awkward/pictures/clean.mp4", checkpoint=FILES / checkpoint, store=store)
    assert_found(events, [(21, 34), (165, 214), (284, 366)])
    assert list(events.table.kind) == ["micro", "macro", "macro"]
