"""A corpus's index, misses, settings, notes and overview, in a browser."""

import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import torchmes
from torchmes.corpus.labels import Labels
from torchmes.events import Events
from torchmes.io.encode import write_video
from torchmes.io.recording import Recording
from torchmes.motion.batch import Batch
from torchmes.report.clips import ClipCache
from torchmes.report.page import Report, Section
from torchmes.report.timeline import timeline
from torchmes.runs.describe import Describer
from torchmes.runs.results import Results
from torchmes.spotting.spotter import ByDefaultRules
from torchmes.spotting.stages import Stages

from tests.report.test_report import report_of
from tests.support import CLIP, made_up_events, run

PHONE = {"width": 360, "height": 700}


@pytest.fixture(scope="module")
def scored(clip, store, tmp_path_factory):
    """The report of a corpus with a perfect video, a poor one, a broken one and one that is absent."""
    (corpus := tmp_path_factory.mktemp("scored") / "Zoë's study").mkdir()
    for name in ("all right", "poor"):
        shutil.copy2(clip, corpus / f"{name}.mp4")
    (corpus / "broken.mp4").write_text("no video")
    brows, smile = CLIP.labels("poor", 30).itertuples()
    poor = [("macro", brows.onset, brows.offset), ("macro", smile.onset, smile.onset + 8), ("micro", 105, 115)]
    labels = [CLIP.labels(video, 30) for video in ("all right", "broken", f"{corpus}/absent")]
    labels.append(pd.DataFrame([*poor, ("micro", 200, 210)], columns=["kind", "onset", "offset"]).assign(video="poor"))
    pd.concat(labels)[["video", "kind", "onset", "offset"]].to_csv(corpus / "labels.csv", index=False)
    assert run("spot", corpus, "--out", corpus.parent / "out", "--store", store, "--sensitivity", 0.9).status == 3
    return corpus.parent / "out/report.html"


def test_the_index_is_one_table_with_the_worst_first(scored, visit):
    page = visit(scored)
    rows = [row.split("\t")[:6] for row in page.locator("#videos tr").all_inner_texts()]
    assert rows == [
        ["video", "F1", "found", "missed", "false", "usable"],
        ["absent", "0.00", "0", "2", "0", "0%"],
        ["broken", "0.00", "0", "2", "0", "0%"],
        ["poor", "0.00", "0", "4", "2", "100%"],
        ["all right", "1.00", "2", "0", "0", "100%"],
    ]
    page.locator("#videos").get_by_text("broken").click()
    brows = CLIP.labels("broken", 30).iloc[0]
    assert all(text in page.inner_text(":target") for text in ("is damaged", f"micro {brows.onset}-{brows.offset}"))
    page.locator("#videos").get_by_text("poor").click()
    assert page.inner_text(":target h2") == "poor"


def test_each_miss_has_its_reason_clip_and_curves(scored, visit):
    page = visit(scored)
    reasons = ["other kind", "too little overlap", "under the threshold", "unusable"]
    assert page.locator(".miss .reason").all_inner_texts() == reasons
    misses = page.locator(".miss").all()
    assert [miss.locator("svg").count() for miss in misses] == [3, 3, 3, 0]  # the last lies past the video's end
    assert "brow" in misses[0].locator("svg").last.text_content()
    page.locator("a[id*=label]").first.click()
    assert "other kind" in page.inner_text(":target")


def test_the_page_states_its_settings_and_terms_and_no_path(scored, visit):
    page = visit(scored)
    page.get_by_text("Settings", exact=True).click()
    assert "default.sensitivity\t0.9" in page.inner_text("#settings") and "paper." not in page.inner_text("#settings")
    assert all(term in page.text_content("#legend") for term in ("Score", "Disorder (pink)", "micro (orange)", "F1"))
    text = page.text_content("body")
    assert "labels.csv: 1 label(s) start after" in text and "Zoë" not in text and "pytest" not in scored.read_text()
    assert "nan" not in text.lower().split()


def test_on_a_phone_nothing_overflows_or_shrinks_away(scored, visit):
    page = visit(scored)
    page.set_viewport_size(PHONE)
    page.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    sizes = page.evaluate("[...document.querySelectorAll('svg text')].map(text => 11 * text.getScreenCTM().a)")
    assert min(sizes) > 9
    last_bar = page.locator("svg[aria-label=Timeline] a rect").last.bounding_box()
    assert last_bar["x"] + last_bar["width"] <= PHONE["width"]


def test_two_hundred_events_can_be_sorted(tmp_path, visit):
    random = np.random.default_rng(0)
    table = made_up_events().table.sample(200, replace=True, random_state=0).sort_values("onset")
    table = table.assign(score=random.permutation(200) / 10, size_pd=random.uniform(0, 0.1, 200))
    page = visit(report_of(Events(table), tmp_path))

    def shown():
        script = "rows => rows.map(row => [row.getBoundingClientRect().top, row.cells[0].textContent - 1])"
        return table.iloc[[place for _, place in sorted(page.locator(".overview tbody tr").evaluate_all(script))]]

    assert len(shown()) == 200 and shown().onset.is_monotonic_increasing
    page.locator(".overview").get_by_text("score").click()
    assert shown().score.is_monotonic_decreasing
    page.locator(".overview").get_by_text("kind").click()
    assert shown().kind.is_monotonic_decreasing and shown().query("kind == 'micro'").onset.is_monotonic_increasing
    page.locator(".overview a").last.click()
    assert page.url.endswith("#v-200") and "<script" not in page.content()


