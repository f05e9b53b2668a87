"""The docs' commands and code are run as they stand, page by page, on small stand-ins for the files they name."""

import re
import shlex
import shutil

import cv2
import pandas as pd
import pytest
import yaml
from typer.main import get_command

import torchmes
from torchmes.cli import app
from torchmes.config import as_dict
from torchmes.face import weights
from torchmes.runs.sweep_plan import read_plan
from torchmes.settings import Settings

from tests.corpus.test_datasets import casme_sq
from tests.support import CLIP, ROOT, run

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# The other pages' commands need logs, landmark files or minutes of training, and their own tests run them.
RUN_WHOLE = ["README", "spotting", "paper", "corpora", "features", "settings", "api", "extending"]


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(code):
    return [shlex.split(line, comments=True)[1:] for line in code.splitlines() if line.startswith("torchmes ")]


@pytest.fixture
def folder(clip, renderer, store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("corpus", "frames", "results", "face-models"):
        (tmp_path / name).mkdir()
    store.mkdir(exist_ok=True)
    for link, target in (("motion", store), ("results/motion", store), ("configs", ROOT / "configs")):
        (tmp_path / link).symlink_to(target)
    for name in ("interview.mp4", "corpus/a.mp4", "corpus/b.mp4"):
        shutil.copy2(clip, name)
    for name in (weights.DETECTOR, weights.MESH):
        shutil.copy(weights.model_file(name), "face-models")
    for index, frame in zip(range(24), renderer.frames(CLIP), strict=False):
        cv2.imwrite(f"frames/{index}.jpg", frame[..., ::-1])
    pd.concat([CLIP.labels(name, 30) for name in "ab"]).to_csv("corpus/labels.csv")
    casme_sq(tmp_path).rename("code_final.xlsx")
    return tmp_path


@pytest.mark.parametrize("page", [page for page in PAGES if page.stem in RUN_WHOLE], ids=lambda page: page.stem)
def test_page_runs(page, folder):
    for language, code in blocks(page):
        if language == "python":
            exec(code, {})
        elif language == "yaml":
            (folder / "config.yaml").write_text(code)
            read = read_plan if "grid" in yaml.safe_load(code) else lambda path: torchmes.load_settings(config=path)
            assert read(folder / "config.yaml")
        elif language == "text":  # these need the reader's own files
            continue
        for command in (command for command in commands(code) if command[0] != "demo"):  # it has a test of its own
            result = run(*command)
            assert result.status == 0, (command, result.err)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_command_parses_and_every_link_leads_somewhere(page):
    for words in (command for _, code in blocks(page) for command in commands(code)):
        command = get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        assert command.make_context(command.name, words)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        titles = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles], (
            anchor
        )


def test_every_setting_is_documented():
    def names(tree):
        return [
            name for key, value in tree.items() for name in (key, *(names(value) if isinstance(value, dict) else ()))
        ]

    page = (ROOT / "docs/settings.md").read_text()
    assert [name for name in names(as_dict(Settings())) if not re.search(rf"[`.]{name}[`.]", page)] == []
