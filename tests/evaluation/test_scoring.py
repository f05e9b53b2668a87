import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from torchmes.evaluation.breakdown import breakdown
from torchmes.evaluation.matching import one_to_one
from torchmes.evaluation.paired import paired_differences
from torchmes.evaluation.picking import pick
from torchmes.evaluation.scoring import metrics, score

from tests.support import run

rows = st.lists(
    st.tuples(st.sampled_from("ab"), st.sampled_from(["micro", "macro"]), st.integers(0, 8), st.integers(2, 8)),
    max_size=16,
)


def table(*intervals):
    return pd.DataFrame(intervals, columns=["video", "kind", "onset", "offset"])


@given(rows, rows)
def test_default_protocol_equals_an_optimal_assignment(found, truth):
    found, truth = (
        [(video, kind, start, start + length) for video, kind, start, length in part] for part in (found, truth)
    )

    def hits(a, b):
        first, second = set(range(a[2], a[3] + 1)), set(range(b[2], b[3] + 1))
        return a[:2] == b[:2] and 2 * len(first & second) >= len(first | second)

    matrix = np.array([[hits(a, b) for b in truth] for a in found]).reshape(len(found), len(truth))
    tp, ours = matrix[linear_sum_assignment(matrix, maximize=True)].sum(), score(table(*found), table(*truth))["all"]
    assert (ours["tp"], ours["fp"], ours["fn"]) == (tp, len(found) - tp, len(truth) - tp)


@pytest.mark.parametrize(
    ("protocol", "total", "found", "tp", "fp", "f1"),
    [
        ("paper", 57, 20, 20, 76, 0.2614),
        ("paper", 300, 140, 152, 123, 0.5061),
        ("paper", 357, 160, 172, 199, 0.4558),
        ("paper", 343, 110, 111, 139, 0.3724),
        ("paper", 502, 157, 158, 261, 0.3419),
        ("paper", 255, 225, 225, 45, 0.8571),
        ("paper", 57, 32, 74, 2259, 0.0600),
        ("paper-table5", 159, 88, 319, 3938, 0.0399),
        ("paper-table5", 159, 50, 175, 838, 0.0853),
    ],
)
def test_the_papers_tables_4_and_5(protocol, total, found, tp, fp, f1):
    assert metrics(np.array([total, tp + fp, found, tp, found]), protocol)["f1"] == pytest.approx(f1, abs=1e-4)


@pytest.mark.parametrize(
    ("protocol", "counts"), [("default", (2, 1, 1)), ("paper", (3, 0, 0)), ("megc2020", (3, 1, 0))]
)
def test_protocols_differ_on_repeats_and_shared_predictions(protocol, counts):
    truth = table(("a", "micro", 0, 9), ("a", "micro", 2, 11), ("a", "micro", 50, 53))
    found = table(("a", "micro", 1, 10), ("a", "micro", 50, 57), ("a", "micro", 50, 57))
    ours = score(found, truth, protocol=protocol)["micro"]
    assert (ours["tp"], ours["fp"], ours["fn"]) == counts


def test_breakdown_counts_every_video_and_brackets_the_score():
    truth = table(*((video, "macro", 10, 40) for video in "abcd"))
    found = table(("a", "macro", 10, 40), ("b", "macro", 12, 40), ("e", "micro", 1, 5))
    subjects = dict(zip("abcdef", ["s1", "s1", "s2", "s3", "s4", "s5"], strict=True))
    scores = breakdown(found, truth, videos=["f"], subjects=subjects).set_index(["scope", "name", "kind"])
    overall = scores.loc["overall", "", "all"]
    assert (overall.tp, overall.fp, overall.fn) == (2, 1, 2) and overall.f1_low < overall.f1 < overall.f1_high
    assert scores.loc["subject", "s1", "macro"].f1 == 1 and scores.loc["video", "f", "all"].fp == 0


@pytest.mark.parametrize(
    ("owners", "has_interval"), [("12345", True), ("12344", False), ("", False), ("12345-", False)]
)
def test_an_interval_needs_five_subjects_and_no_unknown_one(owners, has_interval):
    videos = list("abcdef"[: max(len(owners), 5)])
    subjects = {video: owner for video, owner in zip(videos, owners, strict=False) if owner != "-"}
    truth = table(*((video, "macro", 10, 40) for video in videos))
    scores = breakdown(truth[:3], truth, subjects=subjects)
    assert scores.f1_low.notna().any() == has_interval
    assert set(scores.name[scores.scope == "subject"]) == set(subjects.values())
    assert scores.fn[2] == len(videos) - 3
    differences = paired_differences({"some": truth[:3], "all": truth}, truth, videos, subjects)
    assert differences.low.notna().any() == has_interval


