"""Landmark files and their labels."""

import numpy as np
import pandas as pd
import pytest

from torchmes.errors import InputError
from torchmes.io.landmark_labels import read_mmi_markers, read_units
from torchmes.io.landmarks import read_landmarks

POINTS = np.random.default_rng(0).uniform(100, 400, (5, 6, 3)).round(3)


def openface(**changes):
    columns = {"frame": range(1, 6), "timestamp": np.arange(5) * 0.04, "success": [1, 1, 0, 1, 1]}
    for axis, values in zip("xyXYZ", (*POINTS.T[:2], *-POINTS.T), strict=True):
        columns |= {f"{axis}_{point}": column for point, column in enumerate(values)}
    return pd.DataFrame(columns | changes)


@pytest.mark.parametrize(
    "saved",
    [
        lambda table: table.to_csv(index=False).replace(",", ", "),
        lambda table: table.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n"),
        lambda table: "\ufeffSession 3\n\n" + table.to_csv(index=False, sep="\t").replace("\n", "\n\n"),
        lambda table: table.iloc[::-1, ::-1].to_csv(),
    ],
)
def test_tables_as_people_save_them(tmp_path, saved):
    (path := tmp_path / "a.csv").write_text(saved(openface()), encoding="utf-8")
    expected = np.where(np.arange(5)[:, None, None] == 2, np.nan, POINTS)
    np.testing.assert_array_equal(read_landmarks(path).points, expected[..., :2])
    found = read_landmarks(path, depth=True).timed()
    np.testing.assert_array_equal(found.points, -expected)
    assert found.frames.tolist() == [0, 1, 2, 3, 4] and found.fps == pytest.approx(25)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (openface(frame=[1, 1, 2, 2, 3]), "line 3.*one face"),
        (openface(frame=[1, 2, 3, 4.5, 5]), "not a frame number"),
        (openface(y_2=[1, "x", 1, 1, 1]), "line 3: y_2 'x' is not a number"),
        (openface(timestamp=0), "timestamps do not increase"),
        (openface(timestamp=np.arange(5) * 40), "0.025 frames/s.*step by 40 s"),
        (openface().drop(columns="y_3"), "no column 'y_3'"),
        (openface()[:0], "no frames"),
    ],
)
def test_bad_tables(tmp_path, table, cause):
    table.to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(InputError, match=f"a.csv.*{cause}"):
        read_landmarks(tmp_path / "a.csv").timed()


def test_real_files(data):
    long = read_landmarks(data / "landmarks/openface_long.csv", depth=True).timed()
    table = pd.read_csv(long.path, skipinitialspace=True)
    np.testing.assert_allclose(long.points[..., 2], table.filter(regex=r"^Z_\d"))
    assert long.fps == pytest.approx(29.75, abs=0.01)
    bad = read_landmarks(data / "landmarks/openface_bad_timestamps.csv")
    with pytest.raises(InputError, match=r"1000 frames/s.*timestamps"):
        bad.timed()
    assert bad.timed(25).time_s[25] == 1 and len(bad.by_frame_68()) == len(bad.frames)
    pyfeat = read_landmarks(data / "landmarks/pyfeat.csv", depth=True).timed()
    assert pyfeat.points.shape == (40, 68, 2) and pyfeat.frames[0] == 0 and pyfeat.fps is None
    assert read_landmarks(data / "landmarks/one_frame.pts").points.shape == (1, 68, 2)


def test_a_folder_keeps_absent_and_empty_frames_missing(tmp_path):
    for number, face in zip((8, 9, 10, 12), POINTS, strict=False):
        np.savetxt(
            tmp_path / f"s1_{number}.pts", face[:, :2], header="version: 1\nn_points: 6\n{", footer="}", comments=""
        )
    (tmp_path / "s1_9.pts").write_text("")
    found = read_landmarks(tmp_path)
    assert found.frames.tolist() == [7, 8, 9, 10, 11]
    np.testing.assert_allclose(
        found.points[:, 0, 0], [POINTS[0, 0, 0], np.nan, POINTS[2, 0, 0], np.nan, POINTS[3, 0, 0]]
    )
    (tmp_path / "s1_9.pts").write_text("n_points: 6\n{\n1 2\n")
    with pytest.raises(InputError, match=r"s1_9.pts: has 1 of its 6 points"):
        read_landmarks(tmp_path)


