import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from torchmes.face.regions import DLIB_68, POINT_NAMES, TEMPLATE
from torchmes.motion.shape import face_shape


@given(st.integers(0, 10**6))
def test_shape_ignores_the_heads_pose_and_size(seed):
    rng, face = np.random.default_rng(seed), TEMPLATE[list(DLIB_68)]
    face[54] += (0.06, -0.04, 0)  # the left corner of the mouth
    turn = Rotation.from_rotvec(rng.uniform(-0.5, 0.5, 3))
    shape = face_shape(torch.tensor(turn.apply(face) * rng.uniform(20, 300) + rng.uniform(0, 900, 3)).float()[None])
    expected = {"left_mouth_corner": [0.06, -0.04], "right_mouth_corner": [0, 0], "left_brow_inner": [0, 0]}
    for name, moved in expected.items():
        assert shape.points[0, POINT_NAMES.index(name)].tolist() == pytest.approx(moved, abs=1e-3)
    assert shape.pose[0].tolist() == pytest.approx(turn.as_matrix()[2, :2], abs=1e-3)
