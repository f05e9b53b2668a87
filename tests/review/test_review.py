import json
import shutil
import socket
import threading

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from torchmes.blendshapes import CHANNELS
from torchmes.blendshapes.planted import plant, resting_log
from torchmes.corpus.inputs import find_corpus
from torchmes.errors import SettingsError
from torchmes.io.encode import write_video
from torchmes.io.tables import write_table
from torchmes.review.answers import Answer
from torchmes.review.server import create_app, listen
from torchmes.review.session import Session

from tests.support import ROOT, made_up_events, run

NAME = "=<img src=x>"
ANSWER = {"id": "one", "kind": "micro", "onset": 5, "apex": 7, "offset": 9, "verdict": "accepted"}


def write_log(path, seconds=10):
    log = plant(resting_log(seconds, rate_hz=30), np.array([0.3, 4.3, 8.3]), families=("LipCornerPuller",))[0]
    path.parent.mkdir(exist_ok=True)
    pd.DataFrame(log.values.numpy().round(3), columns=CHANNELS).assign(t=log.time_s).to_csv(path)
    return path


def spot(out, *given):
    assert run("blendshapes", "spot", *given, "--no-report", "--out", out).status == 0
    return out


@pytest.fixture
def out(tmp_path):
    return spot(tmp_path / "out", write_log(tmp_path / f"{NAME}.csv"))


def client(out, **options):
    return create_app(Session(out, **options), "/").test_client()


def labels(out):
    return pd.read_csv(out / "review/labels.csv", keep_default_na=False, dtype={"intensity": str})


@pytest.fixture
def opened(browser):
    servers, errors = [], []

    def open_page(out, **options):
        server, address = listen(Session(out, **options))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.append(server)
        (page := browser.new_page()).on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda request: request.url.startswith((address, "data:")) or errors.append(request.url))
        page.goto(address)
        press(page)
        return page, server

    yield open_page
    for server in servers:
        server.shutdown()
    assert not errors


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    page.wait_for_selector("body[aria-busy=false]")


def picture(page, name):
    return page.locator(f"#{name}").evaluate("canvas => canvas.toDataURL()")


def test_a_review_from_the_keyboard(out, opened):
    events, (page, server) = pd.read_csv(out / "events.csv"), opened(out)
    assert page.inner_text("#videos") == NAME and page.locator("#emotions button").count() == 11
    assert page.inner_text("#suggested") == "happiness"
    smiling = picture(page, "face")
    press(page, *["ArrowLeft"] * 4)
    assert picture(page, "face") != smiling

    press(page, "s", "4", "a", "x", *["ArrowLeft"] * 8, "i", "m", "e", "Shift+ArrowLeft", "n", "Shift+E", "2")
    first, last = events.iloc[0], events.iloc[2]
    assert labels(out).drop(columns=["video", "apex", "action_units", "face", "subject"]).to_numpy().tolist() == [
        ["micro", first.onset, first.offset, "happiness", "4"],
        ["micro", last.apex - 38, last.apex - 29, "other", "2"],
        ["macro", last.apex - 8, last.offset, "anger", ""],
    ]
    scores = json.loads(run("score", out / "events.csv", out / "review/labels.csv", "--json").out)
    assert (scores["micro"]["tp"], scores["micro"]["fp"], scores["macro"]["fn"]) == (1, 2, 1)
    assert len(find_corpus([out.parent / f"{NAME}.csv"], labels=out / "review/labels.csv").labels.table) == 3

    page.reload()
    expect(page.locator("#progress")).to_have_text("4 of 4 answered")
    press(page, "u")
    assert page.inner_text("#progress") == "3 of 4 answered" and len(labels(out)) == 2

    server.shutdown()
    server.server_close()
    press(page, "a")
    assert page.inner_text("#status") == "Not saved" and page.inner_text("#progress") == "3 of 4 answered"


def test_the_stimulus_keeps_in_step(out, opened, tmp_path):
    film = write_video(tmp_path / "film.mp4", (np.full((32, 32, 3), 2 * n, np.uint8) for n in range(100)), 10)
    page, _ = opened(out, stimulus=film, stimulus_start_s=2)
    video, apex_s = page.locator("#stimulus"), pd.read_csv(out / "events.csv").apex_s[1]
    press(page, "ArrowDown")
    expect(video).to_have_js_property("readyState", 4)
    assert video.evaluate("video => video.currentTime") == pytest.approx(apex_s - 2, abs=0.01)
    press(page, " ")
    expect(video).to_have_js_property("paused", False)
    expect(page.locator("#cursor")).not_to_contain_text(f"{apex_s:.2f} s")
    press(page, " ")
    cursor_s = float(page.inner_text("#cursor").split()[-2])
    assert video.evaluate("video => video.currentTime") == pytest.approx(cursor_s - 2, abs=0.01)


