import errno
import os
import shutil
from pathlib import Path

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from support import run

import torchmes
from torchmes.errors import InputError
from torchmes.motion.measure import Measurer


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
    with safe_open(path, "pt") as file:
        newer = {name: text.replace('"version": 1', '"version": 2') for name, text in file.metadata().items()}
    save_file(load_file(path), tmp_path / "newer.safetensors", newer)
    with pytest.raises(InputError, match="motion format 2; upgrade"):
        torchmes.load_motion(tmp_path / "newer.safetensors")


def test_a_full_disk_leaves_nothing_half_written_and_a_rerun_resumes(clip, store, tmp_path, monkeypatch):
    def full(path, content):
        with path.open("wb") as file:
            file.write(content[:100])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", full)
        result = run("spot", clip, "--out", tmp_path)
    assert result.status == 1 and "No space left on device" in result.err
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []
    assert run("spot", clip, "--out", tmp_path).status == 0
    assert (tmp_path / "events.csv").read_text().count("\n") == 1 + len(torchmes.spot(clip, store=store))
