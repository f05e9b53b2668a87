import json
import os
import shutil
import time

import numpy as np
import pandas as pd
import pympi
import pytest
import torch

import torchmes
from torchmes.events import Events
from torchmes.features import REGION_NAMES, TARGETS, WindowDataset, named_features
from torchmes.features.windows import targets
from torchmes.io.exports import write_elan

from tests.support import CLIP, made_up_events, run


@pytest.fixture(scope="module")
def out(clip, store, tmp_path_factory):
    corpus, out = tmp_path_factory.mktemp("corpus"), tmp_path_factory.mktemp("features")
    shutil.copy2(clip, corpus)
    CLIP.labels("clip", 30).assign(subject="s1").to_csv(corpus / "labels.csv")
    formats = [word for name in ("numpy", "actionformer", "abpn") for word in ("--format", name)]
    result = run(
        "extract", corpus, "--out", out, "--store", store, *formats, "--crops", "--dense-flow", "--test-subject", "s1"
    )
    assert result.status == 0, result.err
    return out


def test_numpy_features_have_their_documented_shapes_and_meaning(out):
    arrays = np.load(out / "numpy/clip.npz")
    shapes = {
        "raw": (2, 18, 2),
        "local": (2, 18, 2),
        "compensated": (2, 13, 2),
        "m_pattern": (2, 13),
        "states": (2,),
        "displacement": (18, 2),
        "targets": (8,),
    }
    assert {name: arrays[name].shape for name in shapes} == {name: (120, *shape) for name, shape in shapes.items()}
    brow = REGION_NAMES.index("left_brow_middle")
    assert arrays["displacement"][:, brow, 1].argmin() == pytest.approx(26, abs=1)
    assert arrays["local"][26, 0, brow, 1] < -0.008 and arrays["local"][33, 0, brow, 1] > 0.008
    assert arrays["waves"].shape[1] == arrays["candidates"].shape[1] == 7


def test_dense_flow_and_crops_agree_with_the_region_vectors(out, clip, store):
    crops, flow, motion = (
        np.load(out / "crops/clip.npy"),
        np.load(out / "flow/clip.npy"),
        torchmes.extract(clip, store=store),
    )
    assert (crops.shape, flow.shape) == ((120, 128, 128), (120, 2, 2, 128, 128))
    np.testing.assert_allclose(crops.reshape(120, 16, 8, 16, 8).mean((2, 4)), motion.thumbnail, atol=0.51)
    x, y = motion.centres[54, 8].round().int()
    assert (
        flow[72, 1, :, y, x] == pytest.approx(motion.region_mdmo[72, 1, 0, 8].numpy() * 128 / 2.3, abs=0.4)
        and not flow[:7].any()
    )


def test_actionformer_layout(out):
    video = json.loads((out / "actionformer/annotations.json").read_text())["database"]["clip"]
    assert (video["subset"], video["fps"], video["frame"], video["duration"]) == ("validation", 30, 120, 4)
    assert video["annotations"][0] == {"segment": pytest.approx([21 / 30, 34 / 30]), "label": "micro", "label_id": 0}
    assert np.load(out / "actionformer/features/clip.npy").shape == (120, 98)


def test_abpn_layout(out):
    window = np.load(out / "abpn/test/s1/clip_0000.npz")
    assert (window["feature"].shape, window["label"].shape, window["video_name"]) == ((270, 12, 2), (270, 8), "clip")
    assert [list(np.flatnonzero(window["label"][:, column]) - 7) for column in (0, 1, 2, 4)] == [[21], [26], [33], [54]]
    assert window["feature"][7:127].any() and not window["feature"][:7].any() and not window["feature"][127:].any()
    assert (out / "abpn/annotations.csv").read_text().splitlines()[:2] == [
        "subject,video_name,start_frame,apex_frame,end_frame,type_idx,au",
        "s1,clip,21,26,33,2,",
    ]


def test_abpn_features_have_the_spread_that_their_loaders_expect(out):
    window = np.load(out / "abpn/test/s1/clip_0000.npz")
    standardised = (window["feature"][7:127] - 0.0035) / (0.55, 0.65)
    assert standardised.std() == pytest.approx(1, abs=0.1)
    displacement = np.load(out / "numpy/clip.npz")["displacement"][:, :12]
    np.testing.assert_allclose(window["feature"][8:127] / window["scale"], np.diff(displacement, axis=0), atol=1e-6)


def test_layouts_say_what_they_do_not_know(clip, store, tmp_path):
    for name in ("a", "b", "c"):
        shutil.copy2(clip, tmp_path / f"{name}.mp4")
    (tmp_path / "labels.csv").write_text("video,kind,onset,offset\na,macro,54,96\n")
    (tmp_path / "unreviewed.csv").write_text("video,kind,onset,offset\nb,micro,21,33\n")
    out = tmp_path / "out"
    formats = [word for name in ("numpy", "actionformer", "abpn") for word in ("--format", name)]
    result = run("extract", tmp_path, "--out", out, "--store", store, *formats, "--test-subject", "c")
    database = json.loads((out / "actionformer/annotations.json").read_text())["database"]
    assert [video["subset"] for video in database.values()] == ["training", "unlabelled", "validation"]
    assert result.err.count("3 video(s) have no known subject") == 2
    assert sorted(path.name for path in out.glob("abpn/train/*")) == ["a", "c"]
    assert np.flatnonzero(np.load(out / "numpy/b.npz")["unreviewed"]).tolist() == list(range(21, 34))


