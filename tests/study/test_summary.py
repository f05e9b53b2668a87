import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import torchmes
from torchmes.study.summary import seconds_covered

from tests.support import made_up_events, run

TRIALS = """Trials of January

Video;Start_s;End_s;Window;Condition;Subject
clip.mp4;0;1,5;=a;calm;007
clip;1,5;4;b;fun;007
"""


def write_run(folder, events, **facts):
    folder.mkdir(exist_ok=True)
    for name, table in (("events", events.table), ("unusable", events.unusable), ("speech", events.speech)):
        table.to_csv(folder / f"{name}.csv", index=False)
    inputs = {video: {"path": f"{video}.mp4", "fps": 30, "frames": 120} | facts for video in ("clip", "quiet")}
    record = {"format": 2, "torchmes": "x", "command": "spot", "inputs": inputs, "failures": {"broken": "no face"}}
    (folder / "run.json").write_text(json.dumps(record))
    return folder


@pytest.fixture
def summarize(tmp_path):
    def summarize(windows=None, *options, results=None):
        if windows:
            (tmp_path / "trials.csv").write_text(windows)
            options = (*options, "--windows", tmp_path / "trials.csv")
        results = results or write_run(tmp_path / "results", made_up_events())
        result = run("summarize", results, "--out", tmp_path / "table.csv", *options)
        result.table = None if result.status else pd.read_csv(tmp_path / "table.csv", dtype={"subject": str})
        return result

    return summarize


def test_whole_videos_have_rows_for_zero(summarize):
    result = summarize()
    assert list(result.table)[:6] == ["video", "window", "kind", "count", "usable_s", "per_minute"]
    assert result.table["count"].tolist() == [3, 2, 0, 0] and "broken" in result.err
    assert result.table.per_minute.tolist() == pytest.approx([3 * 60 / 3.9, 2 * 60 / 3.9, 0, 0], abs=0.01)


def test_windows_as_a_spreadsheet_saves_them(summarize, tmp_path):
    table = summarize(TRIALS).table
    assert table[["window", "kind", "count", "Condition", "subject"]].to_numpy().tolist() == [
        ["'=a", "micro", 1, "calm", "007"],
        ["'=a", "macro", 0, "calm", "007"],
        ["b", "micro", 2, "fun", "007"],
        ["b", "macro", 2, "fun", "007"],
    ]
    frames = (table[["usable_s", "upper_usable_s", "lower_usable_s", "speaking_s"]] * 30).round(1)
    assert frames[::2].to_numpy().tolist() == [[45, 45, 14, 0], [72, 57, 72, 46]]
    assert (table.total_duration_s * 30).round(1).tolist() == [13, 0, 19, 86]
    assert table[["AU1", "AU5", "AU12", "AU14"]].to_numpy().tolist() == [
        [0, 1, 0, 0],
        [0] * 4,
        [0, 0, 0, 1],
        [1, 0, 1, 0],
    ]
    assert (tmp_path / "table.png").read_bytes().startswith(b"\x89PNG")


def test_an_event_is_in_one_of_two_windows_that_meet_at_its_apex(summarize):
    table = summarize("video,start_s,end_s\nclip,0,2\nclip,2,3\nclip,3.3334,3.43").table.query("kind == 'macro'")
    assert table["count"].tolist() == [0, 2, 0] and table.window.tolist() == [1, 2, 3]
    assert table.usable_s.iloc[2] == 0 and np.isnan(table.per_minute.iloc[2])


def test_faces_that_were_followed_side_by_side_get_their_own_rows(summarize, tmp_path):
    results = write_run(tmp_path / "pair", made_up_events(), motions={"1": "", "2": ""})
    windows = "video,start_s,end_s,face,subject\nclip,0,4,1,ana\nclip,0,4,2,ben\nquiet,0,4,,\n"
    table = summarize(windows, results=results).table.query("kind == 'micro'").fillna({"subject": ""})
    expected = [[1, "ana", 2, 4], [2, "ben", 1, 3.9], [1, "", 0, 4], [2, "", 0, 4]]
    assert table[["face", "subject", "count", "usable_s"]].round(2).to_numpy().tolist() == expected


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("clip,1,9,", "line 2: the window ends at 9 s, past the end of clip, which lasts 4.00 s"),
        ("clap,1,2,", "line 2: the run has no video 'clap'"),
        ("clip,2,1,", "is not after start_s"),
        ("clip,,1,", "is not a number of seconds"),
        ("clip,0:01,2,", "is not a number"),
        ("broken,0,1,", "only videos that could not be analysed"),
        ("clip,0,1,3", "its column 'count'"),
    ],
)
def test_a_bad_window_is_named(summarize, tmp_path, row, cause):
    result = summarize(f"video,start_s,end_s,count\n{row}")
    assert result.status == 1 and "trials.csv" in result.err and cause in result.err
    assert not (tmp_path / "table.csv").exists()


