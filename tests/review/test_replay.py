"""What the page is given to draw."""

import base64

import cv2
import numpy as np

from torchmes.io.sources import open_source
from torchmes.io.video import VideoFile

from tests.review.support import client, items, numbered_run


def heat(page, item):
    window = page.get("/0/window", query_string={name: item[name] for name in ("onset", "offset", "regions")}).json
    frames = np.round(np.array(window["sample_s"]) * 30)
    return frames, dict(zip(window["names"], np.array(window["heat"], float), strict=True))


def test_the_heatmap_is_in_step_with_the_face(spotted_clip):
    """The script raises the brows in frames 21-33."""
    page = client(spotted_clip)
    frames, rows = heat(page, items(page)[0])
    brow = rows["left brow inner"]
    raised = frames[brow > brow.max() / 2]
    assert raised.min() > 21 and raised.max() < 33


def test_a_covered_half_shows_no_movement(overlapping):
    frames, rows = heat(client(overlapping), {"onset": 40, "offset": 70, "regions": ""})
    covered = frames <= 40
    assert {name.split()[1] for name, row in rows.items() if not np.isnan(row[covered]).all()} == {"brow"}
    assert not any(np.isnan(row[~covered]).any() for row in rows.values())


def test_a_jump_seeks_and_playing_reads_on(tmp_path, monkeypatch):
    page, starts, frames = client(numbered_run(tmp_path / "out", 30, 400, [(5, 10, 30, 1)])), [], VideoFile.frames
    monkeypatch.setattr(VideoFile, "frames", lambda self, first=0: starts.append(first) or frames(self, first))
    for block in (40, 41, 43, 2):
        assert page.get(f"/0/faces/{block}").json["blank"] == []
    assert starts == [320, 16]


def test_a_folder_of_frames_steps_over_missing_images(tmp_path):
    out = numbered_run(tmp_path / "out", 30, 40, [(5, 10, 30, 1)])
    (tmp_path / "images").mkdir()
    for frame in open_source(out / "numbers.mp4").frames():
        if frame.index != 9:
            cv2.imwrite(str(tmp_path / f"images/{frame.index}.png"), frame.picture.rgb())
    (tmp_path / "images/12.png").write_bytes(b"damaged")
    record = (out / "run.json").read_text().replace("out/numbers.mp4", "images")
    (out / "run.json").write_text(record.replace('"given_fps": null', '"given_fps": 30'))
    page = client(out)
    assert page.get("/0/window?onset=5&offset=30").json["frames"][7:11] == [7, 8, 10, 11]
    block = page.get("/0/faces/1").json
    strip = cv2.imdecode(np.frombuffer(base64.b64decode(block["strip"].partition(",")[2]), np.uint8), 0)
    assert block["blank"] == [9, 12]
    assert np.round(strip[210, 210::280] / 30).tolist() == [0, 0, 2, 3, 0, 5, 6, 7]
