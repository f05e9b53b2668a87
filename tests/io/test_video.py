import contextlib
from functools import partial
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from torchmes.errors import InputError
from torchmes.io.folder import numbered
from torchmes.io.sources import open_source
from torchmes.io.timeline import even_rows

from tests.io import clips


def numbered_picture(index):
    picture = np.full((64, 96, 3), 20 + 3 * index, np.uint8)
    picture[:16, :16] = 250
    return picture


encode = partial(clips.encode, picture=numbered_picture)


def save_frames(folder, names):
    folder.mkdir(exist_ok=True)
    for index, name in enumerate(names):
        cv2.imwrite(str(folder / name), numbered_picture(index))
    return folder


@pytest.mark.parametrize(
    ("name", "codec", "layout", "fps"),
    [
        ("a.mp4", "libx264", "yuv420p", 30),
        ("a.mkv", "libx264", "yuv444p", 240),
        ("a.mov", "libx265", "yuv420p10le", 60),
        ("a.avi", "mjpeg", "yuvj420p", 12),
        ("a.ts", "libx264", "yuv420p", 25),
        ("a.mkv", "ffv1", "gray", 200),
    ],
)
def test_codecs_give_every_frame_in_order(tmp_path, name, codec, layout, fps):
    source = open_source(encode(tmp_path / name, codec=codec, layout=layout, fps=fps))
    frames = list(source.frames())
    assert (source.fps, source.frame_count) == (pytest.approx(fps, rel=0.01), 40)
    assert [frame.time_s for frame in frames] == pytest.approx(np.arange(40) / fps, abs=1e-3)
    assert [frame.picture.rgb()[40, 60, 1] for frame in frames] == pytest.approx(20 + 3 * np.arange(40), abs=4)
    assert frames[5].picture.grey()[4, 4] > 220 > frames[5].picture.grey()[40, 60]


def test_variable_rate_holds_over_short_gaps_and_lists_long_ones(tmp_path):
    source = open_source(encode(tmp_path / "a.mp4", stamps=[*range(10), 12, 13, 14, 30, 31]))
    rows = list(even_rows(source.frames(), fps=source.fps, stride=1))
    assert source.fps == 30 and len(rows) == 32
    assert [row.frame for row in rows[8:14]] == [8, 9, 9, 9, 10, 11]
    assert [row.grey is None for row in rows[14:31]] == [False, *[True] * 15, False]


def test_a_resolution_change_keeps_one_size(tmp_path):
    first, second = encode(tmp_path / "a.h264"), encode(tmp_path / "b.h264", size=(192, 128))
    (tmp_path / "c.h264").write_bytes(first.read_bytes() + second.read_bytes())
    pictures = [frame.picture.grey() for frame in open_source(tmp_path / "c.h264").frames()]
    assert len(pictures) == 80 and len({picture.shape for picture in pictures}) == 1


def test_real_rotation_tag_and_wrong_header(data):
    upright, turned = (
        next(open_source(data / "video" / name).frames()).picture.rgb() for name in ("smile.mp4", "smile_rotated.mp4")
    )
    assert np.abs(upright.astype(int) - turned).mean() < 3
    source = open_source(data / "video/small_face_1080p.avi")
    times = [frame.time_s for frame in source.frames()]
    assert source.fps == 30 and len(times) == 30 and times == sorted(times) and times[0] == 0


def test_folders_are_ordered_by_number_with_gaps(tmp_path):
    folder = save_frames(
        tmp_path / "f", ["s6_8.JPG", "s6_9.jpg", "s6_10.png", "s6_11.jpg", "s6_13.jpg", "._s6_9.jpg", "cover.png"]
    )
    (folder / "s6_12.jpg").write_bytes((folder / "s6_9.jpg").read_bytes()[:200])
    source = open_source(folder, fps=30)
    rows = list(even_rows(source.frames(), fps=30, stride=1))
    assert [(row.frame, row.grey[40, 60]) for row in rows] == [(7, 20), (8, 23), (9, 26), (10, 29), (10, 29), (12, 32)]


