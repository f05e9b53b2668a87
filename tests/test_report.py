import shutil
import xml.etree.ElementTree as ET

import numpy as np
import pandas as pd
import pytest
from support import CLIP, run

import torchmes


@pytest.fixture
def visit(browser):
    """Opens a file offline, and fails on any script, error or request for another place."""
    context, problems = browser.new_context(offline=True), []
    page = context.new_page()
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or problems.append(request.url))
    page.on("console", lambda message: problems.append(message.text))
    yield lambda path: (page.goto(path.as_uri()), page)[1]
    context.close()
    assert problems == []


def test_report_shows_each_event_moving_beside_its_curves(clip, store, tmp_path, visit):
    missed = pd.DataFrame([{"video": "clip", "kind": "micro", "onset": 105, "offset": 115}])
    pd.concat([CLIP.labels("clip", 30)[1:], missed]).to_csv(tmp_path / "labels.csv")
    run("spot", clip, "--labels", tmp_path / "labels.csv", "--out", tmp_path / "out", "--store", store)
    page = visit(shutil.move(tmp_path / "out/report.html", tmp_path / "alone.html"))
    assert page.locator("svg[aria-label='The regions on the face'] rect").count() == 18
    assert all(
        lane in page.locator("svg[aria-label=Timeline]").text_content()
        for lane in ("events", "labels", "unusable", "states")
    )
    first, second = page.locator(".event").all()
    assert "brows up" in first.inner_text() and "Matches no label" in first.inner_text()
    assert "Matches a label" in second.text_content() and "105-115" in page.locator(".missed").inner_text()
    assert [
        name.split(":")[0][:12] for name in (svg.get_attribute("aria-label") for svg in second.locator("svg").all())
    ] == ["The event in", "M-pattern", "Displacement"]

    page.locator("svg[aria-label=Timeline] a").last.click()
    assert page.url.endswith(second.get_attribute("id"))
    film, shots = second.locator("svg").first, set()
    for time_s in (0, 2):
        film.evaluate(f"svg => {{ svg.pauseAnimations(); svg.setCurrentTime({time_s}) }}")
        shots.add(film.screenshot())
    assert len(shots) == 2 and min(map(len, shots)) > 20_000  # two different photographs, not blank boxes


def test_many_videos_get_an_index_and_pages_that_a_later_run_clears(clip, store, tmp_path, visit):
    torchmes.extract(clip, store=store)
    out = tmp_path / "out"
    for number in range(13):
        shutil.copy2(clip, tmp_path / f"<b>#{number}.mp4")
    (tmp_path / "broken.mp4").touch()
    assert run("spot", tmp_path, "--out", out, "--store", store).status == 3
    page = visit(out / "report.html")
    assert (out / "report.html").stat().st_size < 10_000 and "the file is empty" in page.locator(
        ".problem"
    ).inner_text()
    page.get_by_text("<b>#7").click()
    assert page.locator("h2").inner_text() == "<b>#7" and page.locator(".event").count() == 2

    (out / "report/mine.html").write_text("<p>notes</p>")
    run("spot", clip, "--out", out, "--store", store, "--no-report")
    assert [path.name for path in out.rglob("*") if path.suffix in (".html", ".jpg")] == ["mine.html"]


def test_unusable_stretches_are_shown_with_their_reason(data, store, tmp_path, visit):
    run("spot", data / "video/smile_then_no_face.mov", "--out", tmp_path, "--store", store)
    assert "72-168\tno face" in visit(tmp_path / "report.html").locator(".unusable").inner_text()


def test_a_second_report_decodes_nothing(clip, store, tmp_path, monkeypatch):
    run("spot", clip, "--out", tmp_path, "--store", store)
    first = (tmp_path / "report.html").read_bytes()
    monkeypatch.setattr("av.open", None)
    assert run("spot", clip, "--out", tmp_path, "--store", store).status == 0
    assert (tmp_path / "report.html").read_bytes() == first


def test_plots_are_svg_for_notebooks(clip, store):
    motion = torchmes.extract(clip, store=store)
    events, plots = torchmes.spot(motion), torchmes.Plots(motion, clip)
    for figure in (
        plots.timeline(events),
        plots.regions(),
        plots.clip(events[0]),
        plots.m_pattern(events[0]),
        plots.displacement(events[1]),
    ):
        assert len(ET.fromstring(figure._repr_svg_())) and "nan" not in figure.split("base64")[0]


def test_intensity_adds_two_figures_to_each_event_and_a_feature(clip, store, tmp_path, visit):
    run("spot", clip, "--out", tmp_path, "--store", store, "--intensity")
    assert [
        event.locator("> .figures > svg").count() for event in visit(tmp_path / "report.html").locator(".event").all()
    ] == [5, 5]
    run("extract", clip, "--out", tmp_path, "--store", store, "--intensity")
    curve = np.load(tmp_path / "numpy/clip.npz")["intensity"]
    assert curve[26] > 0.8 and curve[72] > 0.8 and curve[45] < 0.1
