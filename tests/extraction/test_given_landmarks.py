"""The user's own landmarks, right and wrong."""

from itertools import islice

import numpy as np
import pandas as pd
import pytest

import torchmes
from torchmes.errors import InputError, SettingsError
from torchmes.face.finder import face_finder
from torchmes.face.regions import DLIB_68
from torchmes.io.encode import write_video

from tests.support import CLIP, run

FRAMES = 24


@pytest.fixture(scope="module")
def frames(renderer):
    return np.stack(list(islice(renderer.frames(CLIP), FRAMES)))


@pytest.fixture(scope="module")
def points(frames):
    (mesh,) = face_finder().faces(frames[0])
    return np.tile(mesh[DLIB_68, :2], (FRAMES, 1, 1))


@pytest.fixture(scope="module")
def video(frames, tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("given") / "short.mp4", frames, 30)


@pytest.mark.parametrize(
    ("scale", "message"),
    [
        (0.5, r"another scale than the 320x320 picture.*x times (1.9\d|2.0\d) and y times (1.9\d|2.0\d)"),
        (2, r"another scale.*x times 0.50 and y times 0.50|outside the 320x320 picture"),
        (1.25, r"another scale.*x times 0.80 and y times 0.80"),
        ((1, 0.75), r"another scale.*x times 1.00 and y times 1.3\d"),
        (4, "outside the 320x320 picture; give them in its pixels"),
        (1 / 320, "in pixels of the video"),
    ],
)
def test_points_at_another_scale_are_refused(video, points, tmp_path, scale, message):
    np.save(tmp_path / "points.npy", points * scale)
    with pytest.raises(InputError, match=f"points.npy: .*({message})"):
        torchmes.extract(video, landmarks=tmp_path / "points.npy")


def test_another_trackers_points_are_taken_as_they_are(frames, points):
    theirs = points + np.random.default_rng(0).normal(0, 2, points.shape[1:]) + (3, -2)
    theirs[20:] = np.nan
    motion = torchmes.extract(frames, fps=30, landmarks=theirs)
    assert motion.track.tolist() == [0] * 20 + [-1] * 4 and motion.notes == ()
    np.testing.assert_allclose(motion.landmarks[:20, :, :2], theirs[:20], atol=0.2)


def test_points_are_taken_where_the_models_see_no_face(frames, points):
    noise = np.random.default_rng(0).integers(0, 256, frames.shape, np.uint8)
    assert torchmes.extract(noise, fps=30, landmarks=points).paired.any()


def test_without_the_models_only_the_picture_is_checked_and_a_note_says_so(video, points, tmp_path):
    np.save(tmp_path / "points.npy", points)
    for _ in ("extracted", "stored"):
        with pytest.warns(UserWarning, match="points.npy: the points were not checked against the face"):
            torchmes.extract(video, landmarks=tmp_path / "points.npy", weights=tmp_path, store=tmp_path / "store")
    with pytest.raises(InputError, match="outside the 320x320 picture"):
        torchmes.extract(video, landmarks=points * 4, weights=tmp_path)


def test_points_must_be_as_long_as_the_video(video, frames, points, tmp_path):
    np.save(tmp_path / "points.npy", np.r_[points, points])
    with pytest.raises(InputError, match="has points for frame 47, past the end"):
        torchmes.extract(video, landmarks=tmp_path / "points.npy")
    with pytest.raises(InputError, match=r"expected shape \(24, 68, 2\)"):
        torchmes.extract(iter(frames), fps=30, landmarks=points[:-1])


def test_face_picks_from_a_table_of_several(frames, points, tmp_path):
    video = write_video(tmp_path / "two.mp4", np.concatenate((frames, frames), axis=2), 30)
    columns = [f"{axis}_{point}" for axis in "xy" for point in range(68)]
    tables = [
        pd.DataFrame(np.add(points, (shift, 0)).transpose(0, 2, 1).reshape(FRAMES, -1), columns=columns).assign(
            frame=range(1, FRAMES + 1), face_id=number, success=1
        )
        for number, shift in enumerate((320, 0))
    ]
    pd.concat(tables).sort_values("frame", kind="stable").to_csv(tmp_path / "two.csv", index=False)
    for face, x in ((1, 160), (2, 480)):
        motion = torchmes.extract(video, landmarks=tmp_path / "two.csv", face=face)
        assert motion.first_sight().x == pytest.approx(x, abs=10)
    result = run("spot", video, "--landmarks", tmp_path / "two.csv", "--out", tmp_path / "out", "--no-report")
    assert result.status == 0 and "two.csv" in result.out + result.err and "--face" in result.out + result.err
    with pytest.raises(SettingsError, match="with --landmarks, pick one with --face N"):
        torchmes.spot(video, landmarks=tmp_path / "two.csv", face="all")