def test_windows_take_seconds_and_mask_unreviewed_events(clip, store, tmp_path):
    features = {"clip": named_features(torchmes.extract(clip, store=store))}
    timed = pd.DataFrame({"video": ["clip"], "kind": "macro", "onset_s": 1.8, "offset_s": 3.2})
    assert WindowDataset(features, timed)[0]["targets"][:, -1].nonzero()[:, 0].tolist() == list(range(54, 97))
    (tmp_path / "labels.csv").write_text("video,kind,onset,offset\nclip,macro,30,96\n")
    (tmp_path / "unreviewed.csv").write_text("video,kind,onset,offset\nclip,micro,21,33\n")
    mask = WindowDataset(features, torchmes.read_labels(tmp_path / "labels.csv"))[0]["mask"]
    assert (~mask[:120]).nonzero()[:, 0].tolist() == list(range(21, 30))


def test_windows_cover_each_row_with_its_targets(clip, store):
    named = named_features(torchmes.extract(clip, store=store))
    windows = WindowDataset({"clip": named}, CLIP.labels("clip", 30), names=["m_pattern"], length=50, stride=50)
    batch = next(iter(torch.utils.data.DataLoader(windows, batch_size=9)))
    assert batch["start"].tolist() == [0, 50, 100] and batch["mask"].sum() == 120
    torch.testing.assert_close(batch["features"][batch["mask"]], named["m_pattern"].flatten(1))
    assert batch["targets"].flatten(0, 1)[:, TARGETS.index("macro_action")].nonzero()[:, 0].tolist() == list(
        range(54, 97)
    )


def test_elan_and_curves(clip, store, tmp_path):
    run("spot", clip, "--out", tmp_path, "--store", store, "--export", "elan", "--export", "curves", "--no-report")
    events, document = torchmes.spot(clip, store=store), pympi.Eaf(str(tmp_path / "elan/clip.eaf"))
    ((start, end, text),) = document.get_annotation_data_for_tier("micro")
    assert (start, end) == pytest.approx(
        (events[0].onset * 100 / 3, (events[0].offset + 1) * 100 / 3), abs=1.5
    ) and text == "brows up"
    curves = pd.read_csv(tmp_path / "curves/clip.csv")
    assert list(curves.frame) == list(range(120)) and curves.left_mouth_corner_dx_pd.idxmax() == pytest.approx(
        72, abs=3
    )

    write_elan(tmp_path / "twice.eaf", Events.joined([events, events]), frame_s=1 / 30)
    twice = pympi.Eaf(str(tmp_path / "twice.eaf"))
    assert [len(twice.get_annotation_data_for_tier(tier)) for tier in ("micro", "micro 2", "macro 2")] == [1, 1, 1]


def test_a_label_outside_the_frames_is_no_target():
    assert not targets(torch.arange(999, 1070), CLIP.labels("clip", 30)).any()


def test_later_runs_keep_edited_annotations_and_the_events_record(clip, store, tmp_path):
    options = (clip, "--out", tmp_path, "--store", store)
    for _ in range(2):
        run("spot", *options, "--export", "elan")
    (tmp_path / "elan/clip.eaf").write_text("edited in ELAN")
    os.utime(tmp_path / "elan/clip.eaf", (time.time() + 1,) * 2)
    run("spot", *options, "--export", "elan")
    assert [path.read_text() for path in tmp_path.glob("elan/*.edited-*")] == ["edited in ELAN"]
    assert "elan is from an earlier run" in run("spot", *options).err
    run("extract", *options)
    assert json.loads((tmp_path / "run.json").read_text())["command"] == "spot"
    assert (tmp_path / "run-extract.json").exists()


def test_elan_has_speech_parts_and_each_events_action_units(tmp_path):
    write_elan(tmp_path / "a.eaf", made_up_events(), frame_s=1 / 30)
    document = pympi.Eaf(str(tmp_path / "a.eaf"))
    tiers = {name: sorted(document.get_annotation_data_for_tier(name)) for name in document.get_tier_names()}
    assert {name: [text for *_, text in annotations] for name, annotations in tiers.items()} == {
        "micro": ["upper lids up", "left mouth corner outward"],
        "action units of micro": ["AU5", "L14"],
        "macro": ["mouth corners up"],
        "action units of macro": ["AU6 AU12"],
        "macro 2": ["inner brows up"],
        "action units of macro 2": ["AU1"],
        "unusable": [
            "face covered (lower face)",
        ],
        "speech": ["speech"],
        "micro of face 2": ["chin up"],
        "action units of micro of face 2": [],
        "macro of face 2": [],
        "action units of macro of face 2": [],
        "unusable of face 2": ["cut or jump", "face covered (upper face)"],
        "speech of face 2": [],
    }
    assert tiers["speech"][0][:2] == (1500, 3033)
