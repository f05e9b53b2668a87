import os
import shutil
from pathlib import Path

import pytest
import torch
from hypothesis import settings

from tests.support import DATA

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")
if "PYTEST_XDIST_WORKER" in os.environ:
    torch.set_num_threads(1)


def require(name, present, reason):
    """Skip, or fail if TORCHMES_REQUIRE names what is missing, as in TORCHMES_REQUIRE=cuda,chromium,data."""
    if not present:
        (pytest.fail if name in os.environ.get("TORCHMES_REQUIRE", "").split(",") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def data():
    require("data", DATA.is_dir(), f"the test recordings are not in {DATA}; set TORCHMES_TEST_DATA")
    return DATA


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    require("cuda", request.param == "cpu" or torch.cuda.is_available(), "no CUDA device")
    return torch.device(request.param)


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    """One motion store for all tests and workers, so that a recording is extracted once."""
    if kept := os.environ.get("TORCHMES_TEST_STORE"):
        return Path(kept)
    base = tmp_path_factory.getbasetemp()
    return (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "store"


@pytest.fixture(scope="session")
def renderer():
    from torchmes.corpus.renderer import Renderer

    return Renderer(size=(320, 320), pupil_distance_px=80)


@pytest.fixture(scope="session")
def clip(renderer, tmp_path_factory):
    """`support.CLIP` as a video, alone in its folder."""
    from torchmes.io.encode import write_video

    from tests.support import CLIP

    return write_video(tmp_path_factory.mktemp("clip") / "clip.mp4", renderer.frames(CLIP), 30)


@pytest.fixture(scope="module")
def browser():
    require("chromium", shutil.which("chromium"), "Chromium is not installed")
    from playwright.sync_api import sync_playwright

    flags = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-gpu"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
