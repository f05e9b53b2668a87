import os
import resource
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

import torchmes
from torchmes.errors import InputError
from torchmes.extraction.measure import Measurer
from torchmes.motion.settings import Extraction
from torchmes.motion.store import Store

from tests.support import CLIP, run


@pytest.fixture
def flows(monkeypatch):
    """Grows whenever flow is computed."""
    calls, measure = [], Measurer._measure
    monkeypatch.setattr(Measurer, "_measure", lambda self, chunks: calls.append(1) or measure(self, chunks))
    return calls


def test_motion_is_extracted_again_only_when_it_must_be(clip, store, tmp_path, flows):
    first, own = torchmes.extract(clip, store=store), tmp_path / "store"
    own.mkdir()
    shutil.copy(first.file, own)

    def extracts(source=clip, **options):
        flows.clear()
        torchmes.spot(source, store=own, **options)
        return bool(flows)

    moved = Path(shutil.copy2(clip, tmp_path / "renamed.mp4"))
    assert (
        not extracts()
        and not extracts(moved)
        and not extracts(sensitivity=2)
        and not extracts(settings={"spotter": "paper"})
    )
    assert extracts(settings={"extraction.macro_lag_s": None})
    times = moved.stat()
    moved.write_bytes(moved.read_bytes().replace(b"x264", b"y264"))
    os.utime(moved, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert extracts(moved)
    (own / first.file.name).write_bytes(first.file.read_bytes()[:-10])
    assert extracts() and not extracts()


def test_a_motion_file_opens_whole_and_a_newer_one_is_refused(clip, store, tmp_path):
    motion, path = torchmes.extract(clip, store=store), tmp_path / "m.safetensors"
    torchmes.save_motion(motion, path)
    loaded = torchmes.load_motion(path)
    assert (loaded.video, loaded.settings, loaded.lags, loaded.fps) == ("clip", motion.settings, (7, 18), 30)
    torch.testing.assert_close(loaded.tensors(), motion.tensors(), atol=0, rtol=0)
    torchmes.save_motion(replace(motion, person=2), path)
    assert loaded.person is None and torchmes.load_motion(path).person == 2
    with safe_open(path, "pt") as file:
        newer = {name: text.replace('"version": 2', '"version": 3') for name, text in file.metadata().items()}
    save_file(load_file(path), tmp_path / "newer.safetensors", newer)
    with pytest.raises(InputError, match="motion format 3; upgrade"):
        torchmes.load_motion(tmp_path / "newer.safetensors")


def test_a_full_disk_leaves_nothing_half_written_and_a_rerun_resumes(clip, store, tmp_path):
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    torchmes.extract(clip, store=store)  # compiles the kernels while their cache can be written
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, usual[1]))
    try:
        result = run("spot", clip, "--out", tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    assert result.status == 1 and "cannot be written" in result.err and "File too large" in result.err
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []
    assert run("spot", clip, "--out", tmp_path).status == 0
    assert (tmp_path / "events.csv").read_text().count("\n") == 1 + len(torchmes.spot(clip, store=store))


def test_folders_alike_but_for_their_pixels_have_their_own_keys(renderer, tmp_path):
    for name, frames in (("a", renderer.frames(CLIP)), ("b", renderer.frames(replace(CLIP, seed=1)))):
        (tmp_path / name).mkdir()
        for index, frame in zip(range(3), frames, strict=False):
            cv2.imwrite(str(tmp_path / name / f"{index}.bmp"), frame)
            os.utime(tmp_path / name / f"{index}.bmp", (0, 0))
    assert len({Store(tmp_path).path_for(tmp_path / name, Extraction(), fps=30, landmarks=None) for name in "ab"}) == 2


def test_a_new_setting_at_its_default_keeps_the_key(clip, tmp_path):
    @dataclass(frozen=True)
    class NextRelease(Extraction):
        sharpen: float = 0.5

    def key(settings):
        return Store(tmp_path).path_for(clip, settings, fps=None, landmarks=None)

    assert key(NextRelease()) == key(Extraction()) == key(Extraction(analysis_hz=30.0))
    assert key(NextRelease(face=2)) == key(Extraction(face=2))
    others = [NextRelease(sharpen=1), Extraction(face=1), Extraction(face=2), Extraction(face="all")]
    assert len({key(Extraction()), *map(key, others)}) == 5