def test_video_events(clip, store, opened, tmp_path):
    assert run("spot", clip, "--store", store, "--workers", 0, "--no-report", "--out", tmp_path).status == 0
    page, _ = opened(tmp_path)
    raised = picture(page, "face")
    assert page.inner_text("#suggested") == "surprise"
    press(page, "a")
    assert page.inner_text("#suggested") == "happiness"
    assert len(raised) > 20_000 and picture(page, "face") != raised
    press(page, "a")
    assert (
        run(
            "spot", clip, "--store", store, "--labels", tmp_path / "review/labels.csv", "--no-report", "--out", tmp_path
        ).status
        == 0
    )
    assert len(labels(tmp_path)) == 2 and (pd.read_csv(tmp_path / "scores.csv").f1 == 1).all()


def test_answers_survive_later_runs(out, tmp_path):
    log, page = tmp_path / f"{NAME}.csv", client(out)
    for item, verdict in zip(page.get("/0/overview").json["items"], ("accepted", "rejected"), strict=False):
        assert page.put("/0/answers", json=item | {"verdict": verdict}).status_code == 200
    before, accepted = {path: path.read_bytes() for path in (out / "review").iterdir()}, labels(out)

    def verdicts(*given, place=0):
        return [item["verdict"] for item in client(spot(out, *given)).get(f"/{place}/overview").json["items"]]

    spot(out, log, "--set", "smoothing_s=0.12")
    assert before == {path: path.read_bytes() for path in (out / "review").iterdir()}
    assert pd.read_csv(out / "events.csv").onset[0] != accepted.onset[0]
    assert verdicts(log, "--set", "smoothing_s=0.12") == ["accepted", "rejected", ""]
    assert verdicts(log, "--set", "least_amplitude=0.9") == ["accepted", "rejected"]
    assert verdicts(write_log(tmp_path / "other.csv")) == ["", "", ""] and labels(out).equals(accepted)
    # Another recording under the same name must not inherit them.
    assert verdicts(twin := write_log(tmp_path / "zz" / log.name, seconds=11)) == ["", "", ""] and labels(out).empty
    assert verdicts(log, twin) == ["accepted", "rejected", ""]
    assert labels(out).video.tolist() == [f"{tmp_path.name}/{NAME}"]


def test_a_crash_between_the_two_files_loses_nothing(out):
    client(out).put("/0/answers", json=ANSWER)
    (out / "review/labels.csv").unlink()
    Session(out)
    assert labels(out)[["video", "onset"]].to_numpy().tolist() == [[f"'{NAME}", 5]]


@pytest.mark.parametrize(("content", "cause"), [("{", "cannot be read"), ('{"format": 2}', "upgrade")])
def test_unreadable_answers_are_not_overwritten(out, content, cause):
    (out / "review").mkdir()
    (out / "review/answers.json").write_text(content)
    assert cause in run("review", out).err and (out / "review/answers.json").read_text() == content


