"""Real processes: workers, ranks, two runs on one store, kills and Ctrl-C."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time

import pytest
import torch

import torchmes
from torchmes.extraction.worker import CropWorker

from tests.support import run


@pytest.fixture(scope="module")
def corpus(clip, tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    for number in range(4):
        os.utime(shutil.copy(clip, folder / f"v{number}.mp4"), (number, number))
    return folder


@pytest.fixture(scope="module")
def expected(corpus, tmp_path_factory):
    out = tmp_path_factory.mktemp("single")
    assert run("spot", corpus, "--out", out, "--no-report").status == 0
    assert (out / "events.csv").read_text().count("\n") == 9
    return (out / "events.csv").read_text()


def start(corpus, out, *options, **environment):
    command = [sys.executable, "-m", "torchmes", "spot", corpus, "--out", out, "--no-report", *options]
    environment = os.environ | {name: str(value) for name, value in environment.items()}
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def stored(store):
    return list(store.glob("[0-9a-f]*.safetensors"))


def wait_for_first_video(store):
    deadline = time.monotonic() + 120
    while not stored(store):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def finish(process):
    out, err = process.communicate(timeout=180)
    return process.returncode, out, err


def test_workers_give_the_same_result_and_a_crash_fails_one_video(corpus, expected, tmp_path, monkeypatch):
    chunks, crashed = CropWorker.chunks, []

    def crashing(self, recording, *rest):
        if recording.name == "v1" and not crashed:
            crashed.append(self._process.kill())
        return chunks(self, recording, *rest)

    monkeypatch.setattr(CropWorker, "chunks", crashing)
    (tmp_path / "bad.mp4").write_text("no video")
    result = run("spot", corpus, tmp_path / "bad.mp4", "--out", tmp_path, "--workers", 1, "--no-report")
    assert result.status == 3 and "v1.mp4: its worker crashed" in result.err and "bad.mp4: is damaged" in result.err
    assert len(stored(tmp_path / "motion")) == 3
    by_worker, in_process = torchmes.load_motion(stored(tmp_path / "motion")[0]), torchmes.extract(corpus / "v0.mp4")
    torch.testing.assert_close(by_worker.tensors(), in_process.tensors())
    assert run("spot", corpus, "--out", tmp_path, "--no-report").status == 0
    assert (tmp_path / "events.csv").read_text() == expected


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_resumes(corpus, expected, tmp_path, stop):
    process = start(corpus, tmp_path)
    wait_for_first_video(tmp_path / "motion")
    process.send_signal(stop)
    status, _, err = finish(process)
    assert status != 0 and "Traceback" not in err and not (tmp_path / "events.csv").exists()
    kept = {path: path.stat().st_mtime_ns for path in stored(tmp_path / "motion")}
    assert run("spot", corpus, "--out", tmp_path, "--no-report").status == 0
    assert (tmp_path / "events.csv").read_text() == expected
    assert kept == {path: path.stat().st_mtime_ns for path in kept}


def test_two_runs_share_a_store(corpus, expected, tmp_path):
    processes = [start(corpus, tmp_path / name, "--store", tmp_path / "store") for name in "ab"]
    assert [finish(process)[0] for process in processes] == [0, 0]
    assert [(tmp_path / name / "events.csv").read_text() for name in "ab"] == [expected] * 2
    assert len(list((tmp_path / "store").iterdir())) == 4


@pytest.mark.parametrize("launcher", ["torchrun", "slurm"])
def test_two_ranks_equal_one_process_even_if_one_is_killed(corpus, expected, tmp_path, launcher):
    pytest.importorskip("lightning")
    with socket.create_server(("127.0.0.1", 0)) as free:
        shared = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": free.getsockname()[1], "GLOO_SOCKET_IFNAME": "lo"}

    def variables(rank):
        if launcher == "torchrun":
            return {
                "RANK": rank,
                "LOCAL_RANK": rank,
                "GROUP_RANK": 0,
                "WORLD_SIZE": 2,
                "LOCAL_WORLD_SIZE": 2,
                "TORCHELASTIC_RUN_ID": 1,
            }
        return {
            "SLURM_PROCID": rank,
            "SLURM_LOCALID": rank,
            "SLURM_NODEID": 0,
            "SLURM_NTASKS": 2,
            "SLURM_STEP_NUM_TASKS": 2,
            "SLURM_NTASKS_PER_NODE": 2,
        }

    ranks = [start(corpus, tmp_path, **shared, **variables(rank)) for rank in range(2)]
    if launcher == "slurm":
        wait_for_first_video(tmp_path / "motion")
        ranks[1].kill()
    (status, out, err), (other_status, other_out, _) = map(finish, ranks)
    assert status == 0, err
    assert (
        other_status == (-signal.SIGKILL if launcher == "slurm" else 0) and other_out == "" and "4 recording(s)" in out
    )
    assert (tmp_path / "events.csv").read_text() == expected
