"""A change in what makes a cached thing changes its key."""

import importlib
import shutil
import sys

import pytest
import torch

import torchmes
from torchmes import cache_keys
from torchmes.motion.store import Store

from tests.support import ROOT


@pytest.fixture
def users_code(tmp_path, monkeypatch):
    """A feature whose number comes from a module that it imports."""
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "my_feature.py").write_text("def feature():\n    import my_helper\n    return my_helper.make()\n")

    def set_value(value):
        (tmp_path / "my_helper.py").write_text(f"import torch\nmake = lambda: torch.tensor([{value}])\n")
        sys.modules.pop("my_helper", None)
        importlib.invalidate_caches()
        return importlib.import_module("my_feature").feature

    yield set_value
    for name in ("my_feature", "my_helper"):
        sys.modules.pop(name, None)


def test_a_stored_feature_follows_the_users_code_and_its_imports(users_code, tmp_path):
    motion = torchmes.load_motion(shutil.copy(ROOT / "tests/format_1/motion.safetensors", tmp_path))
    for value, files in ((1, 1), (1, 1), (200, 2)):
        assert torchmes.Video(motion).stored(("mine",), users_code(value)).item() == value
        assert len(list(tmp_path.glob("*.features"))) == files


@pytest.mark.parametrize("name", ["spotting/default/spotter.py", "face/covers.csv", "baselines/methods.yaml"])
def test_a_key_follows_all_of_our_own_code(tmp_path, monkeypatch, name):
    copy = shutil.copytree(ROOT / "src/torchmes", tmp_path / "torchmes", ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.setattr(cache_keys, "__file__", str(copy / "cache_keys.py"))
    monkeypatch.setattr(cache_keys, "_own_digest", cache_keys._own_digest.__wrapped__)
    before = cache_keys.cache_key("fold")
    assert before == cache_keys.cache_key("fold") != cache_keys.cache_key("other")
    (copy / name).write_text((copy / name).read_text().replace("0", "1"))
    assert cache_keys.cache_key("fold") != before


def test_face_crops_that_a_store_holds_are_removed(tmp_path):
    """The names are those that version 0.1.0 gave to crops, and to one of its other features."""
    crops, numbers = tmp_path / "abc.33b456b9c3f7ebd3.features", tmp_path / "abc.0123456789abcdef.features"
    for path in (crops, numbers):
        path.write_bytes(torch.zeros(1).numpy().tobytes())
    Store(tmp_path)
    assert list(tmp_path.iterdir()) == [numbers]
