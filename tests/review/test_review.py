"""Answers on disk: whose they are, and the tables that follow from them."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

from torchmes.errors import InputError, OutputError
from torchmes.io.tables import write_table
from torchmes.review.fingerprint import fingerprint
from torchmes.review.outcome import coders, reviewed_events
from torchmes.review.session import Session

from tests.review.support import ANSWER, NAME, client, give, items, labels, numbered_run, spot, write_log
from tests.support import ROOT, made_up_events, run

RELEASED = ROOT / "tests/format_1"


def verdicts(out, place=0, **options):
    return [item["verdict"] for item in items(client(out, **options), place)]


def accept_one_and_reject_one(out, **options):
    page = client(out, **options)
    for item, verdict in zip(items(page), ("accepted", "rejected"), strict=False):
        assert give(page, item, verdict=verdict).status_code == 200
    return page


def test_answers_survive_later_runs(out, tmp_path):
    log = tmp_path / f"{NAME}.csv"
    accept_one_and_reject_one(out)
    before, accepted = {path: path.read_bytes() for path in (out / "review").iterdir()}, labels(out)

    spot(out, log, "--set", "smoothing_s=0.12")
    assert before == {path: path.read_bytes() for path in (out / "review").iterdir()}
    assert pd.read_csv(out / "events.csv").onset[0] != accepted.onset[0]
    assert verdicts(out) == ["accepted", "rejected", ""]
    assert verdicts(spot(out, log, "--set", "least_amplitude=0.9")) == ["accepted", "rejected"]
    assert verdicts(spot(out, log)) == ["accepted", "rejected", ""]
    assert verdicts(spot(out, write_log(tmp_path / "other.csv", seconds=12))) == ["", "", ""]
    assert labels(out).equals(accepted)
    assert labels(out, name="unreviewed.csv").video.tolist() == [f"'{NAME}", "other", "other", "other"]

    twin = write_log(tmp_path / "zz" / log.name, seconds=11)
    assert verdicts(spot(out, twin)) == ["", "", ""] and labels(out).empty
    assert verdicts(spot(out, log, twin)) == ["accepted", "rejected", ""]
    assert labels(out).video.tolist() == [f"{tmp_path.name}/{NAME}"]


@pytest.mark.parametrize("folder", [".", "elsewhere"])
def test_answers_follow_the_content_and_not_the_name(out, tmp_path, folder):
    log = tmp_path / f"{NAME}.csv"
    accept_one_and_reject_one(out)
    moved = shutil.copyfile(log, tmp_path / "renamed.csv")
    times = log.stat().st_atime_ns, log.stat().st_mtime_ns
    log.unlink()
    namesake = write_log(tmp_path / folder / log.name, family="Dimpler")
    os.utime(namesake, ns=times)

    (note,) = Session(spot(out, namesake)).notes
    assert "2 answer(s) were given to another recording" in note
    assert verdicts(out) == ["", "", ""] and labels(out).empty and not reviewed_events(out).reviewed.any()
    give(page := client(out), items(page)[2])
    assert verdicts(spot(out, moved)) == ["accepted", "rejected", ""]
    assert verdicts(spot(out, namesake)) == ["", "", "accepted"]


def test_answers_stay_with_their_person(tmp_path):
    out = numbered_run(tmp_path / "out", 30, 40, [(5, 10, 30, 1), (5, 10, 30, 2)], faces=2)
    give(page := client(out), items(page)[1])
    events = pd.read_csv(out / "events.csv")
    events.assign(onset=[5, 7]).to_csv(out / "events.csv")
    assert verdicts(out) == ["", "accepted"] and labels(out).face.tolist() == [2]

    record = json.loads((out / "run.json").read_text())
    del record["inputs"]["numbers"]["motions"]
    events[:1].to_csv(out / "events.csv")
    for face, expected in ((1, ""), (2, ""), (1, "accepted")):
        (out / "run.json").write_text(json.dumps(record | {"settings": {"extraction": {"face": face}}}))
        assert verdicts(out) == [expected]
        give(page := client(out), items(page)[0])


def test_fingerprints_never_change(tmp_path):
    (tmp_path / "1.jpg").write_bytes(bytes(range(251)) * 10_000)
    assert fingerprint(tmp_path / "1.jpg")[:16] == "2d569f512d51dda8"
    assert fingerprint(tmp_path)[:16] == "32e304bba4a0dbc7"
    assert fingerprint(tmp_path / "absent") is None


def test_the_tables_hold_subjects_seconds_and_what_is_unreviewed(overlapping):
    page = client(overlapping)
    assert len(labels(overlapping, name="unreviewed.csv")) == 5
    lids, _, brows, dimple, chin = sorted(items(page), key=lambda item: (item["onset"], -item["apex"]))
    give(page, lids, onset=18, emotion="fear", action_units="5+r2")
    give(page, brows, verdict="rejected")
    give(page, chin)
    give(page, {}, **ANSWER)
    assert (overlapping / "review/labels.csv").read_text().splitlines() == [
        "video,kind,onset,apex,offset,emotion,intensity,onset_s,apex_s,offset_s,"
        "action_units,estimated_action_units,face,subject",
        "clip,micro,5,7,9,,,0.1667,0.2333,0.3,,,1,007",
        "clip,micro,18,26,33,fear,,0.6,0.8667,1.1,R2 AU5,AU5,1,007",
        "clip,micro,108,111,116,,,3.6,3.7,3.8667,,,2,007",
    ]
    assert (overlapping / "review/unreviewed.csv").read_text().splitlines() == [
        "video,kind,onset,offset,face,onset_s,offset_s",
        "clip,macro,54,96,1,1.8,3.2",
        "clip,micro,70,79,1,2.3333,2.6333",
    ]
    outcome = reviewed_events(overlapping)
    assert outcome[["onset_s", "action_units", "emotion", "reviewed"]].to_numpy().tolist() == [
        [0.1667, "", "", True],
        [0.6, "R2 AU5", "fear", True],
        [1.8, "AU6 AU12", "", False],
        [dimple["onset_s"], "L14", "", False],
        [3.6, "", "", True],
    ]


def test_only_rejected_events_count_as_false(out):
    accept_one_and_reject_one(out, coder="ann")
    scores = json.loads(run("score", out / "events.csv", out / "review/ann/labels.csv", "--json").out)["all"]
    assert (scores["tp"], scores["fp"], scores["fn"]) == (1, 1, 0)


def test_coders_are_kept_apart(out):
    accept_one_and_reject_one(out, coder="Zoë")
    assert verdicts(out, coder="bo") == verdicts(out) == ["", "", ""]
    give(page := client(out, coder="bo"), items(page)[2], action_units="12")
    assert verdicts(out, coder="ZOE\N{COMBINING DIAERESIS}") == ["accepted", "rejected", ""]
    assert labels(out, "Zoë").action_units.tolist() == [""] and labels(out, "bo").action_units.tolist() == ["AU12"]
    assert labels(out).empty and coders(out) == ["Zoë", "bo"]
    assert reviewed_events(out, "bo").reviewed.tolist() == [False, False, True]
    with pytest.raises(InputError, match="no review by the coder 'cy'"):
        reviewed_events(out, "cy")
    for name in ("", "..", "a/b", "labels.csv"):
        assert "--coder" in run("review", out, "--coder", name).err


@pytest.mark.parametrize("reopened", [False, True])
def test_a_hand_edit_of_the_labels_is_kept(out, reopened):
    page = accept_one_and_reject_one(out)
    assert not list((out / "review").glob("*edited*"))
    edit = (out / "review/labels.csv").read_text() + "mine,macro,1,2,3\n"
    (out / "review/labels.csv").write_text(edit)
    (note,) = Session(out).notes if reopened else give(page, items(page)[2]).json["notes"]
    (kept,) = (out / "review").glob("labels.edited-*.csv")
    assert kept.read_text() == edit and kept.name in note


def test_labels_outlive_their_answers_and_the_other_way_round(out):
    client(out).put("/0/answers", json=ANSWER)
    written = (out / "review/labels.csv").read_text()
    (out / "review/labels.csv").unlink()
    Session(out)
    assert (out / "review/labels.csv").read_text() == written
    (out / "review/answers.json").unlink()
    Session(out)
    assert [path.read_text() for path in (out / "review").glob("labels.edited-*")] == [written]


def test_a_refusal_means_that_nothing_was_saved(out, monkeypatch):
    def fail(path, content):
        raise OutputError(f"{path.name}: cannot be written")

    page = client(out)
    with monkeypatch.context() as patch:
        patch.setattr("torchmes.review.folder.write_sheets", fail)
        assert give(page, items(page)[0]).status_code == 409
    with monkeypatch.context() as patch:
        patch.setattr("torchmes.review.folder.write_table", fail)
        assert "Your answer is saved" in give(page, items(page)[1]).json["notes"][0]
    assert verdicts(out) == ["", "accepted", ""] and len(labels(out)) == 1


def test_a_second_tab_adds_to_an_answer_and_never_wipes_it(out):
    first, second = client(out), client(out)
    stale = items(second)[0]
    give(first, stale, emotion="fear", offset=stale["offset"] + 2)
    assert give(second, stale, intensity=3).status_code == 200
    for change in ({"emotion": "anger"}, {"verdict": "rejected"}, {"onset": 0}):
        assert give(second, stale, **change).status_code == 412
    assert second.delete(f"/0/answers/{stale['id']}", json={"seen": stale}).status_code == 412
    assert labels(out)[["offset", "emotion", "intensity"]].to_numpy().tolist() == [[stale["offset"] + 2, "fear", "3"]]

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: give((first, second)[n % 2], {}, **ANSWER | {"id": f"added{n}"}), range(8)))
    assert len(labels(out)) == 9


@pytest.mark.parametrize(("content", "cause"), [("{", "cannot be read"), ('{"format": 3}', "upgrade")])
def test_unreadable_answers_are_not_overwritten(out, content, cause):
    (out / "review").mkdir()
    (out / "review/answers.json").write_text(content)
    assert cause in run("review", out).err and (out / "review/answers.json").read_text() == content


def test_an_answer_stays_with_its_half_of_the_face(overlapping):
    page, table = client(overlapping), made_up_events().table
    give(page, next(item for item in items(page) if item["estimated_action_units"] == "AU1"))

    def answers_to(events):
        write_table(overlapping / "events.csv", events)
        return sorted((item["estimated_action_units"], item["verdict"]) for item in items(client(overlapping)))

    smile, brows = table[1:2], table[2:3]
    assert answers_to(pd.concat([smile, brows.assign(onset=57)])) == [("AU1", "accepted"), ("AU6 AU12", "")]
    assert answers_to(smile) == [("AU1", "accepted"), ("AU6 AU12", "")]
    assert answers_to(pd.concat([brows, brows])) == [("AU1", ""), ("AU1", "accepted")]


@pytest.fixture
def released_log(tmp_path, monkeypatch):
    """What version 0.1.0 wrote for this log and two answers, with the log's path made relative."""
    monkeypatch.chdir(tmp_path)
    write_log(tmp_path / "log.csv")
    return shutil.copytree(RELEASED, tmp_path / "out", ignore=shutil.ignore_patterns("*.safetensors", "results"))


