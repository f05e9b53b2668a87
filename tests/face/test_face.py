import shutil
import subprocess

import cv2
import numpy as np
import pytest
import torch

from torchmes.corpus.renderer import default_portrait
from torchmes.errors import WeightsError
from torchmes.face import weights
from torchmes.face.boxes import cut_out, to_cutout, to_picture
from torchmes.face.finder import face_finder, mesh_box
from torchmes.face.regions import DLIB_68, mesh_from_68, region_centres
from torchmes.face.tflite_graph import TFLiteGraph


@pytest.mark.parametrize(("name", "size"), [(weights.DETECTOR, 128), (weights.MESH, 192)])
def test_models_match_litert(device, name, size):
    from ai_edge_litert.interpreter import Interpreter

    face = cv2.resize(default_portrait()[70:390, 105:425], (size, size)).astype(np.float32) / 255
    images = np.stack((face, face[:, ::-1], np.random.default_rng(0).random(face.shape, np.float32)))
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        ours = TFLiteGraph(weights.model_file(name)).to(device)(torch.tensor(images, device=device).permute(0, 3, 1, 2))
    litert = Interpreter(str(weights.model_file(name)))
    litert.allocate_tensors()
    for place, image in enumerate(images):
        litert.set_tensor(litert.get_input_details()[0]["index"], image[None])
        litert.invoke()
        for output, details in zip(ours, litert.get_output_details(), strict=True):
            np.testing.assert_allclose(
                output[place].cpu().flatten(), litert.get_tensor(details["index"]).ravel(), atol=2e-3, rtol=1e-4
            )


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
    cut = cut_out(picture, box[None], 64)[0, 0].numpy()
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


def test_offline_fetch_says_what_to_do(tmp_path, monkeypatch):
    def offline(command, **_):
        raise subprocess.CalledProcessError(1, command)

    monkeypatch.setattr(subprocess, "run", offline)
    with pytest.raises(WeightsError, match="torchmes weights --out"):
        weights.fetch(tmp_path)
