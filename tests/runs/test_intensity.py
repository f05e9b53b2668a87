"""`torchmes intensity`, and intensity beside spotting."""

import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import load_file

import torchmes
from torchmes.face.regions import MOVING, REGION_NAMES
from torchmes.functional import pca_intensity
from torchmes.intensity.action_units import phase_curve
from torchmes.intensity.events import event_intensities, motion_intensity
from torchmes.intensity.scripted import movement, neutral_face, scripted
from torchmes.io.landmarks import read_landmarks
from torchmes.report.intensity_events import event_figures

from tests.support import CLIP, run


def test_the_smile_rises_and_falls_on_time(data, tmp_path):
    assert run("intensity", data / "video/smile.mp4", "--out", tmp_path).status == 0
    table, found = pd.read_csv(tmp_path / "intensity.csv"), pd.read_csv(tmp_path / "sequences.csv").iloc[0]
    assert list(table) == ["video", "frame", "time_s", "intensity"] and table.frame.tolist() == list(range(72))
    assert 16 <= found.rise <= 20 and 69 <= found.fall <= 71
    assert table.intensity[:16].max() < 0.1 and table.intensity[21:69].min() > 0.8 and table.intensity[71] < 0.4


def test_openface_units_guide_the_curve(data, tmp_path):
    path = data / "landmarks/openface_long.csv"
    theirs = pd.read_csv(path, skipinitialspace=True)
    (tmp_path / "units.csv").write_text("video,unit,onset,apex,offset,neutral\nopenface_long,12,212,250,305,345\n")
    assert run("intensity", path, "--action-units", tmp_path / "units.csv", "--out", tmp_path / "out").status == 0
    assert theirs.filter(regex="AU.*_r").corrwith(pd.read_csv(tmp_path / "out/intensity.csv").intensity).max() > 0.85
    assert theirs.AU12_r.corr(pd.read_csv(tmp_path / "out/unit_intensity.csv").intensity) > 0.8


def test_a_bu4dfe_root(tmp_path):
    made = iter(scripted(9, frames=(30, 36), points=83, jumping=0, expressions=["smile", "surprise", "brow raise"]))
    for subject in ("F001", "F002", "M001"):
        for emotion in ("Happy", "Surprise", "Sad"):
            (folder := tmp_path / "root" / subject / emotion).mkdir(parents=True)
            points = next(made).points * (1, -1, -1)
            for frame, face in enumerate(points[16:] if (subject, emotion) == ("M001", "Happy") else points):
                np.savetxt(folder / f"{frame:03}.bnd", np.c_[range(83), face], "%.3f")
    done = run("intensity", tmp_path / "root", "--out", out := tmp_path / "out", "--set", "clusters=2")
    assert done.status == 0 and "OSVR-L2" in done.out and "global PCA" in done.out
    shapes = pd.read_csv(out / "sequences.csv", index_col="video")["shape"]
    assert shapes.pop("M001/Happy") == "fall" and set(shapes) == {"box"}
    assert pd.read_csv(out / "intensity.csv").time_s[25] == 1
    assert load_file(out / "aligned.safetensors")["points"].shape == (3, 83, 30, 9)
    assert pd.read_csv(out / "clusters.csv").groupby("emotion").cluster.max().to_dict() == dict.fromkeys(
        ("happy", "sad", "surprise"), 2
    )
    assert len([ElementTree.parse(path) for path in out.rglob("*.svg")]) == 11

    assert run("intensity", folder, "--no-plots", "--out", out).status == 0
    assert not list(out.rglob("*.svg")) and json.loads((out / "run.json").read_text())["format"] == 2


def test_an_mmi_root(clip, tmp_path):
    (session := tmp_path / "Sessions/7").mkdir(parents=True)
    (session / "S001-007.mp4").write_bytes(clip.read_bytes())
    markers = "".join(f'<Marker Type="{k}" Frame="{f}"/>' for k, f in ((0, 1), (1, 55), (2, 70), (3, 76), (0, 97)))
    (session / "S001-007-oao_aucs.xml").write_text(
        f'<C><ActionUnit Number="12">{markers}</ActionUnit><ActionUnit Number="1"/></C>'
    )
    done = run("intensity", tmp_path, "--out", tmp_path / "out")
    assert done.status == 0 and "published on MMI" in done.out and "1 action unit(s) lack" in done.err
    curve = pd.read_csv(tmp_path / "out/unit_intensity.csv")
    assert set(curve.unit) == {"AU12"} and curve.intensity.corr(curve.time_s.map(CLIP.expressions[1].strength)) > 0.9
    assert "AU12" in (tmp_path / "out/units.svg").read_text()