def test_a_logs_review_of_format_1_opens_whole(released_log):
    out, before = released_log, labels(released_log)
    page = client(out)
    assert [(item["verdict"], item["emotion"], item["estimated_action_units"]) for item in items(page)] == [
        ("accepted", "fear", "AU12"),
        ("rejected", "fear", "AU12"),
        ("", "", "AU12"),
    ]
    assert [(one["onset"], one["part"]) for one in page.get("/0/overview").json["unusable"]] == [(200, "face")]
    assert labels(out)[list(before)].equals(before)
    assert json.loads(run("score", out / "events.csv", out / "review/labels.csv", "--json").out)["all"]["tp"] == 1

    (out / "run.json").write_text((out / "run.json").read_text().replace('"format": 1', '"format": 3'))
    assert "upgrade torchmes" in run("review", out).err


@pytest.mark.parametrize(
    ("family", "is_gone", "shift", "follows"),
    [("LipCornerPuller", False, 0, True), ("Dimpler", False, 0, False), ("", True, 0, True), ("", True, 30, False)],
)
def test_answers_of_format_1_follow_only_their_recording(released_log, tmp_path, family, is_gone, shift, follows):
    spot(released_log, write_log(tmp_path / "new/log.csv", family=family or "LipCornerPuller"))
    if is_gone:
        (tmp_path / "log.csv").unlink()
    events = pd.read_csv(released_log / "events.csv")
    events[["onset", "apex", "offset"]] += shift
    events.to_csv(released_log / "events.csv")
    assert verdicts(released_log) == (["accepted", "rejected", ""] if follows else ["", "", ""])
    assert len(json.loads((released_log / "review/answers.json").read_text())["sheets"][0]["answers"]) == 2


def test_a_videos_review_of_format_1_opens_whole(clip, store, tmp_path, monkeypatch):
    """Version 0.1.0 wrote `results` for `CLIP`, with one event adjusted and one added. Its paths were made relative."""
    monkeypatch.chdir(tmp_path)
    out = shutil.copytree(RELEASED / "review/results", tmp_path / "results")
    before = labels(out)
    assert reviewed_events(out).onset_s.round(2).tolist() == [0.63, 1.87, 3.4]  # even without the video
    shutil.copy(clip, "clip.mp4")
    shutil.copy(RELEASED / "motion.safetensors", tmp_path)

    page = client(out)
    assert verdicts(out) == ["accepted", "", "accepted"]
    assert labels(out)[list(before)].equals(before) and labels(out).onset_s.tolist() == [0.6333, 3.4]
    assert labels(out, name="unreviewed.csv").onset.tolist() == [56]
    assert page.get("/0/window?onset=56&offset=93").json["suggested"] == "happiness"
    assert page.get("/0/faces/9").json["blank"] == []

    assert run("spot", clip, "--store", store, "--workers", 0, "--no-report", "--out", out).status == 0
    assert verdicts(out) == ["accepted", "", "accepted"]
