"""Which devices, cores and memory a run gets, on made-up machines."""

import os
import warnings

import pytest
import torch

from torchmes.devices import DeviceNote, cgroups, devices, usable_cores, usable_memory
from torchmes.errors import SettingsError

from tests.support import run

GB = 2**30


@pytest.mark.parametrize(
    ("files", "cores", "memory_gb"),
    [
        ({}, 64, 256),
        ({"": "0::/", "cpu.max": "250000 100000", "memory.max": 4 * GB}, 3, 4),
        ({"": "0::/", "cpu.max": "max 100000", "memory.max": "max", "memory.high": "max"}, 64, 256),
        ({"": "0::/", "cpu.max": "10000 100000", "memory.max": 8 * GB, "memory.high": 6 * GB}, 1, 6),
        # A batch job's limits lie on a group above its task's.
        ({"": "0::/job/task", "job/cpu.max": "400000 50000", "job/task/cpu.max": "max 100000"}, 8, 256),
        ({"": "0::/job/task", "job/memory.max": 2 * GB, "job/task/memory.max": 9 * GB, "other/memory.max": GB}, 64, 2),
        # Under version 1, a container is told its group's name on the host, and sees that group at the top.
        (
            {
                "": "4:memory:/docker/ab\n2:cpu,cpuacct:/docker/ab\n1:name=systemd:/\n0::/",
                "cpu/cpu.cfs_quota_us": 200000,
                "cpu/cpu.cfs_period_us": 100000,
                "memory/memory.limit_in_bytes": 3 * GB,
            },
            2,
            3,
        ),
        (
            {
                "": "4:memory:/\n2:cpu:/",
                "cpu/cpu.cfs_quota_us": -1,
                "cpu/cpu.cfs_period_us": 100000,
                "memory/memory.limit_in_bytes": 9223372036854771712,
            },
            64,
            256,
        ),
    ],
)
def test_a_containers_limits_are_respected(files, cores, memory_gb, tmp_path, monkeypatch):
    for name, content in files.items():
        path = tmp_path / (f"sys/fs/cgroup/{name}" if name else "proc/self/cgroup")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{content}\n")
    monkeypatch.setattr(cgroups, "ROOT", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(os, "sysconf", {"SC_PHYS_PAGES": 256, "SC_PAGE_SIZE": GB}.get)
    assert (usable_cores(), usable_memory()) == (cores, memory_gb * GB)


@pytest.fixture
def unseen_gpu(tmp_path, monkeypatch):
    """The driver lists a card, and torch finds none."""
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'NVIDIA A100-SXM4-40GB, 535.104.05'\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.version, "cuda", "13.0")


@pytest.mark.parametrize(("built_for", "cause"), [("13.0", "CUDA 13.0.*driver 535.104.05"), (None, "without CUDA")])
def test_a_gpu_that_torch_cannot_use_is_named_with_the_cause(unseen_gpu, monkeypatch, built_for, cause):
    monkeypatch.setattr(torch.version, "cuda", built_for)
    with pytest.warns(DeviceNote, match=f"running on the CPU.*A100.*{cause}"):
        assert devices("auto") == [torch.device("cpu")]
    with pytest.raises(SettingsError, match=f"sees 0 CUDA device.*{cause}"):
        devices("cuda:0")


def test_the_command_prints_that_as_one_note(unseen_gpu, tmp_path):
    (tmp_path / "empty.mp4").touch()
    result = run("spot", tmp_path / "empty.mp4", "--out", tmp_path / "out")
    assert result.err.count("note: running on the CPU: this machine has a GPU") == 1


def test_no_note_where_the_cpu_was_chosen_or_there_is_no_gpu(unseen_gpu, monkeypatch, tmp_path):
    with warnings.catch_warnings(action="error"):
        devices("cpu")
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
        devices("auto")
        monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
        (tmp_path / "nvidia-smi").unlink()
        assert devices("auto") == [torch.device("cpu")]


@pytest.fixture
def two_gpus(monkeypatch):
    """Torch counts two cards. The list that it gives grows by each device whose solvers are loaded."""
    loaded = []
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr("torchmes.devices.load_solvers", loaded.append)
    return loaded


def test_gpus_come_with_their_solvers_loaded(two_gpus):
    first, second = torch.device("cuda:0"), torch.device("cuda:1")
    assert devices("auto") == devices("cuda") == [first, second] and devices(second) == [second]
    assert two_gpus == [first, first, second]
    for name, message in (("cuda:2", "sees 2 CUDA device"), ("gpu", "not one of auto")):
        with pytest.raises(SettingsError, match=message):
            devices(name)


def test_a_card_too_old_for_this_torch_leaves_the_cpu_with_a_note(two_gpus, monkeypatch):
    def fail(device):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nMore advice")

    monkeypatch.setattr("torchmes.devices.load_solvers", fail)
    with pytest.warns(DeviceNote, match=r"cannot compute on cuda:0 \(CUDA error: no kernel image .* device\)$"):
        assert devices("auto") == [torch.device("cpu")]
    with pytest.raises(SettingsError, match="no kernel image"):
        devices("cuda")
