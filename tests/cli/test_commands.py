import json
import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest
import torch

import torchmes
from torchmes.corpus.script import Script
from torchmes.io.encode import write_video

from tests.support import run

HEADER = "video,kind,onset,apex,offset,onset_s,offset_s,score,regions"


def test_the_command_writes_what_the_api_returns(clip, store, tmp_path):
    result = run("spot", clip, "--out", tmp_path, "--store", store)
    assert result.status == 0 and "brows up" in result.out and "1 micro, 1 macro" in result.out
    assert (tmp_path / "events.csv").read_text().startswith(HEADER)
    written = pd.read_csv(tmp_path / "events.csv", keep_default_na=False)
    pd.testing.assert_frame_equal(written, torchmes.spot(clip, store=store).table)
    assert (tmp_path / "speech.csv").read_text() == "video,onset,offset,onset_s,offset_s,face\n"
    record = json.loads((tmp_path / "run.json").read_text())
    assert (record["format"], record["torchmes"], record["settings"]["extraction"]["flow"]) == (
        2,
        torchmes.__version__,
        "tvl1",
    )


def test_nothing_found_is_a_header_and_status_0(renderer, tmp_path):
    video = write_video(tmp_path / "still.mp4", renderer.frames(Script(0.7)), 30)
    result = run("spot", video, "--out", tmp_path, "--export", "elan", "--export", "curves", "--export", "megc")
    assert result.status == 0 and (tmp_path / "events.csv").read_text().count("\n") == 1


def test_demo_finds_what_it_scripted(tmp_path):
    result = run("demo", "--out", tmp_path)
    assert result.status == 0 and "missed" not in result.out and "nothing" not in result.out
    assert len(pd.read_csv(tmp_path / "events.csv")) == 6 and (tmp_path / "report.html").exists()


def test_odd_names_stay_text_everywhere(clip, store, tmp_path):
    torchmes.extract(clip, store=store)
    names = ["=1+1", "-ünï côde #1 ?%d", "<img src=x onerror=alert(1)>", "concat:a|b", "x" * 250, "new\nline"]
    for name in names:
        shutil.copy2(clip, tmp_path / f"{name}.mp4")
    shutil.copy2(clip, os.fsencode(tmp_path) + b"/latin\xe9.mp4")
    out = tmp_path / "out"
    result = run("spot", tmp_path, "--out", out, "--store", store, "--export", "elan", "--export", "curves")
    assert result.status == 0, result.err
    assert "\n'=1+1," in (out / "events.csv").read_text() and "<img src=x" not in (out / "report.html").read_text()
    assert set(names) < set(torchmes.read_labels(out / "events.csv").table.video)
    assert len(list((out / "elan").iterdir())) == len(list((out / "curves").iterdir())) == 7


def test_a_failed_run_leaves_earlier_results_alone(clip, store, tmp_path):
    run("spot", clip, "--out", tmp_path, "--store", store)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    result = run("spot", tmp_path / "gone.mp4", "--out", tmp_path)
    assert (result.status, result.err) == (1, f"error: {tmp_path / 'gone.mp4'}: no such file or folder\n")
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--preset", "best"], "preset 'best' is not one of default, paper"),
        (["--flow", "farneback"], "extraction.flow is 'farneback'"),
        (["--sensitivity", "-1"], "default.sensitivity is -1"),
        (["--sensitivity", "2", "--preset", "paper"], "belongs to the default spotter"),
        (["--set", "paper.micro.tmax=3"], "there is no setting paper.micro.tmax"),
        (["--set", "oops"], "expected NAME=VALUE"),
        (["--config", "absent.yaml"], "absent.yaml: cannot be read"),
        (["--device", f"cuda:{torch.cuda.device_count()}"], "was asked for, but torch sees"),
        (["--fps", "0"], "must be above 0"),
        (["--fps", "1000"], "outside the supported 12 to 240"),
        (["--weights", "absent"], "is missing"),
        (["--out", "/dev/null/out"], "cannot be written"),
    ],
)
def test_a_bad_option_gives_one_line(clip, tmp_path, options, cause):
    result = run("spot", clip, "--out", tmp_path, *options)
    assert result.status == 1 and cause in result.err and result.err.count("\n") == 1


def test_a_config_changes_a_preset_and_options_change_the_config(tmp_path):
    (tmp_path / "c.yaml").write_text("preset: samm-lv\npaper: {micro: {max_ddeg: 99}}\nextraction.flow: opencv\n")
    settings = torchmes.load_settings(config=tmp_path / "c.yaml", flow="tvl1-reference")
    assert (settings.paper.micro.max_ddeg, settings.paper.micro.max_region_ddeg, settings.extraction.flow) == (
        99,
        51,
        "tvl1-reference",
    )


@pytest.mark.parametrize("flow", ["opencv", "tvl1-reference"])
def test_other_flows_measure_the_same_movement(renderer, tmp_path, flow):
    video = write_video(tmp_path / "a.mp4", renderer.frames(Script(0.3, nods_s=(0,)), 20), 20)
    options = {"settings": {"extraction.macro_lag_s": None, "extraction.alignment": "none"}}
    ours, other = (torchmes.extract(video, flow=name, **options).head[-1, 0, 0] for name in ("tvl1", flow))
    assert ours.norm() > 0.02 and (ours - other).norm() < 0.1 * ours.norm()


def python(code):
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_help_imports_nothing_heavy():
    assert (
        python("import sys, torchmes.cli; print(sys.modules.keys() & {'torch', 'numpy', 'pandas', 'flask'})")
        == "set()\n"
    )


def test_bench_times_the_kernels_without_the_video_libraries_or_triton():
    hidden = "import sys; sys.modules.update(dict.fromkeys(['av', 'cv2', 'pixelmatch', 'triton']))"
    out = python(f"{hidden}; import torchmes.cli; torchmes.cli.app('bench --only kernels --only video'.split())")
    assert out.count("agrees") == 4 and "pairs/s" in out and out.count("skipped") == 4
