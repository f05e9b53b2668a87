"""Clips show the frames that they name, and their arrows say what the words say."""

import re
import shutil
import xml.etree.ElementTree as ET

import cv2
import numpy as np
import pytest

import torchmes
from torchmes.face.regions import REGION_NAMES
from torchmes.io.encode import write_video
from torchmes.spotting.words import movement_in_words

from tests.support import run

BITS, BIT_PX, BAR_TOP_PX, BAR_LEFT_PX = 7, 16, 120, 232


@pytest.fixture(scope="module")
def numbered(clip, tmp_path_factory):
    """`clip`, with each frame's number in binary beside the face."""

    def frames():
        capture = cv2.VideoCapture(str(clip))
        for number in range(120):
            picture = capture.read()[1][..., ::-1].copy()
            bits = np.repeat((number >> np.arange(BITS)) & 1, BIT_PX)
            picture[BAR_TOP_PX : BAR_TOP_PX + len(bits), BAR_LEFT_PX:] = 60 + 130 * bits[:, None, None]
            yield picture

    return write_video(tmp_path_factory.mktemp("numbered") / "clip.mp4", frames(), 30)


def number_in(screenshot, box):
    """The number that a clip shows. The head is upright, so the crop's angle is left out."""
    grey = cv2.imdecode(np.frombuffer(screenshot, np.uint8), cv2.IMREAD_GRAYSCALE)
    heights = BAR_TOP_PX + BIT_PX * (np.arange(BITS) + 0.5)
    rows = (len(grey) * (0.5 + (heights - box[1]) / box[2])).astype(int)
    return int((grey[rows, -5] > 125) @ 2 ** np.arange(BITS))


def test_a_clip_shows_the_frames_that_it_names_and_starts_on_a_click(numbered, store, tmp_path, visit):
    run("spot", numbered, "--out", tmp_path, "--store", store)
    boxes = torchmes.extract(numbered, store=store).box.numpy()
    smile = torchmes.spot(numbered, store=store)[-1]
    page = visit(tmp_path / "report.html")
    film = page.locator(".event").last.locator("svg").first
    named = [int(text) for text in film.locator("text").all_text_contents()]
    assert (named[0], named[-1]) == (smile.onset, smile.offset) and smile.apex in named
    step_s = float(film.locator("animateTransform").get_attribute("dur")[:-1]) / len(named)

    # With the clip's clock held, the click comes in the middle of a loop.
    film.evaluate(f"svg => {{ svg.pauseAnimations(); svg.setCurrentTime({7.25 * step_s}) }}")
    page.locator("svg[aria-label=Timeline] a").last.click()
    for place in (0, 1, 6, 13):
        film.evaluate(f"svg => svg.setCurrentTime({(7.75 + place) * step_s})")
        assert number_in(film.screenshot(), boxes[named[place]]) == named[place]

    page.set_viewport_size({"width": 375, "height": 300})  # so that the clip starts far off the screen
    page.goto("about:blank")
    visit(tmp_path / "report.html").locator("svg[aria-label=Timeline] a").last.click()
    shift = "svg => svg.firstChild.transform.animVal[0]?.matrix.e"
    page.wait_for_function(f"() => ({shift})([...document.querySelectorAll('.event')].pop().querySelector('svg')) < 0")


def strips_in(folder):
    return np.hstack([cv2.imread(str(path)) for path in sorted(folder.glob("report/clips/*.jpg"))]).astype(float)


def test_a_first_run_decodes_once_and_gives_the_pictures_that_a_later_one_cuts(clip, tmp_path, monkeypatch):
    video, store = shutil.copy(clip, tmp_path), tmp_path / "store"
    with monkeypatch.context() as patched:
        patched.setattr("torchmes.report.clips._cut", None)
        assert run("spot", video, "--out", tmp_path / "first", "--store", store).status == 0
    run("spot", video, "--out", tmp_path / "later", "--store", store)
    first, later = strips_in(tmp_path / "first"), strips_in(tmp_path / "later")
    assert np.abs(first - later).mean() < 1.5
    assert [path.suffix for path in store.rglob("*")] == [".safetensors"]

    # OpenCV's own picture of the crop is the oracle for its colours.
    motion = torchmes.extract(video, store=store)
    x, y, side, _ = motion.box[0].tolist()
    crop = cv2.getRectSubPix(cv2.VideoCapture(video).read()[1], (round(side), round(side)), (x, y))
    assert first.mean((0, 1)) == pytest.approx(crop.mean((0, 1)), abs=6)


def test_without_room_for_crops_the_clips_are_cut_from_the_source(clip, tmp_path, monkeypatch):
    monkeypatch.setattr("torchmes.report.kept_crops.MOST_BYTES", 0)
    assert run("spot", clip, "--out", tmp_path / "out", "--store", tmp_path / "store").status == 0
    assert len(list(tmp_path.glob("out/report/clips/*.jpg"))) == 3


def test_the_papers_arrows_and_curves_are_its_words_and_sizes(data, store):
    video = data / "real/webcam_poses.mp4"
    motion = torchmes.extract(video, store=store)
    changes = {"spotter": "paper", "paper.peak_deviations": 1.5, "paper.macro.min_ddeg": 3}
    events = torchmes.spot(motion, settings=changes)
    assert set(events.table.kind) == {"micro", "macro"} and events.table.onset.is_monotonic_increasing
    plots = torchmes.Plots(motion, video, settings=torchmes.load_settings(changes=changes))
    for event, film in zip(events, plots.pictures(list(events))[1:], strict=True):
        drawing, regions = ET.fromstring(film), event.regions.split()
        place = [int(text.text) for text in drawing.findall(".//{*}text")].index(event.apex)
        shafts = np.array(re.findall(r"M(\S+) ([^L]+)L(\S+) ([^LM]+)M", drawing.find(".//{*}path").get("d")), float)
        drawn = (shafts[:, 2:] - shafts[:, :2]).reshape(-1, len(regions), 2)

        arrows = plots.movements.arrows(event, np.array([plots.movements.row(event.apex)]))[0]
        assert set(regions) <= set(REGION_NAMES)
        assert movement_in_words(dict(zip(regions, (arrows @ (1, 1j)).tolist(), strict=True))) == event.movement
        assert np.linalg.norm(arrows, axis=1).max() == pytest.approx(event.size_pd, abs=1e-4)
        assert (drawn[place, 0] @ arrows[0]) > 0 and ((drawn * arrows).sum(-1) >= -1e-3).all()