def test_a_videos_own_page_repeats_its_notes_and_the_settings(tmp_path):
    report = Report(tmp_path, videos=13)
    drawn = timeline(Events(), np.arange(9), np.arange(9) / 30, np.ones(9))
    for number, (video, share) in enumerate({"a": 1.0, "a b": 0.999, "3": 0.5}.items()):
        report.add(Section(video, f"v{number}", "", Events(), drawn, usable_share=share))
    notes = ["a shows 2 faces", "a b shows 3 faces", f"{tmp_path}/c.csv: has a ghost", "3 label(s) were cut"]
    settings = {"model": {"checkpoint": tmp_path / "m.ckpt"}}
    index = report.finish(method="M", notes=notes, settings=settings, files={"3": [tmp_path / "c.csv"]}).read_text()
    pages = {path.name: path.read_text() for path in (tmp_path / "report").iterdir()}
    short = [note.removeprefix(f"{tmp_path}/") for note in notes]
    said = {name: [note for note in short if f"Note: {note}" in page] for name, page in pages.items()}
    assert said == {"a.html": short[:1], "a b.html": short[1:2], "3.html": short[2:3]}
    assert all(note in index for note in short) and index.index("50%") < index.index("99%") < index.index(">100%")
    assert all(">m.ckpt<" in page and str(tmp_path) not in page for page in (index, *pages.values()))


def test_each_face_of_a_video_has_a_section(clip, store, tmp_path, visit):
    motion, settings = torchmes.extract(clip, store=store), torchmes.load_settings()
    stages = Stages(Batch([replace(motion, person=2), replace(motion, person=1)]))
    results = Results(events=stages.events(ByDefaultRules().spot(stages)))
    results.add_input("clip", {"frames": 120, "fps": 30})
    missed = pd.DataFrame([{"video": "clip", "kind": "micro", "onset": 105, "offset": 115}])
    results.score(Labels(tmp_path, pd.concat([CLIP.labels("clip", 30), missed], ignore_index=True)))
    describer = Describer({"clip": Recording("clip", clip)}, settings, ClipCache(), intensity=False)
    describer.take(stages)
    report = Report(tmp_path, videos=1)
    describer.draw(report, results, threads=1)
    page = visit(report.finish(method="M"))
    assert page.locator("h2").all_inner_texts() == ["clip, face 1", "clip, face 2"]
    assert [section.locator(".event").count() for section in page.locator("section").all()] == [2, 2]
    assert page.get_by_text("Matches a label").count() == 2 and page.locator(".miss").count() == 1
    page.locator("#videos").get_by_text("face 2").click()
    assert page.inner_text(":target h2") == "clip, face 2"


def test_labels_in_an_excluded_stretch_are_not_scored(tmp_path):
    made_up = made_up_events()
    excluded = made_up.unusable[:1].assign(reason="excluded", part="face")  # frames 10 to 40
    results = Results(events=Events(unusable=pd.concat([excluded, excluded.assign(face=2)])))
    results.add_input("clip", {"frames": 120, "fps": 30})
    rows = [("clip", 12, 20), ("clip", 35, 44), ("clip", 36, 45), ("other", 12, 20)]
    results.score(Labels(tmp_path, pd.DataFrame(rows, columns=["video", "onset", "offset"]).assign(kind="micro")))
    assert results.labels.table.onset.tolist() == [36, 12] and "2 label(s) lie mostly in excl" in results.log.notes[0]
    assert results.scores.query("scope == 'overall'").fn.tolist() == [2, 0, 2]


def test_two_people_get_their_own_clips_and_curves_and_no_shared_subject(renderer, tmp_path, visit):
    first = list(renderer.frames(CLIP))[45:]
    pair = (np.hstack((frame, frame[..., ::-1] // 4 + frame // 4 * 3)) for frame in first)  # the second is paler
    video = write_video(tmp_path / "pair.mp4", pair, 30)
    options = ["--set", "extraction.face=all", "--one-subject-per-video", "--export", "curves"]
    assert run("spot", video, "--out", tmp_path / "out", "--store", tmp_path / "store", *options).status == 0
    events = pd.read_csv(tmp_path / "out/events.csv")
    assert sorted(events.face) == [1, 2] and events.subject.isna().all()
    assert sorted(path.name for path in (tmp_path / "out/curves").iterdir()) == ["pair.face1.csv", "pair.face2.csv"]
    page = visit(tmp_path / "out/report.html")
    one, other = (section.locator(".event image").get_attribute("href") for section in page.locator("section").all())
    assert one != other