def test_the_runs_own_tables_are_not_replaced(tmp_path):
    write_run(tmp_path, made_up_events())
    assert "is an input" in run("summarize", tmp_path, "--out", tmp_path / "events.csv").err


@given(st.lists(st.tuples(st.integers(0, 50), st.integers(0, 9))), st.integers(0, 50), st.integers(1, 20))
def test_covered_seconds_equal_a_count_of_frames(stretches, start, length):
    table = pd.DataFrame([(first, first + more) for first, more in stretches], columns=["onset_s", "offset_s"])
    frames = {frame for first, more in stretches for frame in range(first, first + more + 1)}
    covered = seconds_covered(table, 1, np.array([start]), np.array([start + length]))
    assert covered == pytest.approx([len(frames & set(range(start, start + length)))])


def test_an_excluded_stretch_has_no_events_and_no_usable_time(summarize, clip, store, tmp_path):
    (breaks := tmp_path / "breaks.csv").write_text("video,start_s,end_s\nclip.mp4,0,1.5\n")
    assert (
        run("spot", clip, "--exclude", breaks, "--store", store, "--no-report", "--out", tmp_path / "run").status == 0
    )
    table = summarize(results=tmp_path / "run").table
    assert table["count"].tolist() == [0, 1] and table.usable_s.tolist() == pytest.approx([2.5, 2.5], abs=1e-3)
    events = torchmes.spot(torchmes.extract(clip, store=store), exclude=breaks)
    assert list(events.table.kind) == ["macro"] and list(events.unusable.reason) == ["excluded"]
    breaks.write_text("video,start_s,end_s\nclap,0,1.5\n")
    assert "none of the inputs" in run("spot", clip, "--exclude", breaks, "--out", tmp_path / "other").err


def test_each_face_gets_its_own_subject(summarize, tmp_path):
    results = write_run(tmp_path / "pair", made_up_events(), motions={1: "", 2: ""}, face_subjects={1: "ann"})
    (tmp_path / "who.csv").write_text("video,face,subject\nclip,2,bob\n")
    table = summarize(None, "--subjects", tmp_path / "who.csv", results=results).table
    assert table.subject.fillna("").tolist()[::2] == ["ann", "bob", "ann", ""]

    (tmp_path / "who.csv").write_text("video,subject\nclip,bob\n")
    assert "add a column face" in summarize(None, "--subjects", tmp_path / "who.csv", results=results).err


def test_a_window_before_a_folders_first_frame_is_refused(summarize, tmp_path):
    results = write_run(tmp_path / "from_img46", made_up_events(), span_s=[1.5, 4])
    result = summarize("video,start_s,end_s\nclip,0,2.5\n", results=results)
    assert result.status == 1 and "before the first frame of clip, at 1.50 s" in result.err


def test_a_covariate_with_decimal_commas_is_a_number(summarize):
    table = summarize("video;start_s;end_s;rating;seen\nclip;0;1,5;-4,5;-1+2\nclip;2;3;;1,2\n").table
    assert table.rating.fillna(0).tolist() == [-4.5, -4.5, 0, 0] and table.seen.tolist()[::2] == ["'-1+2", "1,2"]


def test_no_row_of_an_edited_events_table_is_dropped(summarize, tmp_path):
    results = write_run(tmp_path / "edited", made_up_events())
    text = (results / "events.csv").read_text()
    (results / "events.csv").write_text(text.replace("micro,", "Micro,"))
    assert summarize(results=results).table["count"].tolist() == [3, 2, 0, 0]
    for old, new, cause in (("micro,", "mikro,", "neither micro nor macro"), ("clip", "clpi", "not one of the run's")):
        (results / "events.csv").write_text(text.replace(old, new, 1))
        assert cause in summarize(results=results).err