def test_bad_arrays(tmp_path):
    for array, cause in ((np.array([{}]), "array of numbers"), (POINTS[0], "has shape"), (POINTS * 1j, "of numbers")):
        np.save(tmp_path / "a.npy", array)
        with pytest.raises(InputError, match=cause):
            read_landmarks(tmp_path / "a.npy")
    np.lib.format.open_memmap(tmp_path / "a.npy", "w+", np.uint8, (300_000, 68, 3))
    with pytest.raises(InputError, match="more than the 245,098"):
        read_landmarks(tmp_path / "a.npy")


def test_mmi_markers(tmp_path):
    def unit(number, *markers):
        inside = "".join(f'<Marker Type="{kind}" Frame="{frame}"/>' for kind, frame in markers)
        return f'<ActionUnit Number="{number}">{inside}</ActionUnit>'

    twice = unit("45", (0, 1), (1, 3), (2, 5), (3, 6), (0, 9), (1, 20), (2, 22), (3, 23), (2, 25), (3, 26), (0, 30))
    (path := tmp_path / "a.xml").write_text(f"<Coding>{twice}{unit('30L', (1, 4), (2, 9))}{unit('4')}</Coding>")
    assert read_mmi_markers(path) == ({"AU45": [(2, 4, 5, 8), (19, 21, 25, 29)]}, ["AU30L", "AU4"])
    path.write_text("<Coding>")
    with pytest.raises(InputError, match=r"a.xml: cannot be read"):
        read_mmi_markers(path)


def test_phases_out_of_order(tmp_path):
    (path := tmp_path / "a.csv").write_text("video,unit,onset,apex,offset,neutral\na,12,5,9,8,20\n")
    with pytest.raises(InputError, match="line 2: offset '8' lies before the apex"):
        read_units(path)


def people(path, *tracks):
    """A table with a face of each track's `(size, {frame: x})`, in shuffled rows."""
    shape = POINTS[0, :, :2] / 300
    rows = [(frame, *(shape * size + (x, 0)).T.ravel()) for size, places in tracks for frame, x in places.items()]
    columns = ["frame", *(f"{axis}_{point}" for axis in "xy" for point in range(6))]
    pd.DataFrame(rows, columns=columns).sample(frac=1, random_state=0).to_csv(path, index=False)
    return path


def test_a_face_is_picked_from_the_left_and_the_largest_is_the_main_one(tmp_path):
    left = (100, {frame: 3 * frame for frame in range(40) if frame != 5})
    right = (130, dict.fromkeys(range(40), 600))
    path = people(tmp_path / "a.csv", left, right, (400, {9: -900}))
    shift = POINTS[0, 0, 0] / 300
    main, first = read_landmarks(path), read_landmarks(path, face=1)
    np.testing.assert_allclose(main.points[:, 0, 0], 600 + 130 * shift)
    np.testing.assert_allclose(first.points[:, 0, 0], [left[1].get(frame, np.nan) + 100 * shift for frame in range(40)])
    assert "frame 9" in main.notes[0] and "has 2 faces; number 2 from the left" in main.notes[1]
    assert len(first.notes) == 1
    with pytest.raises(InputError, match=r"has 2 face.*no face 3"):
        read_landmarks(path, face=3)


def test_a_face_that_jumps_stays_one_person(tmp_path):
    jumping = (100, {frame: 500 * (frame >= 20) for frame in range(40)})
    found = read_landmarks(people(tmp_path / "a.csv", jumping, (20, {3: 900})))
    assert np.isfinite(found.points).all() and len(found.frames) == 40


def test_a_false_second_face_is_left_out(data):
    found = read_landmarks(data / "awkward/tables/pyfeat_one_ghost.csv")
    assert found.frames.tolist() == list(range(40)) and found.points[7, 0, 0] == 357.8
    assert len(found.notes) == 1 and "frame 7" in found.notes[0]
