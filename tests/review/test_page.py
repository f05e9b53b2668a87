"""The page, in Chromium."""

import json

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from torchmes.corpus.inputs import find_corpus
from torchmes.io.encode import write_video

from tests.review.support import NAME, SHOWN_NUMBER, cursor, labels, numbered_run, press, spot, write_log
from tests.support import run


def picture(page):
    return page.locator("#face").evaluate("canvas => canvas.toDataURL()")


def number_in_title(page):
    return page.inner_text("#title").split(".")[0]


def test_a_review_from_the_keyboard(out, opened):
    events, (page, _) = pd.read_csv(out / "events.csv"), opened(out)
    assert page.inner_text("#videos") == NAME and page.locator("#emotions button").count() == 11
    assert page.inner_text("#suggested") == "happiness"
    smiling = picture(page)
    press(page, *["ArrowLeft"] * 4)
    assert picture(page) != smiling

    press(page, "s", "4", "c", *"l12+6", "Enter", "a", "c", "4", "Escape", "x", *["ArrowLeft"] * 8, "i", "m", "e")
    press(page, "Shift+ArrowLeft", "n", "n", "Shift+E", "2")
    first, last = events.iloc[0], events.iloc[2]
    assert labels(out)[["kind", "onset", "offset", "emotion", "intensity", "action_units"]].to_numpy().tolist() == [
        ["micro", first.onset, first.offset, "happiness", "4", "AU6 L12"],
        ["micro", last.apex - 38, last.apex - 29, "other", "2", ""],
        ["macro", last.apex - 8, last.offset, "anger", "", ""],
    ]
    scores = json.loads(run("score", out / "events.csv", out / "review/labels.csv", "--json").out)
    assert (scores["micro"]["tp"], scores["micro"]["fp"], scores["macro"]["fn"]) == (1, 2, 1)
    assert len(find_corpus([out.parent / f"{NAME}.csv"], labels=out / "review/labels.csv").labels.table) == 3

    press(page, "ArrowRight")
    place = page.inner_text("#title"), cursor(page)
    page.reload()
    press(page)
    assert page.inner_text("#progress") == "4 of 4 answered" and (page.inner_text("#title"), cursor(page)) == place
    press(page, "u")
    assert labels(out).intensity.tolist() == ["4", "", ""]


def test_undo_and_going_on(out, opened):
    page, _ = opened(out)
    press(page, "ArrowDown", "3", "ArrowUp", "x")
    assert number_in_title(page) == "3"  # past the answered one
    press(page, "u")
    assert number_in_title(page) == "1" and page.inner_text("#progress") == "1 of 3 answered"
    assert labels(out).intensity.tolist() == ["3"]
    press(page, "ArrowDown", "ArrowDown", "a")
    assert number_in_title(page) == "1"  # round to the start

    press(page, "Shift+ArrowRight", "x", "5")
    assert "No event is chosen" in page.inner_text("#problem") and page.inner_text("#progress") == "2 of 3 answered"
    press(page, "n", "e")
    with_added = labels(out)
    press(page, "Delete")
    assert len(labels(out)) == 2
    press(page, "u")
    assert labels(out).equals(with_added)
    press(page, *"uuuuu")
    assert labels(out).empty and "nothing to undo" in page.inner_text("#problem")


def test_keys_wait_for_their_event_to_be_on_screen(out, opened):
    page, held = opened(out)[0], []
    page.route("**/window?*", lambda route: held.append(route))
    with page.expect_request("**/window?*"):
        page.keyboard.press("a")
    page.keyboard.press("x")
    expect(page.locator("#loading")).to_be_visible()
    held[0].continue_()
    press(page)
    assert "not on screen" in page.inner_text("#problem") and page.inner_text("#progress") == "1 of 3 answered"
    expect(page.locator("#loading")).to_be_hidden()


def test_two_tabs_lost_replies_and_a_restart(out, opened):
    (first, server), (second, _) = opened(out), opened(out)
    press(first, "e")
    press(second, "x")
    assert second.inner_text("#status") == "Not saved" and "another tab" in second.inner_text("#problem")
    assert second.inner_text("#emotions [aria-pressed=true]") == "anger"

    second.route("**/answers", lambda route: route.fetch() and route.abort())
    press(second, "2")
    assert second.inner_text("#status") == "Saved" and labels(out).intensity.tolist() == ["2"]

    port = server.socket.getsockname()[1]
    server.shutdown()
    server.server_close()
    for is_restarted in (False, True):
        if is_restarted:
            opened(out, port=port)
        press(first, "m")
        assert first.inner_text("#status") == "Not saved" and "Open the new address" in first.inner_text("#problem")
    first.reload()
    assert "open the new address" in first.inner_text("body") and labels(out).kind.tolist() == ["micro"]


