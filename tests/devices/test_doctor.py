import getpass
import sys
from pathlib import Path

import pytest

from torchmes import __version__
from torchmes.bench import agreement, doctor

from tests.support import run


def lines_of(result, level):
    return [" ".join(line.split()[1:]) for line in result.out.splitlines() if line.startswith(level)]


def test_a_working_install_passes_and_leaves_nothing_behind(device, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = run("doctor", "--device", device)
    assert result.status == 0 and result.out.endswith("Everything works.\n"), result.out
    assert __version__ in result.out and "torch 2." in result.out and result.out.count("agrees") == 4
    assert "demo found 2 of 2 scripted expressions, and 0 false" in lines_of(result, "ok")
    assert "/" not in result.out and not list(tmp_path.iterdir())


def test_each_fault_is_named_and_the_other_checks_go_on(tmp_path, monkeypatch):
    (weights := tmp_path / "ann lee" / "models").mkdir(parents=True)
    monkeypatch.setitem(sys.modules, "safetensors", None)
    monkeypatch.setattr(doctor, "_demo", lambda *_: (weights / "face.tflite").read_bytes())
    monkeypatch.setattr(agreement, "even_light", lambda crops, kernels=True: crops / (250 + kernels))
    result = run("doctor", "--device", "cpu")
    library, kernel, demo = lines_of(result, "FAILED")
    assert result.status == 1 and "3 check(s) failed" in result.out and result.out.count("agrees") == 3
    assert library.startswith("libraries safetensors cannot be imported")
    assert kernel.startswith("light kernel a kernel differs from plain torch by 4.0e-03")
    assert "FileNotFoundError" in demo and "'.../face.tflite'" in demo and "ann" not in demo


def test_a_missing_device_is_a_finding():
    result = run("doctor", "--device", "cuda:99")
    assert result.status == 1 and "'cuda:99' was asked for" in lines_of(result, "FAILED")[0]


@pytest.mark.parametrize(
    "text",
    [
        f"cannot write to {Path.home()}",
        f"{Path.home()}/study/a.mp4: is damaged",
        r"C:\Users\ann\study\a.mp4: is damaged",
        "pip said: HTTPSConnectionPool(host='pypi.ann.org', port=443) at https://ann:word@pypi.ann.org/simple/",
    ],
)
def test_errors_lose_their_folders_users_and_hosts(text):
    cleaned = doctor.without_private(text)
    assert not any(word in cleaned.replace("cannot", "") for word in ("ann", "study", getpass.getuser()))
    assert cleaned.endswith("a.mp4: is damaged") == ("damaged" in text)
