"""The commands on video keep what users made."""

import resource
import shutil
import unicodedata

import pandas as pd
import pytest

from tests.support import CLIP, run


@pytest.fixture
def spot(clip, store, tmp_path):
    return lambda *options: run("spot", clip, "--store", store, "--out", tmp_path, *options)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_edits_outlive_any_later_runs(spot, tmp_path):
    spot("--no-report", "--export", "elan")
    for name in ("elan/clip.eaf", "events.csv", "scores.csv"):
        (tmp_path / name).write_text(f"my {name}")
    assert "events.edited-" in spot("--no-report").err
    assert "clip.edited-" in spot("--no-report", "--export", "elan").err
    kept = sorted(path.read_text() for path in tmp_path.rglob("*.edited-*"))
    assert kept == ["my elan/clip.eaf", "my events.csv"] and (tmp_path / "scores.csv").read_text() == "my scores.csv"
    assert len(pd.read_csv(tmp_path / "events.csv")) == 2


def test_labels_are_not_replaced(spot, tmp_path):
    spot("--no-report")
    before = contents(tmp_path)
    result = spot("--labels", tmp_path / "events.csv", "--sensitivity", 0.1)
    assert result.status == 1 and "events.csv: is an input" in result.err and contents(tmp_path) == before


def test_a_write_that_fails_changes_nothing_and_no_report_leaves_no_faces(spot, tmp_path):
    spot("--sensitivity", 0.3)
    before, limits = contents(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))
    try:
        result = spot()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert result.status == 1 and "cannot be written" in result.err and ".partial" not in result.err
    assert contents(tmp_path) == before and list(tmp_path.rglob("*.jpg"))
    spot("--no-report")
    assert not [*tmp_path.rglob("*.jpg"), *tmp_path.rglob("*.html")]


def test_a_run_into_its_input_folder_does_not_read_its_own_output(clip, store, tmp_path):
    shutil.copy2(clip, tmp_path)
    for _ in range(2):
        result = run("spot", tmp_path, "--store", store, "--out", tmp_path, "--export", "curves")
        assert result.status == 0 and "in 1 recording" in result.out and not result.err


@pytest.mark.parametrize("stem", [unicodedata.normalize("NFD", "Zoë"), "Zoë "])
def test_a_name_as_macos_or_a_slip_leaves_it_finds_its_labels(clip, store, tmp_path, stem):
    shutil.copy2(clip, tmp_path / f"{stem}.mp4")
    CLIP.labels("Zoë", 30).to_csv(tmp_path / "labels.csv")
    run("spot", tmp_path, "--store", store, "--out", tmp_path / "out", "--no-report")
    assert set(pd.read_csv(tmp_path / "out/scores.csv").f1) == {1}