def truncated(path, **options):
    content = encode(path, stamps=range(75), **options).read_bytes()
    path.write_bytes(content[: len(content) * 3 // 4])


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.mp4", lambda path: None, "no such file"),
        ("a.mp4", lambda path: path.touch(), "is empty"),
        ("a.mp4", lambda path: path.write_text("not a video"), "damaged or not a video"),
        ("a.mp4", truncated, "damaged"),
        ("a.mp4", lambda path: truncated(path, muxing={"movflags": "faststart"}), "cut short"),
        ("a.mkv", truncated, "cut short"),
        ("a.avi", lambda path: truncated(path, codec="mjpeg", layout="yuvj420p"), "cut short"),
        ("a.mp4", lambda path: encode(path, stamps=[0]), "too short"),
        ("a.mp4", lambda path: encode(path, fps=5), "5 frames/s is outside"),
        ("f", lambda path: path.mkdir(), "no numbered images"),
        ("f", lambda path: save_frames(path, ["1.png", "2.png"]), "give it with --fps"),
        ("f", lambda path: save_frames(path, ["a1.png", "a01.png"]), "same frame number"),
        ("f", lambda path: save_frames(path, ["a1.png", "a2.png", "calib0.png"]), "calib0.png: is not named like"),
    ],
)
def test_each_bad_input_has_its_own_error(tmp_path, name, make, cause):
    make(tmp_path / name)
    with pytest.raises(InputError, match=cause) as error:
        list(open_source(tmp_path / name).frames())
    assert str(tmp_path / name) in str(error.value)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    return [encode(folder / "a.mp4"), encode(folder / "a.mkv"), encode(folder / "a.avi", codec="mpeg4")]


@given(st.integers(0, 2), st.lists(st.tuples(st.floats(0, 0.999), st.integers(0, 255)), min_size=1, max_size=12))
def test_corrupt_bytes_give_frames_or_a_clear_error(whole, which, damage):
    content, path = bytearray(whole[which].read_bytes()), whole[which].with_stem("damaged")
    for place, value in damage:
        content[int(place * len(content))] = value
    path.write_bytes(content)
    with contextlib.suppress(InputError):
        source = open_source(path)
        frames = [row.frame for row in even_rows(source.frames(), fps=source.fps, stride=1)]
        assert frames == sorted(frames) and len(frames) < 3000


def test_of_several_numbers_the_counter_orders_the_frames():
    names = ["f_0003_10ms.jpg", "f_0001_37ms.jpg", "f_0002_74ms.jpg"]
    assert [(index, path.name[5]) for index, path in numbered(map(Path, names)).items()] == [
        (0, "1"),
        (1, "2"),
        (2, "3"),
    ]


@pytest.mark.parametrize(("fps", "stride"), [(30, 1), (200, 7)])
@pytest.mark.parametrize(("leading", "trailing"), [(0, 0), (1, 1), (2, 3), (0, 9), (20, 0)])
def test_unreadable_images_at_a_folders_ends_get_rows(tmp_path, fps, stride, leading, trailing):
    """The files run from 46, as in a dataset's clip. The numbers before that are no unreadable images."""
    names = [f"img{number}.jpg" for number in range(46, 86)]
    folder = save_frames(tmp_path / "f", names)
    for name in names[:leading] + names[len(names) - trailing :]:
        (folder / name).write_bytes(b"")
    rows = list(even_rows(open_source(folder, fps=fps).frames(), fps=fps, stride=stride))
    runs = [[row.frame for row in run] for blank, run in groupby(rows, lambda row: row.grey is None) if blank]
    expected = [(45, 44 + leading)] * bool(leading) + [(85 - trailing, 84)] * bool(trailing)
    assert [(run[0], run[-1]) for run in runs] == expected and rows[0].frame == 45
    assert [row.time_s for row in rows] == pytest.approx([row.frame / fps for row in rows])
    assert (np.diff([row.frame for row in rows]) > 0).all()