def test_given_course_truth_and_neutral_face(tmp_path):
    frames, rng = np.arange(90), np.random.default_rng(0)
    smile, brows = phase_curve(frames, [(-9, -5, 30, 40)]), phase_curve(frames, [(55, 62, 70, 78)])
    points = neutral_face() + np.multiply.outer(0.2 * smile, movement("smile")) + rng.normal(0, 0.003, (90, 68, 3))
    np.save(tmp_path / "a.npy", points + np.multiply.outer(0.05 * brows, movement("brow raise")))
    np.save(tmp_path / "rest.npy", neutral_face()[None])
    for name, truth, option in (
        ("brows", brows, ("--approximation", "brows.csv")),
        ("smile", smile, ("--neutral", "rest.npy")),
    ):
        pd.DataFrame({"video": "a", "frame": frames, "intensity": 5 * truth}).to_csv(path := tmp_path / f"{name}.csv")
        done = run(
            "intensity", tmp_path / "a.npy", option[0], tmp_path / option[1], "--truth", path, "--out", tmp_path / name
        )
        scores = pd.read_csv(tmp_path / name / "scores.csv").iloc[0]
        assert done.status == 0 and "time_s is blank" in done.err and scores.pcc > 0.95 and scores.mae < 2


def test_bad_inputs_do_not_stop_the_rest(tmp_path):
    (inputs := tmp_path / "in").mkdir()
    points = scripted(1)[0].points
    points[10] = np.nan
    for name, array in (("=<b>", points), ("flat", points[..., :2]), ("lost", points * np.nan)):
        np.save(inputs / f"{name}.npy", array)
    (inputs / "empty.csv").touch()
    done = run("intensity", inputs, tmp_path / "gone.mp4", "--fps", 25, "--align", "--out", out := tmp_path / "out")
    assert done.status == 3 and "3 of 5 inputs" in done.err and "--2d" in done.err and "lost.npy" in done.err
    table = pd.read_csv(out / "intensity.csv")
    assert set(table.video) == {"'=<b>", "flat"} and set(table.frame[table.intensity.isna()]) == {10}
    assert all("<b>" not in path.read_text() for path in out.glob("plots/*"))
    assert run("intensity", inputs / "lost.npy", "--out", tmp_path / "none").status == 1
    assert "no setting kept" in run("intensity", inputs, "--set", "kept=1", "--out", out).err


def test_intensity_beside_spotting(clip, store):
    motion, events = torchmes.extract(clip, store=store), torchmes.spot(clip, store=store)
    time_s = motion.time_s.numpy()
    for act, one, region in zip(CLIP.expressions, event_intensities(motion, events), ("brow", "mouth"), strict=True):
        assert np.corrcoef(one.found.curve, [act.strength(at) for at in time_s[one.rows]])[0, 1] > 0.95
        assert all(region in REGION_NAMES[MOVING[place]] for place in one.activity.topk(2).indices)
    figures = event_figures(motion, events)
    assert list(figures) == [0, 1] and "mouth corner" in figures[1][1]
    assert event_figures(motion, events.of("another")) == {}
    curve = motion_intensity(motion)
    truth = [sum(act.strength(at) / act.amplitude_pd for act in CLIP.expressions) for at in time_s]
    assert np.corrcoef(curve, truth)[0, 1] > 0.97
    assert motion_intensity(motion, events.of("another")).tolist() == [0] * len(motion)