def test_bad_requests(out):
    page = client(out)
    for change in ({"onset": 8}, {"offset": 300}, {"emotion": "=1"}, {"intensity": 6}, {"id": "../x"}, {"kind": ""}):
        assert page.put("/0/answers", json=ANSWER | change).status_code == 400, change
    assert page.put("/0/answers", data=json.dumps(ANSWER), content_type="text/plain").status_code == 415
    assert page.put("/0/answers", json=ANSWER | {"more": "x" * 10**5}).status_code == 413
    for query in ("onset=5&offset=2", "onset=0&offset=300", "at=nan"):
        assert page.get(f"/0/window?{query}").status_code == 400
    for path in ("/1/overview", "/0/stimulus", "/events.csv", "/static/../server.py", "/static/%2e%2e/server.py"):
        assert page.get(path).status_code == 404
    for headers in (
        {"Host": "other.test"},
        {"Origin": "http://other.test"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
    ):
        assert page.get("/run", headers=headers).status_code == 403
        assert page.put("/0/answers", json=ANSWER, headers=headers).status_code == 403
    assert labels(out).empty


def test_only_loopback_and_only_with_the_secret(out):
    server, address = listen(Session(out))
    host = server.socket.getsockname()[0]
    page = server.app.test_client()
    assert host == "127.0.0.1" and page.get(f"{address}run").status_code == 200
    assert page.get("/run").status_code == page.get("/").status_code == 404
    server.server_close()
    with socket.create_server((host, 0)) as taken, pytest.raises(SettingsError, match="--port"):
        listen(Session(out), taken.getsockname()[1])


def test_missing_things_are_named(out, tmp_path):
    assert "is not a folder that `spot`" in run("review", tmp_path).err
    assert "neither a video nor" in run("review", out, "--stimulus", out / "events.csv").err
    shutil.copy(write_log(tmp_path / "longer.csv", seconds=11), tmp_path / f"{NAME}.csv")
    assert "has changed since" in client(out).get("/0/overview").json["error"]


def test_a_folder_of_format_1_opens_whole(tmp_path, monkeypatch):
    """`format_1` is what version 0.1.0 wrote for this log and two answers, with the log's path made relative."""
    monkeypatch.chdir(tmp_path)
    write_log(tmp_path / "log.csv")
    out = shutil.copytree(ROOT / "tests/format_1", tmp_path / "out")
    before = labels(out)
    overview = client(out).get("/0/overview").json
    assert [(item["verdict"], item["emotion"], item["action_units"], item["face"]) for item in overview["items"]] == [
        ("accepted", "fear", "AU12", 1),
        ("rejected", "fear", "AU12", 1),
        ("", "", "AU12", 1),
    ]
    assert [(one["onset"], one["part"]) for one in overview["unusable"]] == [(200, "face")]
    assert labels(out)[list(before)].equals(before)
    assert json.loads(run("score", out / "events.csv", out / "review/labels.csv", "--json").out)["all"]["tp"] == 1

    (out / "run.json").write_text((out / "run.json").read_text().replace('"format": 1', '"format": 3'))
    assert "upgrade torchmes" in run("review", out).err


@pytest.fixture
def overlapping(clip, store, tmp_path):
    """A video's run with made-up events, of which the second is a smile and the third a brow raise of its frames."""
    assert run("spot", clip, "--store", store, "--workers", 0, "--no-report", "--out", tmp_path).status == 0
    events = made_up_events().with_subjects({"clip": "007"})
    for name, table in (("events", events.table), ("unusable", events.unusable), ("speech", events.speech)):
        write_table(tmp_path / f"{name}.csv", table)
    return tmp_path


def test_each_overlapping_event_can_be_clicked_and_answered(overlapping, opened):
    page, _ = opened(overlapping)
    assert page.inner_text("#progress") == "0 of 5 answered"
    assert page.inner_text("#stretches") == "Lower face not analysed: face covered."
    width, chosen = page.locator("#timeline").bounding_box()["width"], []
    for row in range(3):
        page.locator("#timeline").click(position={"x": 12 + (width - 20) * 74 / 119, "y": 70 + 16 * row})
        press(page)
        chosen.append((page.inner_text("#units").split(" (")[0], page.inner_text("#suggested") == "happiness"))
        press(page, "x" if row == 1 else "a")
    assert [units for units, _ in chosen] == [
        "AU6 cheek raiser, AU12 lip corner puller",
        "AU1 inner brow raiser",
        "L14 left dimpler",
    ]
    assert chosen[0][1] and not chosen[1][1]  # the smile suggests nothing for the brows above it
    assert (overlapping / "review/labels.csv").read_text().splitlines()[1:] == [
        "clip,macro,54,72,96,,,AU6 AU12,1,007",
        "clip,micro,70,74,79,,,L14,1,007",
    ]


def test_an_answer_stays_with_its_half_of_the_face(overlapping):
    page, table = client(overlapping), made_up_events().table
    page.put("/0/answers", json=page.get("/0/overview").json["items"][2] | {"verdict": "accepted"})

    def verdicts(events):
        write_table(overlapping / "events.csv", events)
        return sorted((item["action_units"], item["verdict"]) for item in Session(overlapping).items("clip"))

    smile, brows = table[1:2], table[2:3]
    assert verdicts(pd.concat([smile, brows.assign(onset=57)])) == [("AU1", "accepted"), ("AU6 AU12", "")]
    assert verdicts(smile) == [("AU1", "accepted"), ("AU6 AU12", "")]
    assert verdicts(pd.concat([brows, brows])) == [("AU1", ""), ("AU1", "accepted")]


def test_answers_of_format_1_find_their_video_events(overlapping):
    span = {"kind": "micro", "onset": 21, "apex": 26, "offset": 33}
    Session(overlapping).answers.put("clip", "micro-21-33", Answer(id="micro-21-33", verdict="rejected", **span))
    assert [item["verdict"] for item in Session(overlapping).items("clip")] == ["rejected", "", "", "", ""]


def test_a_covered_half_shows_no_movement(overlapping):
    window = client(overlapping).get("/0/window?onset=21&offset=33").json
    covered = [10 <= first <= 40 for first, _ in window["rows"]]
    peaks = {name: np.array(row)[covered].max() for name, row in zip(window["names"], window["heat"], strict=True)}
    assert {name.split()[1] for name, peak in peaks.items() if peak} == {"brow"}
