import shutil
import subprocess
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
import torch
import torch.nn.functional as F

import torchmes
from torchmes.corpus.renderer import default_portrait
from torchmes.errors import WeightsError
from torchmes.face import weights
from torchmes.face.boxes import cropped, to_cutout, to_picture
from torchmes.face.covers import SITES, site_features
from torchmes.face.finder import face_finder, mesh_box
from torchmes.face.regions import DLIB_68, mesh_from_68, region_centres
from torchmes.face.tflite_graph import TFLiteGraph


@pytest.mark.filterwarnings("ignore:.*experimental_preserve_all_tensors")
@pytest.mark.parametrize(("name", "size", "taps"), [(weights.DETECTOR, 128, ()), (weights.MESH, 192, (83, 113, 141))])
def test_models_match_litert(name, size, taps):
    from ai_edge_litert.interpreter import Interpreter

    face = cv2.resize(default_portrait()[70:390, 105:425], (size, size)).astype(np.float32) / 255
    graph = TFLiteGraph(weights.model_file(name), taps)
    litert = Interpreter(str(weights.model_file(name)), experimental_preserve_all_tensors=True)
    litert.allocate_tensors()
    tensors = [*(details["index"] for details in litert.get_output_details()), *taps]
    for image in (face, face[:, ::-1], np.random.default_rng(0).random(face.shape, np.float32)):
        litert.set_tensor(litert.get_input_details()[0]["index"], image[None])
        litert.invoke()
        for ours, tensor in zip(graph(image), tensors, strict=True):
            np.testing.assert_allclose(ours, litert.get_tensor(tensor)[0], atol=2e-3, rtol=1e-4)
    with pytest.raises(ValueError, match="expected an image of shape"):
        graph(face[:-1])


def test_site_features_are_what_torch_samples():
    rng = np.random.default_rng(0)
    points = rng.uniform(-20, 210, (468, 3))
    maps = [rng.random((side, side, 16), np.float32) for side in (24, 6)]
    grid = torch.tensor((points[None, list(SITES.values()), :2] + 0.5) / 96 - 1).float()
    planes = [torch.tensor(one).permute(2, 0, 1)[None] for one in maps]
    sampled = [F.grid_sample(one, grid, padding_mode="border", align_corners=False) for one in planes]
    np.testing.assert_allclose(site_features(points, maps, 192), torch.cat(sampled, 1)[0].mean(-1).T, atol=1e-5)


@pytest.mark.parametrize("person", ["001", "021", "025", "037", "061"])
def test_landmarks_lie_on_the_portraits_own_points(data, person):
    theirs = np.loadtxt(data / f"portraits/{person}_neutral.tem", skiprows=1, max_rows=189)
    (mesh,) = face_finder().faces(cv2.imread(str(data / f"portraits/{person}_neutral.jpg"), cv2.IMREAD_COLOR_RGB))
    points, pupil_distance = mesh[DLIB_68, :2], np.linalg.norm(theirs[0] - theirs[1])
    pupils = np.stack((points[36:42].mean(0), points[42:48].mean(0)))
    assert np.linalg.norm(pupils - theirs[:2], axis=1).max() < 0.05 * pupil_distance
    assert np.linalg.norm(points[17:, None] - theirs, axis=-1).min(1).mean() < 0.05 * pupil_distance


def test_a_small_tilted_face_in_a_large_frame_is_found():
    frame = np.full((1080, 1920, 3), 90, np.uint8)
    tilted = cv2.warpAffine(default_portrait(), cv2.getRotationMatrix2D((265, 230), 20, 1), (512, 500))
    frame[700:900, 1500:1705] = cv2.resize(tilted, (205, 200), interpolation=cv2.INTER_AREA)
    (mesh,) = face_finder().faces(frame)
    assert mesh_box(mesh)[:2] == pytest.approx((1606, 792), abs=8)
    assert np.degrees(mesh_box(mesh)[3]) == pytest.approx(-23, abs=4)


@pytest.mark.parametrize("box", [(200, 150, 40, 0.3), (203.3, 148.6, 200, -1.0), (150, 200, 700, 0.1)])
def test_cutouts_put_a_point_where_the_boxs_geometry_says(box):
    y, x = np.mgrid[:300, :400]
    spot, box = np.array([[205.5, 147.25, 0]]), np.array(box)
    picture = (
        (255 * np.exp(-((x - 205.5) ** 2 + (y - 147.25) ** 2) / (2 * (box[2] / 30) ** 2))).round().astype(np.uint8)
    )
    cut = cropped(picture, box, 64).astype(float)
    centre = [(cut * axis).sum() / cut.sum() for axis in np.mgrid[:64, :64][::-1]]
    assert centre == pytest.approx(to_cutout(spot, box, 64)[0, :2], abs=0.05)
    np.testing.assert_allclose(to_picture(to_cutout(spot, box, 64), box, 64), spot, atol=1e-9)


def test_68_points_place_the_regions_as_the_mesh_does():
    (mesh,) = face_finder().faces(default_portrait())
    apart = np.linalg.norm((region_centres(mesh_from_68(mesh[DLIB_68, :2])) - region_centres(mesh))[:, :2], axis=1)
    assert apart.max() < 0.04 * np.linalg.norm(mesh[159] - mesh[386])


def test_a_named_weights_folder_is_checked(tmp_path):
    with pytest.raises(WeightsError, match="is missing"):
        weights.model_file(weights.MESH, tmp_path)
    shutil.copy(weights.model_file(weights.MESH), tmp_path)
    assert weights.model_file(weights.MESH, tmp_path) == tmp_path / weights.MESH
    (tmp_path / weights.MESH).write_bytes(b"another model")
    with pytest.raises(WeightsError, match="SHA-256"):
        weights.model_file(weights.MESH, tmp_path)


PIP_SAID = b"""Looking in indexes: https://mirror.invalid/simple
WARNING: Retrying after connection broken by 'Temporary failure in name resolution'
ERROR: Could not find a version that satisfies the requirement mediapipe==0.10.21
ERROR: No matching distribution found for mediapipe==0.10.21 \xff
"""


@pytest.mark.parametrize(
    ("failure", "reason"),
    [
        (subprocess.CalledProcessError(1, "pip", stderr=PIP_SAID), "failure in name resolution.*No matching"),
        (subprocess.TimeoutExpired("pip", 600), "took over 600 s"),
    ],
)
def test_a_failed_download_gives_pips_reason_and_the_offline_way(clip, tmp_path, monkeypatch, failure, reason):
    monkeypatch.setattr(subprocess, "run", Mock(side_effect=failure))
    monkeypatch.setattr(weights, "cache_folder", lambda: tmp_path / "cache")
    monkeypatch.delenv(weights.FOLDER_VARIABLE, raising=False)
    with pytest.raises(WeightsError, match=f"{reason}.*torchmes weights --out FOLDER.*--weights FOLDER"):
        torchmes.extract(clip)
    assert not (tmp_path / "cache").exists()