def test_a_users_table_in_the_way_is_kept(tmp_path):
    np.save(tmp_path / "a.npy", scripted(1)[0].points)
    (out := tmp_path / "out").mkdir()
    (out / "weights.csv").write_text("subject,kg\n")
    (out / "scores.csv").write_text("mine")
    done = run("intensity", tmp_path / "a.npy", "--out", out)
    (kept,) = out.glob("*.edited-*")
    assert done.status == 0 and kept.read_text() == "subject,kg\n" and kept.name in done.err
    assert len(pd.read_csv(out / "weights.csv")) == 68 and (out / "scores.csv").read_text() == "mine"


def test_results_beside_the_inputs_are_not_read_again(tmp_path):
    np.save(tmp_path / "a.npy", scripted(1)[0].points)
    for _ in range(2):
        done = run("intensity", tmp_path, "--truth", "triangle", "--align", "--out", tmp_path)
        assert done.status == 0 and pd.read_csv(tmp_path / "sequences.csv").video.tolist() == ["a"], done.err
    assert not list(tmp_path.glob("*.edited-*"))
    assert all(tmp_path.name not in path.read_text() for path in tmp_path.rglob("*.svg"))


@pytest.mark.parametrize(("name", "option"), [("intensity.csv", "--approximation"), ("scores.csv", "--truth")])
def test_an_input_is_never_replaced(tmp_path, name, option):
    np.save(tmp_path / "a.npy", scripted(1)[0].points)
    (tmp_path / name).write_text(text := "video,frame,intensity\na,0,0\na,40,1\na,70,0\n")
    done = run("intensity", tmp_path, option, tmp_path / name, "--out", tmp_path)
    assert done.status == 1 and "is an input" in done.err and (tmp_path / name).read_text() == text
    assert {path.name for path in tmp_path.iterdir()} == {"a.npy", name}


def test_names_match_however_they_are_encoded(tmp_path):
    zoe = "Zo\N{LATIN SMALL LETTER E WITH DIAERESIS}"
    (inputs := tmp_path / "in").mkdir()
    for stem, one in zip(("Zoe\N{COMBINING DIAERESIS}", "Bo "), scripted(2), strict=True):
        np.save(inputs / f"{stem}.npy", one.points)
    (tmp_path / "emotions.csv").write_text(f"video,emotion\n{zoe},joy\nBo,fear\n", "utf-8")
    assert run("intensity", inputs, "--emotions", tmp_path / "emotions.csv", "--out", tmp_path / "out").status == 0
    assert pd.read_csv(tmp_path / "out/clusters.csv").to_numpy().tolist() == [["Bo", "fear", 1], [zoe, "joy", 1]]


def test_the_public_function_gives_the_commands_curve(data, tmp_path):
    path = data / "landmarks/openface_long.csv"
    assert run("intensity", path, "--fps", 30, "--no-plots", "--device", "cpu", "--out", tmp_path).status == 0
    curve = pca_intensity(torch.from_numpy(read_landmarks(path, depth=True).points), rate_hz=30)
    np.testing.assert_allclose(curve, pd.read_csv(tmp_path / "intensity.csv").intensity, atol=1e-4)


def test_face_picks_among_the_faces_of_a_table(tmp_path):
    left, right = scripted(2, frames=60, dimensions=2, jumping=0)
    columns = [f"{axis}_{point}" for point in range(68) for axis in "xy"]
    faces = [left.points * 1.2, right.points + np.array((900, 0))]
    tables = [pd.DataFrame(points.reshape(60, -1), columns=columns).reset_index(names="frame") for points in faces]
    pd.concat(tables).sort_values("frame").to_csv(path := tmp_path / "pair.csv", index=False)
    for option, shown in (((), left), (("--face", 2), right)):
        done = run("intensity", path, *option, "--no-plots", "--out", tmp_path / "out")
        assert done.status == 0 and (bool(option) or "--face" in done.err)
        assert np.abs(pd.read_csv(tmp_path / "out/intensity.csv").intensity - shown.truth).mean() < 0.05


def test_a_false_second_face_gets_a_note(data, tmp_path):
    done = run("intensity", data / "awkward/tables/pyfeat_one_ghost.csv", "--no-plots", "--out", tmp_path)
    assert done.status == 0 and "frame 7" in done.err
    assert pd.read_csv(tmp_path / "intensity.csv").frame.is_unique
