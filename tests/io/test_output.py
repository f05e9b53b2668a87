"""`OutputFolder` never loses what a user made."""

import errno
import json
import os
import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from torchmes.errors import OutputError
from torchmes.io import moves
from torchmes.io.files import write_text
from torchmes.io.output import OutputFolder

NAMES = ["events.csv", "elan/a.eaf", "report/a.html"]


def write(path, files, command="spot", **options):
    with OutputFolder(path, command, **options) as folder:
        for name, text in files.items():
            write_text(folder / name, text)
        folder.commit({}, outdates=["report/*", "scores.csv"])
    return folder.log.notes


def contents(path):
    return {one.relative_to(path).as_posix(): one.read_text() for one in path.rglob("*") if one.is_file()}


@given(st.lists(st.tuples(st.booleans(), st.sets(st.sampled_from(NAMES), min_size=1)), max_size=7))
def test_no_order_of_runs_and_edits_loses_an_edit(tmp_path_factory, steps):
    path, edits = tmp_path_factory.mktemp("out"), set()
    for step, (is_run, names) in enumerate(steps):
        if is_run:
            write(path, dict.fromkeys(names, f"run {step}"))
            assert all(contents(path)[name] == f"run {step}" for name in names)
        else:
            for name in names:
                edits.discard(contents(path).get(name))  # the user's own doing
                write_text(path / name, f"edit {step} of {name}")
                edits.add(f"edit {step} of {name}")
        assert edits <= set(contents(path).values())
    assert all(text in edits for name, text in contents(path).items() if ".edited-" in name)


def test_a_kept_file_is_noted_and_one_that_is_not_in_the_way_stays(tmp_path):
    write(tmp_path, {"events.csv": "1", "scores.csv": "1", "report/a.html": "1"})
    for name in ("events.csv", "scores.csv"):
        (tmp_path / name).write_text("mine")
    note, outdated = write(tmp_path, {"events.csv": "2"})
    assert "scores.csv: from an earlier run" in outdated
    (kept,) = tmp_path.glob("events.edited-*.csv")
    assert kept.name in note and kept.read_text() == (tmp_path / "scores.csv").read_text() == "mine"
    assert not (tmp_path / "report").exists()


def test_another_commands_files_are_not_ours(tmp_path):
    write(tmp_path, {"scores.csv": "of intensity"}, "intensity")
    write(tmp_path, {"events.csv": "1"})
    records = {json.loads(path.read_text())["command"] for path in tmp_path.glob("run*.json")}
    assert (tmp_path / "scores.csv").read_text() == "of intensity" and records == {"intensity", "spot"}


@pytest.mark.parametrize("link", [os.link, os.symlink, None])
def test_an_input_is_never_replaced_under_any_name(tmp_path, link):
    write(tmp_path, {"events.csv": "1"})
    source = tmp_path / ("labels.csv" if link else "events.csv")
    if link:
        link(tmp_path / "events.csv", source)
    before = contents(tmp_path)
    with pytest.raises(OutputError, match=r"events\.csv: is an input"):
        write(tmp_path, {"other.csv": "2", "events.csv": "2"}, inputs=[source])
    assert contents(tmp_path) == before


@pytest.mark.parametrize("failing", range(8))
def test_files_change_together_or_not_at_all(tmp_path, monkeypatch, failing):
    write(tmp_path, dict.fromkeys(NAMES, "1"))
    before, move, calls = contents(tmp_path), shutil.move, []

    def flaky(source, target):
        calls.append(source)
        if len(calls) == failing + 1:
            raise OSError(errno.ENOSPC, "No space left on device")
        move(source, target)

    monkeypatch.setattr(moves.shutil, "move", flaky)
    with pytest.raises(OutputError, match="No space left"):
        write(tmp_path, dict.fromkeys(NAMES, "2"))
    assert contents(tmp_path) == before


def test_the_next_run_completes_one_that_was_killed_midway(tmp_path):
    write(tmp_path, dict.fromkeys(NAMES, "1"))
    killed = f"""
import itertools, os, pathlib, shutil
from torchmes.io.files import write_text
from torchmes.io.output import OutputFolder
move, calls = shutil.move, itertools.count()
shutil.move = lambda *paths: os._exit(9) if next(calls) == 5 else move(*paths)
with OutputFolder(pathlib.Path({str(tmp_path)!r}), "spot") as folder:
    for name in {NAMES}:
        write_text(folder / name, "2")
    folder.commit(None)
"""
    assert subprocess.run([sys.executable, "-c", killed]).returncode == 9
    with OutputFolder(tmp_path, "spot"):
        pass
    assert [contents(tmp_path)[name] for name in NAMES] == ["2"] * 3 and not list(tmp_path.glob(".partial*"))


def test_in_a_released_folder_pages_are_ours_and_tables_are_kept(tmp_path):
    released = {
        "run.json": json.dumps({"format": 1, "torchmes": "0.1.0", "command": "spot"}),
        "report/old.html": '<meta name="generator" content="torchmes 0.1.0">',
        f"report/clips/{'a' * 32}.jpg": "a face",
        "report/notes.html": "mine",
        "events.csv": "old",
        "unusable.csv": "same",
    }
    for name, text in released.items():
        write_text(tmp_path / name, text)
    write(tmp_path, {"events.csv": "new", "unusable.csv": "same"})
    assert [path.read_text() for path in tmp_path.rglob("*.edited-*")] == ["old"]
    assert [path.name for path in (tmp_path / "report").iterdir()] == ["notes.html"]
