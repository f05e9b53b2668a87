import shutil
import xml.etree.ElementTree as ET
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import torchmes
from torchmes.events import Events
from torchmes.face.regions import LOWER
from torchmes.intensity.event_regions import EYE_REGIONS
from torchmes.intensity.events import POINT_REGIONS, event_intensities
from torchmes.report.intensity_events import event_figures
from torchmes.report.page import Report, Section
from torchmes.report.timeline import timeline

from tests.support import CLIP, made_up_events, run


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


def report_of(events, out, **options):
    drawn = timeline(events, np.arange(120), np.arange(120) / 30, np.ones(120), anchor="v")
    report = Report(out, videos=1)
    report.add(Section("clip", "v", "", events, drawn, **options))
    return report.finish(method="Made up")


def test_overlapping_events_speech_and_parts_are_shown(tmp_path, visit):
    page = visit(report_of(made_up_events(), tmp_path, least_pd={"lower": 0.0214, "upper": 0.012}))
    for number, bar in enumerate(page.locator("svg[aria-label=Timeline] a").all(), 1):
        bar.click(timeout=5000)  # which fails if another bar lies over it
        assert page.url.endswith(f"#v-{number}")
    lanes = page.locator("svg[aria-label=Timeline]").text_content()
    assert all(name in lanes for name in ("speech, frames 45-90", "unusable upper", "unusable lower"))
    assert "10-40\tface covered\tlower face\t1" in page.inner_text(".unusable")
    assert "45-90" in page.inner_text(".speech") and "All of it" not in page.content()
    assert "AU6 cheek raiser, AU12 lip corner puller (estimated from movement)" in page.text_content("#v-2")
    assert "Face 2." in page.text_content("#v-5")
    assert "0.012 pupil distances in the upper face and 0.021 pupil distances in the lower" in page.inner_text(".least")


def test_the_report_claims_only_what_is_so(tmp_path):
    made_up = made_up_events()
    plain = report_of(Events(made_up.table[:4]), tmp_path).read_text()
    assert "All of it could be analysed" in plain and "No speech was seen" in plain
    assert "Face 1" not in plain and "smallest movement" not in plain
    options = {"least_pd": {"upper": 0.01, "lower": np.nan}, "speech_sought": False}
    masked = report_of(Events(unusable=made_up.unusable[:1]), tmp_path, **options).read_text()
    assert "All of it" not in masked and "No speech" not in masked and "in the upper face.</p>" in masked


def test_text_in_the_new_columns_stays_text(tmp_path):
    made_up, text = made_up_events(), "<img src=x>"
    events = Events(made_up.table.assign(action_units=text, subject=text), made_up.unusable.assign(reason=text))
    assert text not in report_of(events, tmp_path).read_text()


@pytest.mark.parametrize("preset", [None, "paper"])
def test_lid_events_are_plotted_while_the_lower_face_is_unusable(clip, store, preset):
    motion, lids = torchmes.extract(clip, store=store), made_up_events()[0]
    settings = torchmes.load_settings(preset)
    named = torchmes.features.named_features(motion, settings)
    clear = torchmes.Plots(motion, clip, settings=settings, named=named)
    named["hidden_halves"] = named["hidden_halves"].clone()
    named["hidden_halves"][10:41, LOWER] = 1
    covered = torchmes.Plots(motion, clip, settings=settings, named=named)
    for name in ("clip", "m_pattern", "displacement"):
        figure = getattr(covered, name)(lids)
        assert figure == getattr(clear, name)(lids) and "nan" not in figure.split("base64")[0]
    curve = ET.fromstring(covered.displacement(lids)).findall("{*}path[@fill='none']")[0].get("d")
    assert len({point.split()[1] for point in curve.split("L")}) > 5  # not a flat line


def test_an_events_intensity_leaves_out_the_other_half(clip, store):
    motion, made_up = torchmes.extract(clip, store=store), made_up_events()
    lids, smile, brows = event_intensities(motion, replace(made_up, table=made_up.table[:3]))
    active = [{POINT_REGIONS[place] for place in one.activity.nonzero()[:, 0]} for one in (lids, smile, brows)]
    assert active[0] & set(EYE_REGIONS) and min(active[1]) >= 6 and max(active[2], default=0) < 6
    assert all(one.found.curve.isfinite().all() for one in (lids, smile, brows))


def test_the_mouth_corners_are_the_most_active_points_of_a_smile(data, store):
    motion = torchmes.extract(data / "video/smile.mp4", store=store)
    _, face = event_figures(motion, torchmes.spot(motion))[0]
    discs = {disc[0].text: float(disc.get("r")) for disc in ET.fromstring(face).findall("{*}circle") if len(disc)}
    assert all("mouth corner" in name for name in sorted(discs, key=discs.get)[-2:])