def test_f1_of_nothing_is_blank_in_tables_and_0_in_json(tmp_path):
    truth = table(("a", "macro", 10, 40), ("b", "macro", 10, 40))
    scores = breakdown(truth[:1], truth, videos=["c"]).set_index(["scope", "name", "kind"]).f1
    np.testing.assert_array_equal(scores["overall"], [np.nan, 0.6667, 0.6667])
    np.testing.assert_array_equal(scores["video", :, "all"], [1, 0, np.nan])
    truth.to_csv(path := tmp_path / "a.csv")
    assert run("score", path, path).out.splitlines()[2].split() == ["micro", "0", "0", "0"]
    assert json.loads(run("score", path, path, "--json").out)["micro"]["f1"] == 0


@given(st.sets(st.tuples(st.integers(0, 6), st.integers(0, 6)), max_size=14))
def test_the_first_events_always_have_as_many_pairs_as_they_can(pairs):
    events, labels = np.array(sorted(pairs), int).reshape(-1, 2).T
    event_of = one_to_one(events, labels)
    assert {(event, label) for label, event in event_of.items()} <= pairs
    assert len(set(event_of.values())) == len(event_of)
    matrix = np.zeros((7, 7))
    matrix[events, labels] = 1
    for first in range(1, 8):
        most = matrix[linear_sum_assignment(matrix[:first], maximize=True)].sum()
        assert sum(event < first for event in event_of.values()) == most


def test_score_imports_neither_torch_nor_scipy(tmp_path):
    table(("a", "micro", 0, 9), ("a", "micro", 0, 9)).to_csv(tmp_path / "events.csv")
    table(("a", "micro", 0, 9)).to_csv(tmp_path / "labels.csv")
    command = [sys.executable, "-X", "importtime", "-m", "torchmes", "score", "events.csv", "labels.csv"]
    imports = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    packages = {line.split("|")[-1].strip().partition(".")[0] for line in imports.splitlines()}
    assert "pandas" in packages and packages.isdisjoint({"torch", "scipy", "cv2", "av", "matplotlib"})


def test_picking_is_scored_on_subjects_it_has_not_seen():
    counts = np.zeros((2, 2, 3, 5), int)
    counts[:, :, -1, :2] = 10
    counts[:, :, -1, 2:] = np.array([[9, 1], [2, 7]])[..., None]  # each setting suits one subject
    choice = pick(counts)
    assert choice.best == 0 and metrics(choice.held_out[-1])["tp"] == 2 + 1


CLEAN = "video,kind,onset,offset\n001,micro,10,20\nNA,macro,1200,1290\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.upper(),
        "\ufeffStudy 2, coded in May\n\n" + CLEAN.replace("\n", "\n,,,\n\n"),
        "offset;Video;note;KIND;onset\n20,0;001.mp4;a, b;Micro-expression;10,0\n1290;na;;MaE;1200\n",
    ],
)
def test_score_reads_tables_as_people_save_them(tmp_path, text):
    (tmp_path / "clean.csv").write_text(CLEAN)
    (tmp_path / "saved.csv").write_bytes(text.encode())
    for pair in (("clean.csv", "saved.csv"), ("saved.csv", "clean.csv")):
        result = json.loads(run("score", *(tmp_path / name for name in pair), "--json").out)
        assert result["all"] == {"tp": 2, "fp": 0, "fn": 0, "precision": 1, "recall": 1, "f1": 1}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"video,kind,onset\na,micro,1\n", "column(s) offset"),
        (b"video,kind,onset,offset\na,blink,1,2\n", "line 2: kind 'blink'"),
        (b"video,kind,onset,offset\n\na,micro,9,2\n", "line 3: offset '2' lies before"),
        (b"video,kind,onset,offset\na,micro,0.5,2\n", "not a frame number"),
        (b"video;kind;onset;offset\na;micro;1.200;1.290\n", "ambiguous"),
        (b"video,kind,onset,offset\na,micro,1,200,1,290\n", "6 values under 4"),
        (b"video,kind,onset,offset\n\xe9,micro,1,2\n", "not UTF-8"),
    ],
)
def test_a_bad_table_names_the_file_and_the_cause(tmp_path, content, cause):
    (tmp_path / "bad.csv").write_bytes(content)
    result = run("score", tmp_path / "bad.csv", tmp_path / "bad.csv")
    assert result.status == 1 and "bad.csv" in result.err and cause in result.err


@given(st.text(',;"\n\r\t\x00 -.01ae', max_size=30))
def test_any_table_is_read_or_refused(tmp_path_factory, tail):
    path = tmp_path_factory.getbasetemp() / "fuzz.csv"
    path.write_text(CLEAN[:-8] + tail)
    result = run("score", path, path, "--json")
    assert "fuzz.csv" in result.err if result.status else json.loads(result.out)["all"]["fn"] == 0