@pytest.mark.parametrize("fps", [30, 200])
def test_the_picture_is_the_cursors_frame(fps, opened, tmp_path):
    page, _ = opened(numbered_run(tmp_path / "out", fps, 900, [(290, 303, 700, 1)]))
    for key, expected in [
        *(("ArrowRight", frame) for frame in range(304, 308)),
        *(("ArrowLeft", frame) for frame in range(306, 300, -1)),
        ("Shift+ArrowRight", 301 + fps),
    ]:
        press(page, key)
        assert cursor(page) == page.evaluate(SHOWN_NUMBER) == expected
    press(page, "p")
    assert labels(tmp_path / "out").apex.tolist() == [301 + fps]

    press(page, " ")
    played = set()
    while len(played) < 5:
        text, shown = page.evaluate(f"() => [document.getElementById('cursor').textContent, ({SHOWN_NUMBER})()]")
        assert f"frame {shown}," in text
        played.add(shown)

    press(page, " ")
    page.locator("#timeline").click(position={"x": 15, "y": 20})
    press(page, " ")  # with no event chosen, it plays on past the first window
    page.wait_for_function(f"() => ({SHOWN_NUMBER})() > 0.8 * {fps}")


def test_each_event_shows_its_own_face(opened, tmp_path):
    out = numbered_run(tmp_path / "out", 30, 120, [(5, 10, 30, 1), (5, 12, 30, 2), (40, 50, 60, 1)], faces=2)
    page, _ = opened(out, coder="ann")
    shown = []
    for keys in ((), "a", "x", "f", ("f", "Shift+ArrowRight", "n")):
        press(page, *keys)
        shown.append(page.evaluate(SHOWN_NUMBER))
    assert shown == [10, 50, 1012, 12, 1042]
    assert labels(out, "ann")[["onset", "face"]].to_numpy().tolist() == [[5, 1], [42, 2]]


def test_the_cursor_crosses_an_untracked_gap_both_ways(opened, tmp_path):
    page, _ = opened(spot(tmp_path / "out", write_log(tmp_path / "log.csv", lost=slice(20, 110))))
    start = cursor(page)
    press(page, *["Shift+ArrowRight"] * 2, "ArrowRight")
    assert cursor(page) == start + 61 and "not tracked" in page.inner_text("#stretches")
    press(page, *["Shift+ArrowRight"] * 2)
    assert cursor(page) == start + 121
    press(page, "ArrowLeft", *["Shift+ArrowLeft"] * 4)
    assert cursor(page) == start and number_in_title(page) == "1"


def test_the_stimulus_keeps_in_step_and_leaves_room(out, opened, tmp_path):
    film = write_video(tmp_path / "film.mp4", (np.full((32, 32, 3), 2 * n, np.uint8) for n in range(100)), 10)
    page, _ = opened(out, stimulus=film, stimulus_start_s=2)
    video, apex_s = page.locator("#stimulus"), pd.read_csv(out / "events.csv").apex_s[1]
    press(page, "ArrowDown")
    expect(video).to_have_js_property("readyState", 4)
    assert video.evaluate("video => video.currentTime") == pytest.approx(apex_s - 2, abs=0.01)
    press(page, " ")
    expect(video).to_have_js_property("paused", False)
    expect(page.locator("#cursor")).not_to_contain_text(f"{apex_s:.3f} s")
    press(page, " ")
    cursor_s = float(page.inner_text("#cursor").split()[-2])
    assert video.evaluate("video => video.currentTime") == pytest.approx(cursor_s - 2, abs=0.01)

    page.set_viewport_size({"width": 700, "height": 900})
    assert page.locator("#heatmap").bounding_box()["width"] > 600
    assert page.evaluate("document.documentElement.scrollWidth") <= 700


def test_video_events(spotted_clip, clip, store, opened):
    page, _ = opened(spotted_clip)
    raised = picture(page)
    assert page.inner_text("#suggested") == "surprise"
    press(page, "a")
    assert page.inner_text("#suggested") == "happiness"
    assert len(raised) > 20_000 and picture(page) != raised
    press(page, "a")
    options = "--store", store, "--labels", spotted_clip / "review/labels.csv", "--no-report", "--out", spotted_clip
    assert run("spot", clip, *options).status == 0
    assert len(labels(spotted_clip)) == 2 and (pd.read_csv(spotted_clip / "scores.csv").f1 == 1).all()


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
    assert labels(overlapping).estimated_action_units.tolist() == ["AU6 AU12", "L14"]
